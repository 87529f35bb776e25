import type { Redis } from "ioredis";
import { EFFECTS_KEPT, type TimelineEntry } from "../../domain/operator/timeline.ts";
import { KEYS } from "./keys.ts";
import type { Command } from "./scripts.ts";

const CAUSES_KEPT = 100;

/** Changes of state have a list of their own, so that their many effects cannot push them out. */
export function timelineCommands(entries: readonly TimelineEntry[]): Command[] {
  const push = (key: string, kept: number, some: TimelineEntry[]): Command[] =>
    some.length === 0
      ? []
      : [
          ["LPUSH", key, ...some.slice(-kept).map((entry) => JSON.stringify(entry))],
          ["LTRIM", key, 0, kept - 1],
        ];
  return [
    ...push(
      KEYS.timeline,
      CAUSES_KEPT,
      entries.filter(({ kind }) => kind === "state"),
    ),
    ...push(
      KEYS.effects,
      EFFECTS_KEPT,
      entries.filter(({ kind }) => kind !== "state"),
    ),
  ];
}

/** Each list is newest first. */
export async function readTimeline(
  redis: Redis,
): Promise<[causes: TimelineEntry[], effects: TimelineEntry[]]> {
  const read = async (key: string) => (await redis.lrange(key, 0, -1)).map((json) => JSON.parse(json));
  return Promise.all([read(KEYS.timeline), read(KEYS.effects)]);
}
