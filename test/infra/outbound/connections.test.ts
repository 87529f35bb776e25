import { expect, test } from "vitest";
import { connectionLimit } from "../../../infra/outbound/connections.ts";

test("a request that gets no turn can be tried again, and another origin is not held up", async () => {
  const inTurn = connectionLimit(1, 1);
  let fail;
  const hung = inTurn("a", () => new Promise((_, reject) => (fail = reject)));
  await expect(inTurn("a", async () => "sent")).rejects.toMatchObject({ kind: "unreached" });
  expect(await inTurn("b", async () => "sent")).toBe("sent");

  fail(new Error("timed out"));
  await expect(hung).rejects.toThrow("timed out");
  expect(await inTurn("a", async () => "sent")).toBe("sent");
});
