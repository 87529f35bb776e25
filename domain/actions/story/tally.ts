import { addressOf, type TargetRef } from "../../holds/kinds/ref.ts";
import { count } from "../../wording.ts";
import type { Story } from "./story.ts";
import { byEffect, type ToldTarget } from "./targets.ts";

const NAMES_SHOWN = 3;

interface Group {
  effect: string;
  noun: string;
  size: number;
}

/** What became of the targets, as one sentence: `41 of 42 workloads restored; plex failed`. Empty if there are none. */
export function tallyOf(story: Story): string {
  const { occurrence, episode, targetCount, failed, failedCount, notShed } = story;
  // Nobody need get up for one that never went down.
  const toWhat = !occurrence.matching && episode?.notShed === failedCount ? " to shed" : "";
  return [
    targetCount > 0 && describeGroups(story),
    failedCount > 0 && `${names(failed, failedCount)} failed${toWhat}`,
    notShed.length > 0 && `${names(notShed, notShed.length)} not shed`,
  ]
    .filter(Boolean)
    .join("; ");
}

function describeGroups(story: Story): string {
  const { targets, targetCount } = story;
  const groups = groupsOf(story);
  const [first, ...others] = groups;
  if (first && others.length === 0) {
    if (first.size < targetCount)
      return `${first.size} of ${count(targetCount, nounFor(targets))} ${first.effect}`;
    const [only] = targets;
    if (only && targets.length === 1 && targetCount === 1)
      return `1 ${first.noun} (${addressOf(only.ref).name}) ${first.effect}`;
  }
  // A noun is said once for the groups that follow it.
  return groups
    .map(
      ({ effect, noun, size }, at) => `${groups[at - 1]?.noun === noun ? size : count(size, noun)} ${effect}`,
    )
    .join(", ");
}

/** The targets that have not failed, by what became of them. There is always one group, though it may be empty. */
function groupsOf({
  occurrence: { matching },
  isOutdated,
  targets,
  targetCount,
  failed,
  failedCount,
}: Story) {
  const groups = new Map<string, Group>();
  const listed = isOutdated
    ? []
    : targets.filter(({ ref, effect }) => effect !== "restored" && !failed.includes(ref));
  for (const { effect, noun } of listed.sort((a, b) => byEffect(a.effect, b.effect)))
    groups.set(noun + effect, { effect, noun, size: (groups.get(noun + effect)?.size ?? 0) + 1 });

  // Only the episode knows how many were taken, so on exit those that are back are what is left of its count.
  const size = Math.max(0, targetCount - failedCount - listed.length);
  const effect = matching ? "shed" : isOutdated ? "released" : "restored";
  const noun = nounFor(isOutdated ? targets : targets.filter((target) => !listed.includes(target)));
  return size > 0 || groups.size === 0 ? [{ effect, noun, size }, ...groups.values()] : [...groups.values()];
}

function nounFor(targets: ToldTarget[]): string {
  const [noun = "target", ...others] = new Set(targets.map((target) => target.noun));
  return others.length === 0 ? noun : "target";
}

function names(refs: TargetRef[], total: number): string {
  const shown = refs.slice(0, NAMES_SHOWN).map((ref) => addressOf(ref).name);
  if (shown.length === 0) return String(total);
  const all = total > shown.length ? [...shown, `${total - shown.length} more`] : shown;
  return new Intl.ListFormat("en-GB").format(all);
}
