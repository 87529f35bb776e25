import type { Observation } from "./observation.ts";
import type { Change, Drill, Flip, Verdict } from "./verdict.ts";

export function hasEnded(drill: Drill | undefined, seen: Observation, now: number): boolean {
  if (!drill) return false;
  return drill.labels ? drill.labels.some((label) => !seen.overrides.has(label)) : now >= drill.expiresAt;
}

/** Real reports cannot say where the Automation belongs, so only going back is safe. */
export const isUndecidable = (seen: Observation, { matching }: Verdict): boolean =>
  seen.when === undefined || (matching === true && !seen.when && seen.until === undefined);

export function lapsedOverride({ drill }: Verdict, seen: Observation): Change | undefined {
  const key = seen.missing.find((label) => drill?.labels?.includes(label) ?? true);
  return seen.change ?? (key === undefined ? undefined : { key, from: seen.known[key] });
}

export function drillAfter(
  { drill, matching }: Verdict,
  seen: Observation,
  ended: boolean,
): Drill | undefined {
  if (seen.overrides.size === 0) return ended || seen.when !== undefined ? undefined : drill;
  return {
    expiresAt: Math.max(...seen.overrides.values()),
    matchingBefore: drill?.matchingBefore ?? matching ?? false,
    labels: [...seen.overrides.keys()],
  };
}

/** What is known once a drill is over: its values were never real, so they must not pass for the last ones. */
export function withoutDrill({ drill }: Verdict, { known, absent }: Observation): Verdict["known"] {
  const wasInvented = (label: string) => absent.includes(label) && (drill?.labels?.includes(label) ?? true);
  return Object.fromEntries(Object.entries(known).filter(([label]) => !wasInvented(label)));
}

export function drillCause(seen: Observation, ended: boolean): Flip["drill"] {
  if (seen.overrides.size > 0) return "override";
  return ended ? "override ended" : undefined;
}
