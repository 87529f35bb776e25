import { expect, test } from "vitest";
import { describeFailure, failureAfter, mustWait } from "../../../domain/holds/budget.ts";
import { fold } from "../../../domain/holds/fold.ts";

const claim = (id, level) => ({ id, level, offers: false });
const offer = (id, reversal) => ({ id, reversal, offers: true });
const held = (baseline, ...claimants) => ({ baseline, claimants });

test.each([
  [
    "the lowest claim wins",
    [claim("b", 2), claim("a", 0)],
    undefined,
    { kind: "hold", level: 0, claimants: ["a", "b"] },
  ],
  [
    "a reversal never competes with a claim",
    [claim("a", 2), offer("b", 0)],
    held(3),
    { kind: "hold", level: 2, claimants: ["a"] },
  ],
  ["an unheld target is left alone", [offer("a", 5)], undefined, { kind: "leave" }],
  ["zero is a real baseline", [offer("a", "baseline")], held(0, "a"), { kind: "release", level: 0 }],
  [
    "the lowest reversal wins",
    [offer("a", 5), offer("b", "baseline")],
    held(3, "a"),
    { kind: "release", level: 3 },
  ],
  ["None leaves the level", [offer("a", undefined)], held(3, "a"), { kind: "release" }],
  ["a target that nobody names returns to its baseline", [], held(3, "a"), { kind: "release", level: 3 }],
  [
    "a bystander's None does not speak for a holder that has gone",
    [offer("b", undefined)],
    held(3, "a"),
    { kind: "release", level: 3 },
  ],
  [
    "an unreadable baseline offers no level",
    [offer("a", "baseline")],
    held(undefined, "a"),
    { kind: "release" },
  ],
])("%s", (_name, claims, hold, expected) => {
  expect(fold(claims, hold)).toEqual(expected);
});

const policy = { baseMs: 2_000, attempts: 5, releaseRestMs: 300_000 };

function failRepeatedly(times, attempt = {}, rules = policy) {
  const failures = [];
  for (let count = 0; count < times; count++) {
    failures.push(
      failureAfter(
        failures.at(-1),
        { error: "no", budget: "b", now: 0, releasing: false, ...attempt },
        rules,
      ),
    );
  }
  return failures;
}

test("a claim waits 2, 4, 8 and 16 seconds, and then for a change", () => {
  const failures = failRepeatedly(5);
  expect(failures.map(({ retryAt }) => retryAt)).toEqual([2_000, 4_000, 8_000, 16_000, undefined]);
  expect(mustWait(failures[4], "b", 1e15)).toBe(true);
  expect(mustWait(failures[0], "another budget", 0)).toBe(false);
});

test("a spent release starts again after five minutes, and says so", () => {
  const failures = failRepeatedly(6, { releasing: true });
  expect(failures[4]).toMatchObject({ spent: true, retryAt: 300_000 });
  expect(describeFailure(failures[4])).toContain("every five minutes");
  expect(failures[5]).toMatchObject({ attempts: 1, spent: false });
});

test("a deletion waits 5 and then 10 seconds, and no delay exceeds a minute", () => {
  expect(failRepeatedly(2, { deleting: true }).map(({ retryAt }) => retryAt)).toEqual([5_000, 10_000]);
  expect(failRepeatedly(8, {}, { ...policy, attempts: 9 }).at(-1).retryAt).toBe(60_000);
});
