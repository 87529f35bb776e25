import type { DriverName } from "../automation/action-types.ts";
import type { AutomationId, ReadableAutomation } from "../automation/automation.ts";
import type { AutomationStatus, Preview, TargetStatus } from "../automation/status.ts";
import type { Failure } from "../holds/budget.ts";
import { type Claim, isBlocked, reversalLevel } from "../holds/claim.ts";
import { describeLevel, levelInStatus, type TargetKind } from "../holds/kinds/kind.ts";
import { kindNameIn, kindOf, type TargetRef } from "../holds/kinds/ref.ts";
import { howToEnable } from "../holds/kinds/registry.ts";
import type { LevelOutcome, TargetVersion } from "../holds/outcome.ts";

/** One hold, as one Automation sees it. */
export interface TargetFacts {
  entry: TargetStatus;
  /** The stage at which the Automation takes it. */
  stage?: number;
  /** The verdict that this was worked out from. Absent before the first pass. */
  stamp?: string;
  /** The target's annotations name the Automation, so a deletion must wait for it. */
  held: boolean;
  failure?: Failure;
  /** The claim would take a protected target to zero. */
  protected?: boolean;
  /** The claim would destroy data. */
  losesData?: boolean;
  /** The cause behind either of those. */
  why?: string;
  isBaselineUnreadable?: boolean;
  /** A guard, or that, keeps the target above the level that is wanted. */
  blocked?: boolean;
  /** Resized pods have yet to return to their size, or a machine to be Ready. */
  releasePending?: boolean;
  /** The target as its last pass left it, by which a cache knows that it is behind. */
  seen?: TargetVersion;
}

/** What an Automation's status says of a target's level. */
export function levelFactsOf(
  ref: TargetRef,
  outcome: LevelOutcome | undefined,
  { id, spec }: ReadableAutomation,
): TargetFacts {
  const held = outcome?.heldBy.includes(id) ?? false;
  const own = outcome?.claims.find((claim) => claim.id === id);
  if (!outcome || !own) return { entry: { ref }, held };

  const kind = kindOf(ref);
  const { claims, baseline, effective, managedBy, contestedBy, failure } = outcome;
  const desired = own.level ?? (own.active ? own.wants : undefined) ?? reversalLevel(own, baseline);
  const facts = {
    stamp: own.stamp,
    held,
    failure,
    seen: outcome.seen,
    protected: own.protected,
    losesData: own.losesData,
    why: own.why,
    isBaselineUnreadable: held && outcome.isBaselineUnreadable,
    blocked: isBlocked(own, effective),
  };
  if (managedBy) return { ...facts, entry: { ref, desired, managedBy } };

  const outvoted = desired !== undefined && effective !== undefined && desired !== effective;
  const entry = {
    ref,
    desired,
    effective,
    level: effective === undefined ? undefined : levelInStatus(kind, effective),
    deferredBy: outvoted ? claiming(effective, claims, id) : undefined,
    preview: spec.suspend || spec.dryRun ? previewOf(own, outcome, kind) : undefined,
    reversalDisagreement: disagreementOf(outcome, kind),
    contestedBy: held ? contestedBy : undefined,
    keepers: outcome.keepers,
    failedChecks: own.failedChecks,
    appliedFilters: own.appliedFilters,
  };
  return { ...facts, entry };
}

const claiming = (level: number, claims: readonly Claim[], except: AutomationId) =>
  claims
    .filter((claim) => claim.level === level && claim.id !== except)
    .map(({ id }) => id)
    .sort();

/** The fold with this Automation's claim added, as if it were in force and matching. */
function previewOf(own: Claim, outcome: LevelOutcome, kind: TargetKind): Preview | undefined {
  const { claims, effective: now, baseline = outcome.seen?.level } = outcome;
  const reversal = reversalLevel(own, baseline);
  const onExit = reversal === undefined ? "left as found" : levelInStatus(kind, reversal);
  if (own.wants === undefined) return { onExit };

  const effective = Math.min(own.wants, now ?? Infinity);
  return {
    desired: own.wants,
    effective,
    level: levelInStatus(kind, effective),
    deferredBy: effective < own.wants ? claiming(effective, claims, own.id) : undefined,
    wouldDefer: now !== undefined && effective < now ? claiming(now, claims, own.id) : undefined,
    onExit,
  };
}

/** Every reversal, if they do not all name the same level. */
export function disagreementOf({ claims, baseline }: LevelOutcome, kind: TargetKind) {
  const reversals = claims.flatMap((claim) => {
    const desired = reversalLevel(claim, baseline);
    return desired === undefined
      ? []
      : [{ claimant: claim.id, desired, level: levelInStatus(kind, desired) }];
  });
  if (new Set(reversals.map(({ desired }) => desired)).size < 2) return undefined;
  return reversals.sort((a, b) => (a.claimant < b.claimant ? -1 : 1));
}

/** What each Automation wants of a target whose reversals disagree. */
export const describeDisagreement = ({ ref, reversalDisagreement = [] }: TargetStatus): string =>
  reversalDisagreement
    .map(({ claimant, desired }) => `${claimant} wants ${describeLevel(kindOf(ref), desired)}`)
    .join(", ");

export const KIND_DISABLED = "kind-disabled";

export function outOfReachMessage(ref: TargetRef): string {
  const kind = kindNameIn(ref);
  return `it is still held, and cannot be released: ${kind} ${howToEnable(kind)}`;
}

/** What status says of a target that is still held, though its kind has been turned off. */
export const entryOutOfReach = (ref: TargetRef): TargetStatus => ({
  ref,
  failedChecks: [{ name: KIND_DISABLED, message: outOfReachMessage(ref) }],
});

/** What a status shows held, keepers included. Without Redis, nothing else tells of objects that cannot be listed. */
export const heldInStatus = ({ targets = [] }: AutomationStatus): TargetRef[] =>
  targets.flatMap(({ ref, effective, failedChecks = [], keepers = [] }) => [
    ...(effective !== undefined || failedChecks.some(({ name }) => name === KIND_DISABLED) ? [ref] : []),
    ...keepers.flatMap((keeper) => (keeper.held && keeper.keeper !== "flux" ? keeper.ref : [])),
  ]);

export const POWER_SWITCH =
  "switching machines needs REACTOR_NODE_POWER=true (nodePower.enabled in the chart)";

/** The chart value and the setting that switch a driver on. Levels are always on. */
const SWITCHES: Partial<Record<DriverName, string>> = {
  resize: "kubernetes.resize needs REACTOR_RESIZE=true (resize.enabled in the chart)",
  power: POWER_SWITCH,
};

/** What status and `plan` say of a hold whose driver this install has switched off. */
export const entryWhenOff = (driver: DriverName, ref: TargetRef): TargetStatus => ({
  ref,
  ...(driver === "resize" && { resize: { pods: 0, podsAtSize: 0 } }),
  ...(driver === "power" && { power: { held: false } }),
  failedChecks: [{ name: `${driver}-disabled`, message: SWITCHES[driver] }],
});
