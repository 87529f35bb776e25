import { expect, test } from "vitest";
import { readAutomation } from "../../../domain/automation/automation.ts";
import { nextVerdict } from "../../../domain/state/next-verdict.ts";
import { cannotExplainClaim, verdictFromStatus, withForgottenClaim } from "../../../domain/state/recovery.ts";
import { verdictSpecOf } from "../../../domain/state/verdict-spec.ts";
import { scaleTo } from "../../support/fixtures.ts";

// A target was claimed at 20 s. Redis went back to a file from 10 s at 30 s, and it is now 40 s.
const [FILE, CLAIM, LOSS, NOW] = [10_000, 20_000, 30_000, 40_000];

function specAt(generation: number) {
  const metadata = { name: "a", namespace: "n", uid: "u", generation, resourceVersion: "1" };
  const spec = { when: { provider: "p", state: { power: "out" } }, actions: [scaleTo("t", 0)] };
  return verdictSpecOf(readAutomation({ metadata, spec }));
}

const spec = specAt(1);
const reported = (value: string, acceptedAt: number) => ({
  state: () => ({ value, acceptedAt }),
  report: { provider: "p", acceptedAt },
  now: NOW,
  lossAt: LOSS,
});
const stale = reported("ok", FILE);
const stored = (matching: boolean) => verdictFromStatus(spec, { matching }, stale);

test("an edit that Redis hears of again does not explain a claim away", () => {
  expect(cannotExplainClaim(nextVerdict(specAt(2), stored(false), stale), CLAIM)).toBe(true);
});

test.each([
  ["replayed from the file does not explain", FILE, true],
  ["accepted after the claim explains", CLAIM + 1, false],
])("a report %s its end", (_name, acceptedAt, unexplained) => {
  const verdict = nextVerdict(spec, stored(true), reported("ok", acceptedAt));
  expect(verdict.matching).toBe(false);
  expect(cannotExplainClaim(verdict, CLAIM)).toBe(unexplained);
});

test.each([
  ["ends sends nothing", "ok", { matching: false, inForce: false }],
  ["confirms sends its entry actions, once", "out", { matching: true, inForce: true }],
])("a presumed match that a report %s", (_name, value, flip) => {
  const presumed = withForgottenClaim(spec, stored(false), CLAIM, stale);
  expect(presumed).toMatchObject({ matching: true, presumed: true });

  const next = nextVerdict(spec, presumed, reported(value, NOW));
  const again = nextVerdict(spec, next, reported(value, NOW));
  expect(again.presumed).toBeUndefined();
  expect(again.flips).toMatchObject([{ matching: true, inForce: false }, flip]);
});

test.each([
  ["from before the flip that status records cannot end it", "ok", FILE, true],
  ["from before that flip, and agreeing with it, keeps it", "out", FILE, true],
  ["from after that flip ends it", "ok", CLAIM + 1_000, false],
])("a report still waiting in the file, %s", (_name, value, acceptedAt, matching) => {
  const status = {
    matching: true,
    transition: 3,
    observedState: { power: "out" },
    lastTransition: { time: new Date(CLAIM).toISOString() },
  };
  const unread = { state: () => undefined, now: NOW, lossAt: LOSS };
  const seeded = nextVerdict(spec, verdictFromStatus(spec, status, unread), unread);

  const verdict = nextVerdict(spec, seeded, reported(value, acceptedAt));
  expect(verdict).toMatchObject({ matching, transition: matching ? 3 : 4 });
});
