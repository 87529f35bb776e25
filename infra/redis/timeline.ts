import type { Redis } from "ioredis";
import { KEYS } from "./keys.ts";
import type { Command } from "./scripts.ts";

/** One line of the overview page's recent history. */
export interface TimelineEntry {
  /** A date. */
  at: number;
  kind: "state" | "automation" | "target" | "failure";
  text: string;
}

const ENTRIES_KEPT = 100;

export function timelineCommands(entries: readonly TimelineEntry[]): Command[] {
  if (entries.length === 0) return [];
  const latest = entries.slice(0, ENTRIES_KEPT / 2).map((entry) => JSON.stringify(entry));
  return [
    ["LPUSH", KEYS.timeline, ...latest],
    ["LTRIM", KEYS.timeline, 0, ENTRIES_KEPT - 1],
  ];
}

/** Newest first. */
export async function readTimeline(redis: Redis): Promise<TimelineEntry[]> {
  return (await redis.lrange(KEYS.timeline, 0, -1)).map((json) => JSON.parse(json));
}
