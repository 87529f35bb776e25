import { expect, test } from "vitest";
import { readAutomation } from "../../../domain/automation/automation.ts";
import { nextVerdict } from "../../../domain/verdicts/next-verdict.ts";
import {
  cannotExplainClaim,
  verdictFromStatus,
  withForgottenClaim,
} from "../../../domain/verdicts/recovery.ts";
import { subjectOf } from "../../../domain/verdicts/subject.ts";
import { scaleTo } from "../../support/fixtures.ts";

// A target was claimed at 20 s. Redis went back to a file from 10 s at 30 s, and it is now 40 s.
const [FILE, CLAIM, LOSS, NOW] = [10_000, 20_000, 30_000, 40_000];

function subjectAt(generation: number) {
  const metadata = { name: "a", namespace: "n", uid: "u", generation, resourceVersion: "1" };
  const spec = { when: { provider: "p", state: { power: "out" } }, actions: [scaleTo("t", 0)] };
  return subjectOf(readAutomation({ metadata, spec }));
}

const subject = subjectAt(1);
const reported = (value: string, acceptedAt: number) => ({
  state: () => ({ value, acceptedAt }),
  report: { provider: "p", acceptedAt },
  now: NOW,
  lossAt: LOSS,
});
const stale = reported("ok", FILE);
const stored = (matching: boolean) => verdictFromStatus(subject, { matching }, stale);

test("an edit that Redis hears of again does not explain a claim away", () => {
  expect(cannotExplainClaim(nextVerdict(subjectAt(2), stored(false), stale), CLAIM)).toBe(true);
});

test.each([
  ["replayed from the file does not explain", FILE, true],
  ["accepted after the claim explains", CLAIM + 1, false],
])("a report %s its end", (_name, acceptedAt, unexplained) => {
  const verdict = nextVerdict(subject, stored(true), reported("ok", acceptedAt));
  expect(verdict.matching).toBe(false);
  expect(cannotExplainClaim(verdict, CLAIM)).toBe(unexplained);
});

test.each([
  ["ends sends nothing", "ok", { matching: false, inForce: false }],
  ["confirms sends its entry actions, once", "out", { matching: true, inForce: true }],
])("a presumed match that a report %s", (_name, value, flip) => {
  const presumed = withForgottenClaim(subject, stored(false), CLAIM, stale);
  expect(presumed).toMatchObject({ matching: true, presumed: true });

  const next = nextVerdict(subject, presumed, reported(value, NOW));
  const again = nextVerdict(subject, next, reported(value, NOW));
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
  const seeded = nextVerdict(subject, verdictFromStatus(subject, status, unread), unread);

  const verdict = nextVerdict(subject, seeded, reported(value, acceptedAt));
  expect(verdict).toMatchObject({ matching, transition: matching ? 3 : 4 });
});
