import { describe, expect, test } from "vitest";
import { readAutomation } from "../../../domain/automation/automation.ts";
import { nextVerdict } from "../../../domain/state/next-verdict.ts";
import {
  cannotExplainClaim,
  trustedFrom,
  verdictFromStatus,
  withForgottenClaim,
} from "../../../domain/state/recovery.ts";
import { verdictSpecOf } from "../../../domain/state/verdict-spec.ts";
import { scaleTo } from "../../support/fixtures.ts";

// A target was claimed at 20 s. Redis went back to a file from 10 s at 30 s, and it is now 40 s.
const [FILE, CLAIM, LOSS, NOW] = [10_000, 20_000, 30_000, 40_000];

function specAt(generation: number, waits = {}) {
  const metadata = { name: "a", namespace: "n", uid: "u", generation, resourceVersion: "1" };
  const spec = { when: { provider: "p", state: { power: "out" }, ...waits }, actions: [scaleTo("t", 0)] };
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

describe("a report that is newer than one forgotten claim and older than another", () => {
  const OLDER_CLAIM = FILE - 1_000;
  const WAIT = 5_000;
  const lingering = specAt(1, { clearFor: "5s" });
  const later = (ms: number) => ({ ...stale, report: undefined, now: NOW + ms });

  test("ends only the older", () => {
    const weighed = withForgottenClaim(spec, stored(false), OLDER_CLAIM, stale);
    expect(cannotExplainClaim(weighed, OLDER_CLAIM)).toBe(false);
    expect(weighed.matching).toBe(false);

    expect(cannotExplainClaim(weighed, CLAIM)).toBe(true);
    expect(withForgottenClaim(spec, weighed, CLAIM, stale).matching).toBe(true);
  });

  test("does not end the newer once its clearFor has run out", () => {
    const waiting = withForgottenClaim(lingering, stored(false), OLDER_CLAIM, stale);
    const over = nextVerdict(lingering, waiting, later(WAIT));
    expect(over.matching).toBe(false);
    expect(cannotExplainClaim(over, OLDER_CLAIM)).toBe(false);
    expect(cannotExplainClaim(over, CLAIM)).toBe(true);
  });

  test("has its clearFor stopped by the newer, until the next report", () => {
    const waiting = withForgottenClaim(lingering, stored(false), OLDER_CLAIM, stale);
    expect(cannotExplainClaim(waiting, CLAIM)).toBe(true);

    const stopped = withForgottenClaim(lingering, waiting, CLAIM, later(1));
    expect(cannotExplainClaim(stopped, CLAIM)).toBe(false);
    expect(nextVerdict(lingering, stopped, later(2 * WAIT)).matching).toBe(true);
    const fresh = { ...reported("ok", NOW + 2 * WAIT), now: NOW + 2 * WAIT };
    expect(nextVerdict(lingering, stopped, fresh).matching).toBe(false);
  });
});

test("a staged release that only status remembers explains the claims from before it began, and no later one", () => {
  const time = new Date(CLAIM).toISOString();
  const status = { matching: false, lastTransition: { time }, stage: { holding: 1, since: time } };
  const verdict = verdictFromStatus(spec, status, stale);
  expect(cannotExplainClaim(verdict, trustedFrom(CLAIM, stale))).toBe(false);
  expect(cannotExplainClaim(verdict, trustedFrom(CLAIM + 1_000, stale))).toBe(true);
});
