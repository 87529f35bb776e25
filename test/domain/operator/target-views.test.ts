import { expect, test } from "vitest";
import { IMPLIED } from "../../../domain/holds/claim.ts";
import { levelView, powerView, resizeView } from "../../../domain/operator/target-views.ts";
import {
  describeHeldLevel,
  describeReturn,
  describeTarget,
  holdersOf,
} from "../../../domain/operator/wording.ts";

const REF = "Deployment/media/web";
const CLAIMED_AT = "2026-01-01T03:00:00Z";
const failure = { error: "denied", attempts: 2, spent: false };

const install = ({ ends = {}, left = [] } = {}) => ({
  retry: { attempts: 5 },
  endedAt: (id) => ends[id],
  leavesAsItIs: (id) => left.includes(id),
});
const claim = (id: string, level?: number, more = {}) => {
  const active = level !== undefined;
  return { id, stamp: "1", level, active, offers: true, reversal: "baseline", ...more };
};

/** Held at 0, from 3. */
const viewOf = (claims, more = {}, given = {}) => {
  const heldBy = claims.filter(({ active }) => active).map(({ id }) => id);
  const outcome = { claims, heldBy, seen: { level: 0 }, effective: 0, baseline: 3, claimedAt: CLAIMED_AT };
  return levelView(REF, { ...outcome, ...more }, install(given));
};

test.each([
  ["its baseline", [claim("a", 0)], "returns to 3 replicas"],
  ["an onExit level", [claim("a", 0, { reversal: 1 })], "returns to 1 replica"],
  [
    "the lowest reversal, an idle Automation's too",
    [claim("a", 0), claim("b", undefined, { reversal: 2 })],
    "returns to 2 replicas",
  ],
  ["nothing, under reversal: None", [claim("a", 0, { reversal: undefined })], "stays as it is afterwards"],
  [
    "its baseline, for a keeper",
    [claim("a", 0, { stamp: IMPLIED, offers: false, reversal: undefined })],
    "returns to 3 replicas",
  ],
])("what a target will return to is %s", (_name, claims, expected) => {
  expect(describeReturn(viewOf(claims))).toBe(expected);
});

test("the winner holds it, and those that lost or ended in this hold are outvoted", () => {
  const ends = { ended: "2026-01-01T03:05:00Z", earlier: "2026-01-01T02:00:00Z" };
  const view = viewOf(
    [claim("mild", 1), claim("strict", 0), claim("ended"), claim("earlier"), claim("never")],
    {},
    { ends },
  );
  expect(holdersOf(view)).toEqual(["strict"]);
  expect(describeTarget(view)).toEqual([
    "mild is outvoted by strict: it wants 1 replica",
    "ended has ended, but is outvoted by strict: it wants 3 replicas",
  ]);
});

test("a level that could not be written is not held, even if the annotations were", () => {
  const view = viewOf([claim("a", 0)], { failure, effective: undefined, seen: { level: 3 } });
  expect(view).toMatchObject({ state: "not shed", heldBy: ["a"], failure: { attemptsLeft: 3 } });
  expect([describeHeldLevel(view), describeReturn(view)]).toEqual(["3 replicas, should be 0 replicas", ""]);
  expect(viewOf([claim("a", 0)], { failure }).state).toBe("held");
  expect(viewOf([claim("a")], { failure, effective: undefined }).state).toBe("releasing");
});

test("the same goes for pods' sizes and a machine's power", () => {
  const resized = (podsAtSize: number, more = {}, given = {}) => {
    const entry = { resize: { pods: 2, podsAtSize, cells: [{ effective: "100m" }] } };
    return resizeView(REF, new Map([["a", { held: true, entry, ...more }]]), install(given));
  };
  expect([resized(0, { failure }).state, resized(2, { failure }).state]).toEqual(["not shed", "held"]);
  expect(describeReturn(resized(2, {}, { left: ["a"] }))).toBe("stays as it is afterwards");

  const machine = (phase: string) => {
    const hold = { phase, baseline: "on", holders: ["a"], claimedAt: CLAIMED_AT };
    const claims = [{ id: "a", active: true, counts: true }, { id: "b" }];
    return powerView("Node/spare", { claims, hold, failure }, install({ ends: { b: CLAIMED_AT } }));
  };
  expect([machine("draining").state, machine("off").state]).toEqual(["not shed", "held"]);
  expect(describeTarget(machine("off"))).toEqual(["b has ended, but is outvoted by a: it wants on"]);
});
