import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ROOT } from "../support/index.ts";
import { surfaceOf } from "./surface.ts";

test("no command, flag, setting, route, metric, resource field or chart value of v1 has gone", async () => {
  const released = readFileSync(`${import.meta.dirname}/v1/surface.txt`, "utf8")
    .trim()
    .split("\n");
  const today = new Set(await surfaceOf(ROOT));
  expect(released.filter((line) => !today.has(line))).toEqual([]);
  expect(new Set(released.map((line) => line.split(" ")[0])).size).toBe(7);
});
