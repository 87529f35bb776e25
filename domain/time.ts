import { z } from "zod";

const UNIT_MS: Record<string, number> = { ms: 1, s: 1_000, m: 60_000, h: 3_600_000 };

/** Longer ones mean "never", and would end on a date that cannot be written. */
const LONGEST_DURATION_MS = 10 * 365 * 86_400_000;

/** Go's duration syntax, as a pattern that an OpenAPI schema can carry too. */
export const DURATION_PATTERN = /^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$/;

/** Milliseconds in a duration such as `30s` or `1m30s`, whatever its case and outer spaces. */
export function parseDuration(text: string): number | undefined {
  const duration = text.trim().toLowerCase();
  if (!DURATION_PATTERN.test(duration)) return undefined;
  let total = 0;
  for (const [, amount, unit = ""] of duration.matchAll(/([0-9.]+)(ms|s|m|h)/g)) {
    total += Number(amount) * (UNIT_MS[unit] ?? 0);
  }
  return Math.min(Math.round(total), LONGEST_DURATION_MS);
}

/** A duration for people: its two largest units, such as `1m30s` or `3d4h`. */
export function formatDuration(ms: number): string {
  if (ms < 1_000) return `${Math.max(0, Math.round(ms))}ms`;
  const seconds = Math.round(ms / 1_000);
  const parts = [
    [Math.floor(seconds / 86_400), "d"],
    [Math.floor(seconds / 3_600) % 24, "h"],
    [Math.floor(seconds / 60) % 60, "m"],
    [seconds % 60, "s"],
  ] as const;
  const largest = parts.findIndex(([amount]) => amount > 0);
  return parts
    .slice(largest, largest + 2)
    .map(([amount, unit]) => (amount > 0 ? `${amount}${unit}` : ""))
    .join("");
}

/** RFC 3339 in UTC and whole seconds, as Kubernetes writes times. */
export const formatTime = (epochMs: number): string => `${new Date(epochMs).toISOString().slice(0, 19)}Z`;

export function parseTime(text: string | undefined): number | undefined {
  const epochMs = Date.parse(text ?? "");
  return Number.isNaN(epochMs) ? undefined : epochMs;
}

const RFC_3339 = z.iso.datetime({ offset: true });
/** "For ever", in some zones or with a fraction, is in a year that RFC 3339 cannot write. */
const LAST_DATE = Date.parse("9999-12-31T23:59:59Z");

/** A time that a person wrote, in RFC 3339 with or without seconds. `Date.parse` alone would also find one in "2 h 1". */
export function parseTypedTime(text: string): number | undefined {
  const time = text
    .trim()
    .toUpperCase()
    .replace(" ", "T")
    .replace(/(?<=T\d\d:\d\d)(?=[Z+-])/, ":00");
  return RFC_3339.safeParse(time).success ? Math.min(Date.parse(time), LAST_DATE) : undefined;
}

/** Sorts after every time that `formatTime` gives. */
export const NEVER = "~";

export const compareTimes = (a: string, b: string): number => Number(a > b) - Number(a < b);
