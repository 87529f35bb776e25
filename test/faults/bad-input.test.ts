import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, describe, expect, test } from "vitest";
import { startCappedStack } from "./capped-stack.ts";

const MIB = 1024 * 1024;
/** "Endless" stops here. A refusal must come long before. */
const ENDLESS_BYTES = 128 * MIB;

let stack: Awaited<ReturnType<typeof startCappedStack>>;
beforeAll(async () => {
  stack = await startCappedStack();
});

const head = (header: string, token = stack.env.REACTOR_WEBHOOK_TOKEN) =>
  `POST /webhooks/state/shed HTTP/1.1\r\nHost: reactor\r\nX-Reactor-Token: ${token}\r\n${header}\r\n\r\n`;

/** Writes pieces until Reactor answers or they run out, and gives the status and how much was written by then. */
async function send(pieces: Iterable<string> | AsyncIterable<string>) {
  const socket = connect(Number(new URL(stack.ingest.ingestUrl).port), "127.0.0.1").on("error", () => {});
  let answer = "";
  const answered = new Promise((resolve) => {
    socket.on("close", resolve).on("data", (data) => {
      answer += data;
      resolve(undefined);
    });
  });
  let written = 0;
  for await (const piece of pieces) {
    await Promise.race([new Promise((resolve) => socket.write(piece, resolve)), answered]);
    await new Promise(setImmediate);
    written += piece.length;
    if (answer || socket.destroyed) break;
  }
  await answered;
  socket.destroy();
  return { status: Number(answer.split(" ")[1]), written };
}

function* endless(token?: string) {
  yield head("Transfer-Encoding: chunked", token);
  for (let size = 0; size < ENDLESS_BYTES; size += 0x10000) yield `10000\r\n${" ".repeat(0x10000)}\r\n`;
}

async function* trickle(start: string) {
  yield start;
  for (let drops = 0; drops < 300; drops++) yield await sleep(200, "x");
}

describe.concurrent("a delivery is refused before it has been read whole", () => {
  test("when it announces a gigabyte", async () => {
    expect((await send([head(`Content-Length: ${1024 * MIB}`)])).status).toBe(413);
  });

  test.each([
    ["when it never ends", undefined, 413],
    ["when it never ends and has the wrong token", "wrong", 401],
  ])("%s", async (_name, token, refusal) => {
    const { status, written } = await send(endless(token));
    expect(status).toBe(refusal);
    expect(written).toBeLessThan(ENDLESS_BYTES / 4);
  });

  test.each([
    ["when its body trickles", () => head("Content-Length: 1000")],
    ["when its headers trickle", () => "POST /webhooks/nut HTTP/1.1\r\nX-Slow: "],
  ])("%s", async (_name, start) => {
    const { status, written } = await send(trickle(start()));
    expect(status).toBe(408);
    expect(written).toBeLessThan(start().length + 300);
  });
});

test("a sender that is still writing gets its refusal, and not a reset", async () => {
  for (let round = 0; round < 25; round++) {
    const answers = await Promise.all(Array.from({ length: 4 }, () => send(endless())));
    expect(answers.map(({ status }) => status)).toEqual([413, 413, 413, 413]);
  }
});

test.each(["state/shed", "nut", "unifi", "homeassistant", "alertmanager"])(
  "/webhooks/%s refuses a megabyte of nesting",
  async (route) => {
    for (const body of ["[".repeat(MIB), '{"a":'.repeat(MIB / 8) + "}".repeat(MIB / 8)]) {
      const response = await stack.webhook(`/webhooks/${route}`, body);
      expect([response.status, (await response.json()).error]).toEqual([
        413,
        expect.stringContaining("nested"),
      ]);
    }
  },
);

test("300 bodies just under the limit at once do not exhaust the heap, and a power cut among them lands", async () => {
  const body = JSON.stringify({ state: "x".repeat(MIB - 20) });
  const answers = Promise.all(
    Array.from({ length: 300 }, () => send([head(`Content-Length: ${body.length}`), body])),
  );
  await stack.report("nut", { ups: "on-battery" });

  // On a busy machine some take too long to arrive.
  for (const { status } of await answers) expect([400, 408]).toContain(status);
  await expect.poll(() => stack.kube.replicas("web")).toBe(0);
});
