import type { DriverName } from "../../automation/action-types.ts";
import type { AutomationId } from "../../automation/automation.ts";
import type { AutomationSpec } from "../../automation/spec.ts";
import type { TargetStatus } from "../../automation/status.ts";
import { describeLevel } from "../../holds/kinds/kind.ts";
import { kindOf, type TargetRef } from "../../holds/kinds/ref.ts";
import type { LevelOutcome, Outcome } from "../../holds/outcome.ts";
import type { TargetFacts } from "../../status/target-facts.ts";

/** One of an Automation's holds, with what its last pass left. */
export interface HoldNow extends TargetFacts {
  driver?: DriverName;
  outcome?: Outcome;
}

/** What has become of a target, in the order in which it is told. Of a target's several holds, the earliest speaks for it. */
const EFFECTS = [
  "failed",
  "stopped",
  "scaled down",
  "scaled up",
  "paused",
  "suspended",
  "resized",
  "being resized",
  "switched off",
  "shutting down",
  "cordoned",
  "unchanged",
  "not shed",
  "starting",
  "to follow",
  "still held by another Automation",
  "left as is",
  "restored",
] as const;

type Effect = (typeof EFFECTS)[number];

/** A target, in words. `level` and `baseline` are empty where they are not known. */
export interface ToldTarget {
  ref: TargetRef;
  level: string;
  baseline: string;
  effect: Effect;
  /** What a count of such targets calls one. */
  noun: string;
}

interface Teller {
  id: AutomationId;
  spec?: AutomationSpec;
}

const OWN_SIZE = "each pod's own size";

/** The targets of the stages up to `reached`, each once, in the order of the holds. */
export function tellTargets(
  holds: readonly HoldNow[],
  teller: Teller,
  matching: boolean,
  reached: number,
): ToldTarget[] {
  const told = new Map<TargetRef, ToldTarget>();
  for (const hold of holds) {
    const { ref } = hold.entry;
    // One that `actions` does not name has no stage, and is news only if it fails.
    if (hold.stage === undefined ? !hold.failure : hold.stage > reached) continue;
    const effect = hold.failure ? "failed" : matching ? effectOfShed(hold) : effectOfRestore(hold, teller);
    const other = told.get(ref);
    if (effect && !(other && byEffect(other.effect, effect) <= 0))
      told.set(ref, { ref, effect, noun: nounOf(hold), ...levelsOf(hold, teller) });
  }
  return [...told.values()];
}

export const byEffect = (a: Effect, b: Effect): number => EFFECTS.indexOf(a) - EFFECTS.indexOf(b);

function nounOf({ entry: { ref, power } }: HoldNow): string {
  if (power) return "machine";
  return ref.startsWith("Node/") ? "node" : "workload";
}

/** Undefined for one whose turn has not come. */
function effectOfShed(hold: HoldNow): Effect | undefined {
  const { ref, power, resize, effective, managedBy, exemptUntil, failedChecks } = hold.entry;
  if (!hold.held)
    return hold.blocked || hold.protected || managedBy || exemptUntil || failedChecks?.length
      ? "not shed"
      : undefined;
  if (power) return power.phase === "off" ? "switched off" : "shutting down";
  if (resize) return resize.podsAtSize < resize.pods ? "being resized" : "resized";
  if (effective === undefined) return "not shed";
  if (effective === 0) return effectOfZero(ref);
  const baseline = levelOutcomeOf(hold)?.baseline ?? effective;
  return effective < baseline ? "scaled down" : effective > baseline ? "scaled up" : "unchanged";
}

/** Only a kind with pods of its own is stopped by that. A suspended CronJob's last Job runs on. */
function effectOfZero(ref: TargetRef): Effect {
  const { count, stopped, entry, words } = kindOf(ref);
  if (count || stopped || entry.workloads) return "stopped";
  return EFFECTS.find((effect) => effect === words[0]) ?? "paused";
}

function effectOfRestore(hold: HoldNow, { id, spec }: Teller): Effect {
  const { entry, held, releasePending, outcome } = hold;
  if (entry.power && releasePending) return "starting";
  if (held || releasePending) return "to follow";
  if (outcome?.heldBy.length) return "still held by another Automation";
  const claim = levelOutcomeOf(hold)?.claims.find((each) => each.id === id);
  const staysDown = claim ? claim.reversal === undefined : entry.resize && spec?.reversal === "None";
  return staysDown ? "left as is" : "restored";
}

const levelOutcomeOf = ({ driver, outcome }: HoldNow) =>
  driver === "level" ? (outcome as LevelOutcome | undefined) : undefined;

function levelsOf(hold: HoldNow, { id }: Teller): Pick<ToldTarget, "level" | "baseline"> {
  const { ref, power, resize } = hold.entry;
  if (power) return { level: power.phase ?? "on", baseline: power.baseline ?? "on" };
  if (resize) return { level: describeSize(resize) || OWN_SIZE, baseline: OWN_SIZE };
  const { seen, baseline, claims = [], heldBy = [] } = levelOutcomeOf(hold) ?? {};
  // A release forgets the baseline. It is the present level, unless the reversal asked for another.
  const isAtBaseline =
    heldBy.length === 0 && claims.find((claim) => claim.id === id)?.reversal === "baseline";
  const inWords = (level?: number) => (level === undefined ? "" : describeLevel(kindOf(ref), level));
  return {
    level: inWords(seen?.level),
    baseline: inWords(baseline ?? (isAtBaseline ? seen?.level : undefined)),
  };
}

const describeSize = ({ cells = [] }: NonNullable<TargetStatus["resize"]>): string =>
  cells
    .flatMap(({ container, usage, resource, effective }) =>
      effective ? `${container} ${usage}.${resource} ${effective}` : [],
    )
    .join(", ");
