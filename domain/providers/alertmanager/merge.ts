import { type Draft, type Merger, statedEntries, statedKey, statementOf } from "../../state/draft.ts";
import { type Arrival, PRIVATE_KEY_PREFIX, privateKey, type Reading } from "../../state/reading.ts";
import type { AlertGroup } from "../../state/report.ts";

/** Behind each key stand its alerts (`firing`) and the groups whose list was cut short (`cut`). */
const memberKey = (key: string, id: string) => privateKey("member", key, id);
const ALL_MEMBERS = privateKey("member", "");

export const alertmanagerMerger: Merger = {
  merge(draft, report, arrival) {
    const stated = statedEntries(report);
    for (const [key, value] of stated) draft.apply(statedKey(key), statementOf(report, arrival, key, value));
    const touched = new Set([
      ...stated.map(([key]) => key),
      ...(report.alerts ? mergeGroup(draft, report.alerts, arrival) : []),
    ]);

    const members = membersByKey(draft);
    for (const [key, value] of stated) {
      // Stating the end is the manual clear: a silenced alert never reports its own.
      if (value === "firing") continue;
      for (const member of members.get(key) ?? []) draft.apply(member, { ...arrival, value: null });
    }
    for (const key of touched) {
      const sources = (members.get(key) ?? []).flatMap((member) => draft.get(member) ?? []);
      deriveKey(draft, key, sources);
    }
    draft.merge.observed = report.alerts !== undefined || stated.length > 0;
  },

  forget(draft, key) {
    for (const [member] of draft.startingWith(memberKey(key, ""))) draft.remove(member);
    draft.remove(statedKey(key));
    draft.remove(key);
  },
};

function mergeGroup(draft: Draft, group: AlertGroup, arrival: Arrival): Set<string> {
  const touched = new Set(group.alerts.map(({ key }) => key));
  // Firing ones go first: of two entries for one alert, the first counts.
  for (const { key, id, firing } of group.alerts.toSorted((a, b) => Number(b.firing) - Number(a.firing))) {
    draft.apply(memberKey(key, id), { ...arrival, value: firing ? "firing" : null });
  }
  for (const [key] of membersByKey(draft)) {
    if (draft.get(memberKey(key, group.id))?.value === "cut" && !group.truncated) touched.add(key);
  }
  for (const key of touched) {
    draft.apply(memberKey(key, group.id), { ...arrival, value: group.truncated ? "cut" : null });
  }
  return touched;
}

function membersByKey(draft: Draft): Map<string, string[]> {
  const members = new Map<string, string[]>();
  for (const [member] of draft.startingWith(ALL_MEMBERS)) {
    const key = member.slice(ALL_MEMBERS.length, member.lastIndexOf(PRIVATE_KEY_PREFIX));
    const known = members.get(key);
    if (known) known.push(member);
    else members.set(key, [member]);
  }
  return members;
}

function deriveKey(draft: Draft, key: string, sources: Reading[]): void {
  const has = (value: string) => sources.some((source) => source.value === value);
  if (has("firing")) draft.derive(key, "firing", sources);
  else if (has("cut"))
    draft.merge.notes.push(`${key} holds: an alert that was cut from the list may be firing`);
  else draft.derive(key, "resolved", sources);
}
