import { alertmanagerMerger } from "../providers/alertmanager/merge.ts";
import { nutMerger } from "../providers/nut/merge.ts";
import { enforceBounds } from "./bounds.ts";
import { Draft, isPrivateKey, statementOf } from "./draft.ts";
import type { Arrival, Merge, Readings, Report } from "./report.ts";

const MAX_NOTES = 20;

/** How a provider's reports become readings. */
export interface Merger {
  merge(draft: Draft, report: Report, arrival: Arrival): void;
  forget(draft: Draft, key: string): void;
}

const plainMerger: Merger = {
  merge(draft, report, arrival) {
    const entries = Object.entries(report.state);
    if (report.poll?.complete) {
      for (const [key, { value, polled }] of draft.startingWith("")) {
        const isGone = polled && value !== null && !isPrivateKey(key) && !Object.hasOwn(report.state, key);
        if (isGone) entries.push([key, null]);
      }
    }
    for (const [key, value] of entries) draft.apply(key, statementOf(report, arrival, key, value));
    draft.merge.observed = entries.length > 0 || report.source === "poll";
  },
  forget: (draft, key) => draft.remove(key),
};

/** The providers that derive keys from other keys. */
const MERGERS = new Map([
  ["nut", nutMerger],
  ["alertmanager", alertmanagerMerger],
]);

/**
 * What a report changes. Handling it twice, or after a later report, gives the same readings.
 * However full of junk the provider is, it takes what a poll has read and the keys that Automations name.
 */
export function mergeReport(
  readings: Readings,
  given: Report,
  arrival: Arrival,
  named: ReadonlySet<string> = new Set(),
): Merge {
  // A first place that lies after the present one was given out by a Redis that has since been emptied.
  const isVoid = given.deferredFrom !== undefined && given.deferredFrom.order > arrival.order;
  const report = isVoid ? { ...given, deferredFrom: arrival } : given;
  const draft = new Draft(readings);
  (MERGERS.get(report.provider) ?? plainMerger).merge(draft, report, arrival);
  enforceBounds(readings, draft.merge, (key) => report.poll !== undefined || named.has(key));
  const { notes } = draft.merge;
  if (notes.length > MAX_NOTES) notes.push(`and ${notes.splice(MAX_NOTES).length} more`);
  return draft.merge;
}

/** Drops a key and whatever stands behind it. No changes means that there was no such key. */
export function forgetKey(provider: string, readings: Readings, key: string): Merge {
  const draft = new Draft(readings);
  if (!isPrivateKey(key)) (MERGERS.get(provider) ?? plainMerger).forget(draft, key);
  return draft.merge;
}
