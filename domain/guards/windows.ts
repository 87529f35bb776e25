import { IANAZone } from "luxon";
import type { Schedule, Window } from "./strategy.ts";

const MINUTE_MS = 60_000;
const DAY_MINUTES = 1_440;
const HORIZON_MS = 8 * DAY_MINUTES * MINUTE_MS;
const EPOCH_WEEKDAY = 3;

const offsetOf = ({ timezone }: Window, time: number): number => IANAZone.create(timezone).offset(time);

function wallClock(window: Window, time: number): { weekday: number; minute: number } {
  const minutes = Math.floor(time / MINUTE_MS) + offsetOf(window, time);
  return { weekday: (Math.floor(minutes / DAY_MINUTES) + EPOCH_WEEKDAY) % 7, minute: minutes % DAY_MINUTES };
}

function covers(window: Window, time: number): boolean {
  const { start, end, weekdays } = window;
  const { weekday, minute } = wallClock(window, time);
  if (start < end) return weekdays.includes(weekday) && start <= minute && minute < end;
  // A window that spans midnight belongs to the day on which it starts.
  return minute >= start ? weekdays.includes(weekday) : minute < end && weekdays.includes((weekday + 6) % 7);
}

export const isAllowed = ({ inclusions, exclusions }: Schedule, time: number): boolean =>
  (inclusions.length === 0 || inclusions.some((window) => covers(window, time))) &&
  !exclusions.some((window) => covers(window, time));

/** How long the window is sure to stay as it is: until its next edge, or sooner if the clocks change. */
function steadyMinutes(window: Window, time: number): number {
  const { minute } = wallClock(window, time);
  let minutes = Math.min(...[window.start, window.end, DAY_MINUTES].filter((edge) => edge > minute)) - minute;
  while (minutes > 1 && offsetOf(window, time + minutes * MINUTE_MS) !== offsetOf(window, time)) {
    minutes = Math.floor(minutes / 2);
  }
  return minutes;
}

/** The first time from `now` that every schedule allows, if there is one within eight days. */
export function nextAllowedAt(schedules: readonly Schedule[], now: number): number | undefined {
  const windows = schedules.flatMap(({ inclusions, exclusions }) => [...inclusions, ...exclusions]);
  let time = now - (now % MINUTE_MS);
  while (time <= now + HORIZON_MS) {
    if (schedules.every((schedule) => isAllowed(schedule, time))) return Math.max(time, now);
    time += Math.min(...windows.map((window) => steadyMinutes(window, time))) * MINUTE_MS;
  }
  return undefined;
}
