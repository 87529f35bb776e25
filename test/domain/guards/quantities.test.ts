import fc from "fast-check";
import { expect, test } from "vitest";
import { amountOf, parseQuantity, sameQuantity } from "../../../domain/guards/quantity.ts";

test.each([
  ["0.25", "250m"],
  [".5", "500m"],
  ["+2.", "2"],
  ["1.5Gi", "1536Mi"],
  ["1e3", "1k"],
  ["1E", "1E18"],
  ["12e-1", "1200m"],
  ["100500u", "101m"],
  ["1n", "1m"],
])("%s is stored as %s", (written, stored) => {
  expect(amountOf(written)).toBe(amountOf(stored));
});

test("amounts that a float would confuse stay apart", () => {
  expect(sameQuantity("9007199254740993", "9007199254740992")).toBe(false);
  expect(amountOf("0.1") + amountOf("0.2")).toBe(amountOf("0.3"));
  expect(sameQuantity("1G", "1Gi")).toBe(false);
  expect(sameQuantity(undefined, "0")).toBe(false);
});

test.each(["", ".", "m", "1 Gi", "1gi", "1K", "1.2.3", "1e", "1e999"])("%j is no quantity", (text) => {
  expect(parseQuantity(text)).toBeUndefined();
  expect(() => amountOf(text)).toThrow("is not a quantity");
});

test("a binary suffix is an exact power of 1024", () => {
  const property = fc.property(fc.bigInt(0n, 2n ** 40n), (n) => amountOf(`${n}Gi`) === n * 2n ** 30n * 1000n);
  expect(fc.check(property, { seed: 7 }).failed).toBe(false);
});
