import { valuesOf } from "../../domain/providers/vocabulary.ts";
import type { TimelineEntry } from "../../infra/redis/timeline.ts";
import type { WorkerBase } from "../context.ts";
import type { Draft, KeyChange } from "./draft.ts";

const KEYS_IN_TIMELINE = 10;
const KEYS_COUNTED = 1_000;

/** Senders choose their own keys, and a metric must not grow a series for each for ever. */
const countedKeys = new Set<string>();

export function flipsOf({ changes }: Draft): { id: string; matching: boolean }[] {
  return [...changes.entries].flatMap(([id, { before, after }]) => {
    const flip = after?.verdict.flips.at(-1);
    return flip && flip.transition !== before?.verdict.transition ? [{ id, matching: flip.matching }] : [];
  });
}

/** Changes that a person would want to see: not every tick of a sensor. */
function notableChanges(draft: Draft): KeyChange[] {
  const hadEffect = [...draft.changes.entries.values()].some(
    ({ before, after }) => before?.verdict.revision !== after?.verdict.revision,
  );
  return draft.keyChanges.filter(({ provider, key }) => hadEffect || valuesOf(provider, key));
}

export function timelineOf(draft: Draft): TimelineEntry[] {
  const at = draft.date;
  const keys = notableChanges(draft).slice(0, KEYS_IN_TIMELINE);
  return [
    ...keys.map(({ provider, key, from, to = "unknown" }): TimelineEntry => {
      return { at, kind: "state", text: `${provider}: ${key} is ${to}${from ? `, was ${from}` : ""}` };
    }),
    ...flipsOf(draft).map(({ id, matching }): TimelineEntry => {
      return { at, kind: "automation", text: `${id} ${matching ? "matches" : "no longer matches"}` };
    }),
  ];
}

/** Logs and counts a step that has been stored. */
export function announce(draft: Draft, { log, metrics }: WorkerBase): void {
  for (const { provider, key, from, to } of draft.keyChanges) {
    if (from === undefined || to === undefined) continue;
    if (countedKeys.size < KEYS_COUNTED) countedKeys.add(`${provider}:${key}`);
    if (countedKeys.has(`${provider}:${key}`)) metrics.stateTransitions.inc({ provider, key });
  }
  for (const change of notableChanges(draft)) log.info(change, "state changed");
  for (const { id, matching } of flipsOf(draft)) {
    log.info({ automation: id }, matching ? "condition entered" : "condition exited");
  }
}
