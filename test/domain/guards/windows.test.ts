import fc from "fast-check";
import { DateTime } from "luxon";
import { expect, test } from "vitest";
import { strategyOf } from "../../../domain/guards/strategy.ts";
import { isAllowed, nextAllowedAt } from "../../../domain/guards/windows.ts";
import { formatTime } from "../../../domain/time.ts";

const schedule = (inclusionWindows, exclusionWindows = []) =>
  strategyOf("s", { scheduling: { inclusionWindows, exclusionWindows } }).schedule;
const next = (from, ...schedules) => {
  const time = nextAllowedAt(schedules, Date.parse(from));
  return time && formatTime(time);
};
const brussels = (start, end) => schedule([{ timezone: "Europe/Brussels", start, end }]);

// 2026-06-05 is a Friday.
test.each([
  ["2026-06-05T21:59:59Z", false],
  ["2026-06-05T22:00:00Z", true],
  ["2026-06-06T05:59:59Z", true],
  ["2026-06-06T06:00:00Z", false],
  ["2026-06-05T03:00:00Z", false],
  ["2026-06-06T23:00:00Z", false],
])("a window across midnight belongs to its starting day: %s is allowed: %s", (time, allowed) => {
  const fridayNight = schedule([{ weekdays: ["Fri"], start: "22:00", end: "6:00" }]);
  expect(isAllowed(fridayNight, Date.parse(time))).toBe(allowed);
});

test("an exclusion beats an inclusion, and alone leaves the rest open", () => {
  const lunch = { start: "12:00", end: "13:00" };
  expect(next("2026-06-05T12:30:00Z", schedule([{ start: "09:00" }], [lunch]))).toBe("2026-06-05T13:00:00Z");
  expect(next("2026-06-05T11:59:30Z", schedule([], [lunch]))).toBe("2026-06-05T11:59:30Z");
});

test("several schedules open when all of them do", () => {
  const [evenings, sundays] = [schedule([{ start: "18:00" }]), schedule([{ weekdays: ["Sunday"] }])];
  expect(next("2026-06-05T19:00:00Z", evenings, sundays)).toBe("2026-06-07T18:00:00Z");
  expect(next("2026-06-05T19:00:00Z", evenings, schedule([{ end: "18:00" }]))).toBeUndefined();
});

test("when the clocks go forward, a window opens with the jump, or not that day", () => {
  expect(next("2026-03-28T12:00:00Z", brussels("02:30", "04:00"))).toBe("2026-03-29T01:00:00Z");
  expect(next("2026-03-28T12:00:00Z", brussels("02:15", "02:45"))).toBe("2026-03-30T00:15:00Z");
});

test("when the clocks go back, a window in the repeated hour opens twice", () => {
  expect(next("2026-10-24T12:00:00Z", brussels("02:15", "02:45"))).toBe("2026-10-25T00:15:00Z");
  expect(next("2026-10-25T00:45:00Z", brussels("02:15", "02:45"))).toBe("2026-10-25T01:15:00Z");
  expect(next("2026-10-25T00:30:00Z", brussels("01:00", "02:30"))).toBe("2026-10-25T01:00:00Z");
});

test("the next opening is the first minute that the wall clock allows", () => {
  const clock = fc
    .integer({ min: 0, max: 47 })
    .map((n) => `${`${n >> 1}`.padStart(2, "0")}:${n % 2 ? "30" : "00"}`);
  const change = fc.constantFrom(
    ["Europe/Brussels", "2026-03-29T01:00:00Z"],
    ["America/New_York", "2026-11-01T06:00:00Z"],
    ["Australia/Lord_Howe", "2026-10-03T15:30:00Z"],
  );
  const halfHoursBefore = fc.integer({ min: 0, max: 24 });
  const property = fc.property(
    change,
    clock,
    clock,
    halfHoursBefore,
    ([timezone, at], start, end, before) => {
      fc.pre(start !== end);
      const from = Date.parse(at) - before * 1_800_000;
      const isOpen = (time) => {
        const wall = DateTime.fromMillis(time, { zone: timezone }).toFormat("HH:mm");
        return start < end ? start <= wall && wall < end : start <= wall || wall < end;
      };
      let expected = from;
      while (!isOpen(expected)) expected += 1_800_000;
      expect(nextAllowedAt([schedule([{ timezone, start, end }])], from)).toBe(expected);
    },
  );
  fc.assert(property, { seed: 7, numRuns: 150 });
});
