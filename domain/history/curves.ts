import type { Numbers } from "./numbers.ts";
import type { Outage } from "./outages.ts";

/** A date and a value, which stands until the next. */
export type Point = [date: number, value: number];

/** An outage with what its chart needs. */
export interface ChartedOutage {
  time: string;
  outage: Outage;
  /** The dates at the chart's edges. */
  span: [from: number, to: number];
  /** By the labels of `outage.readings`. One whose samples are lost is empty. */
  curves: Map<string, Point[]>;
}

const MARGIN = 0.08;
const LEAST_MARGIN_MS = 2_000;
const MOST_POINTS = 300;

/** The outage and a little on either side. */
export function spanOf({ startedAt, endedAt, restoredAt }: Outage, today: number): ChartedOutage["span"] {
  const start = Date.parse(startedAt);
  const end = Math.max(start, Date.parse(restoredAt ?? endedAt ?? "") || today);
  const margin = Math.max(LEAST_MARGIN_MS, (end - start) * MARGIN);
  return [start - margin, Math.max(end + 1_000, Math.min(today, end + margin))];
}

/** One key's samples as points within the span. The last sample before it gives the value at its left edge. */
export function curveOf(
  samples: readonly { at: number; numbers: Numbers }[],
  key: string,
  [from, to]: ChartedOutage["span"],
): Point[] {
  const slots = new Map<number, Point>();
  for (const { at, numbers } of samples) {
    const value = numbers[key];
    if (typeof value !== "number" || at > to) continue;
    const slot = at < from ? -1 : Math.floor(((at - from) / (to - from)) * MOST_POINTS);
    slots.set(slot, [Math.max(from, at), value]);
  }
  return [...slots.values()];
}
