import { once } from "node:events";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { test } from "vitest";
import { parseNutServers } from "../../../domain/providers/nut/servers.ts";
import { readUpsd } from "../../../infra/nut/upsd.ts";
import { onCleanup } from "../../support/index.ts";

/** A server that misbehaves as a real upsd cannot be made to. The real one is in test/e2e/providers. */
async function readFrom(answer, options = {}) {
  const commands = [];
  const server = createServer((socket) => {
    socket.on("error", () => undefined);
    createInterface({ input: socket })
      .on("error", () => undefined)
      .on("line", (line) => commands.push(line) && answer(socket, line));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onCleanup(() => server.close());
  const [nut] = parseNutServers(`rack@127.0.0.1:${server.address().port}`).value;
  return { ...(await readUpsd(nut, options)), commands };
}

const HALF = 'BEGIN LIST VAR rack\nVAR rack ups.status "OL"\n';

test.concurrent.for([
  ["a list that is cut off", (socket) => socket.end(HALF), "closed the connection"],
  ["a list that never ends", (socket) => socket.write(HALF), "no answer within", { deadlineMs: 200 }],
  ["a line that never ends", (socket) => socket.write("x".repeat(300_000)), "too long"],
  ["a web server", (socket) => socket.write("HTTP/1.1 400 Bad Request\r\n"), "not one that upsd gives"],
  ["a hung driver", (socket) => socket.write("ERR DATA-STALE\n"), "ERR DATA-STALE"],
])("%s gives no variables", async ([, answer, cause, options], { expect }) => {
  const { variables, faults } = await readFrom(answer, options);
  expect([variables.size, faults]).toEqual([0, [expect.stringContaining(cause)]]);
});

test.concurrent("credentials are quoted, and the client leaves without ever logging in", async ({
  expect,
}) => {
  const answer = (socket, line) => {
    for (const char of line.startsWith("LIST") ? `${HALF}END LIST VAR rack\r\n` : "OK\n") socket.write(char);
  };
  const { variables, commands } = await readFrom(answer, { username: "me", password: () => 'a "b' });
  expect(variables.get("rack").get("ups.status")).toBe("OL");
  await expect.poll(() => commands).toEqual(["USERNAME me", 'PASSWORD "a \\"b"', "LIST VAR rack", "LOGOUT"]);
});
