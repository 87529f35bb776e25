import { describe, expect, test } from "vitest";
import { retryInstants, withResult } from "../../domain/actions/progress.ts";
import { nextBeat, UNSTEPPED, waitingSince, writtenBy } from "../../domain/clock.ts";
import { afterClaim, hasEnded, nextClaimedAt } from "../../domain/holds/hold.ts";
import { nextHeld } from "../../domain/resize/records.ts";
import { withInstants } from "../../domain/state/report.ts";
import { formatTime } from "../../domain/time.ts";

const NOON = Date.parse("2026-01-05T12:00:00Z");
const [SECOND, MINUTE, HOUR] = [1_000, 60_000, 3_600_000];
const stored = { now: NOON, date: NOON, ...UNSTEPPED };
const running = { now: NOON + SECOND, ...UNSTEPPED };
const stepped = (offset) => ({ offset, steps: [{ offset: 0, at: NOON }] });

test.each([
  ["the first process takes the date", undefined, NOON, undefined, { now: NOON, offset: 0 }],
  ["a running one goes on", stored, NOON + SECOND, running, { now: NOON + SECOND, offset: 0, steps: [] }],
  [
    "to it a jump forward is a step",
    stored,
    NOON + SECOND + HOUR,
    running,
    { now: NOON + SECOND, offset: HOUR },
  ],
  ["and so is a jump back", stored, NOON + SECOND - HOUR, running, { now: NOON + SECOND, offset: -HOUR }],
  [
    "one that is behind catches up",
    { ...stored, now: NOON + HOUR, offset: -HOUR },
    NOON + SECOND,
    running,
    { now: NOON + HOUR + SECOND, offset: -HOUR },
  ],
  [
    "one that starts counts the time that all were down",
    stored,
    NOON + HOUR,
    undefined,
    { now: NOON + HOUR, offset: 0 },
  ],
  ["but never goes back", stored, NOON - HOUR, undefined, { now: NOON + SECOND, offset: -HOUR - SECOND }],
  [
    "an emptied Redis gets the running clock",
    undefined,
    NOON + HOUR,
    { now: NOON, ...stepped(HOUR) },
    { now: NOON, ...stepped(HOUR) },
  ],
])("%s", (_name, before, date, own, expected) => {
  expect(nextBeat(before, date, own)).toMatchObject(expected);
});

describe("a date from the cluster, ten minutes after a step", () => {
  const now = NOON + 10 * MINUTE;

  test.each([
    ["from before a step forward is read by the old offset", NOON - MINUTE, HOUR, NOON - MINUTE],
    ["from before a step back likewise", NOON - MINUTE, -HOUR, NOON - MINUTE],
    ["that a step back made come twice is taken as the later", NOON - HOUR + MINUTE, -HOUR, NOON + MINUTE],
    ["that the clock never showed is from before the step", NOON + 5 * HOUR, HOUR, NOON],
    ["from after the step is exact", NOON + HOUR + MINUTE, HOUR, NOON + MINUTE],
  ])("%s", (_name, date, offset, instant) => {
    expect(writtenBy(date, now, stepped(offset))).toBe(instant);
  });

  test("by a worker that had not yet heard of the step is not read by some earlier offset", () => {
    const steps = [
      { offset: -HOUR, at: NOON },
      { offset: 0, at: NOON - 5 * MINUTE },
    ];
    expect(writtenBy(NOON + 5 * SECOND - HOUR, now, { offset: 0, steps })).toBe(NOON + 5 * SECOND);
  });

  test("starts a wait again rather than ending it or stretching it by hours", () => {
    expect([HOUR, -HOUR].map((offset) => waitingSince(NOON - MINUTE, now, stepped(offset)))).toEqual([
      NOON,
      now,
    ]);
  });

  test("neither ends nor puts off the retries of an edge action", () => {
    const { retry } = withResult(
      { type: "http.request" },
      { unreached: true, attempts: 1 },
      false,
      NOON - SECOND,
    );
    for (const offset of [HOUR, -HOUR]) {
      const { dueAt, until } = retryInstants(retry, now, stepped(offset));
      expect(dueAt).toBeLessThanOrEqual(now);
      expect(until).toBeGreaterThan(now);
      expect(until).toBeLessThanOrEqual(now + 15 * MINUTE);
    }
  });
});

test("a sender's dates are compared with arrivals on one clock", () => {
  const report = { sentAt: { door: NOON + HOUR }, units: [{ sentAt: NOON + HOUR }, {}] };
  expect(withInstants(report, stepped(HOUR))).toEqual({
    sentAt: { door: NOON },
    units: [{ sentAt: NOON }, {}],
  });
});

test("claims keep their order within a second, and across a step back", () => {
  const first = afterClaim(undefined, formatTime(NOON));
  expect(nextClaimedAt(first, { now: NOON, calendar: UNSTEPPED })).toBe(formatTime(NOON + SECOND));
  expect(nextClaimedAt(first, { now: NOON, calendar: stepped(-HOUR) })).toBe(formatTime(NOON - HOUR));

  const second = afterClaim(first, formatTime(NOON - HOUR));
  const ended = (date) =>
    hasEnded(formatTime(date), second, { now: NOON + MINUTE, calendar: stepped(-HOUR) });
  expect([NOON, NOON - HOUR, NOON - HOUR + SECOND].map(ended)).toEqual([true, true, false]);
});

test("a claim from while the clock was set back is not taken for an old one once the clock is right again", () => {
  const steps = [
    { offset: -HOUR, at: NOON + 10 * MINUTE },
    { offset: 0, at: NOON + 5 * MINUTE },
  ];
  const present = { now: NOON + 11 * MINUTE, calendar: { offset: 0, steps } };
  const ended = (date) => hasEnded(formatTime(date), afterClaim(undefined, formatTime(NOON)), present);
  expect([NOON + 9 * MINUTE - HOUR, NOON - 2 * HOUR].map(ended)).toEqual([false, true]);
});

test("a resize that is dated ahead is dated again, so that no new pod looks older than it", () => {
  const held = { cells: [], updatedAt: formatTime(NOON) };
  expect([NOON + HOUR, NOON - HOUR].map((date) => nextHeld(held, [], date).updatedAt)).toEqual(
    [NOON, NOON - HOUR].map(formatTime),
  );
});
