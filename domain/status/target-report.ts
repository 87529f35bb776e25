import type { Failure } from "../arbitration/budget.ts";
import type { Outcome } from "../arbitration/outcome.ts";
import { isBlocked, type Position, reversalLevel } from "../arbitration/position.ts";
import type { AutomationId } from "../automation/automation.ts";
import type { Preview, TargetStatus } from "../automation/status.ts";
import type { TargetKind } from "../targets/kinds.ts";
import { kindOf, type TargetRef } from "../targets/ref.ts";

/** One target, or one resize, as one Automation sees it. */
export interface TargetReport {
  entry: TargetStatus;
  /** The verdict that this was worked out from. Absent before the first pass. */
  stamp?: string;
  /** The target's annotations name the Automation, so a deletion must wait for it. */
  held: boolean;
  failure?: Failure;
  /** The claim would take a protected target to zero. */
  protected?: boolean;
  /** The claim would make Kubernetes delete volumes. */
  losesData?: boolean;
  /** A guard, or that, keeps the target above the level that is wanted. */
  blocked?: boolean;
  /** Resized pods have yet to return to their size. */
  releasePending?: boolean;
}

export function targetReport(
  ref: TargetRef,
  outcome: Outcome | undefined,
  { id, previewing }: { id: AutomationId; previewing: boolean },
): TargetReport {
  const held = outcome?.heldBy.includes(id) ?? false;
  const own = outcome?.positions.find((position) => position.id === id);
  if (!outcome || !own) return { entry: { ref }, held };

  const kind = kindOf(ref);
  const { positions, baseline, effective, managedBy, contestedBy, failure } = outcome;
  const desired = own.claim ?? (own.active ? own.wants : undefined) ?? reversalLevel(own, baseline);
  const report = {
    stamp: own.stamp,
    held,
    failure,
    protected: own.protected,
    losesData: own.losesData,
    blocked: isBlocked(own, effective),
  };
  if (managedBy) return { ...report, entry: { ref, desired, managedBy } };

  const outvoted = desired !== undefined && effective !== undefined && desired !== effective;
  const entry = {
    ref,
    desired,
    effective,
    level: effective === undefined ? undefined : kind.describe(effective),
    deferredBy: outvoted ? claiming(effective, positions, id) : undefined,
    preview: previewing ? previewOf(own, outcome, kind) : undefined,
    reversalDisagreement: disagreementOf(outcome, kind),
    contestedBy: held ? contestedBy : undefined,
    failedChecks: own.failedChecks,
    appliedFilters: own.appliedFilters,
  };
  return { ...report, entry };
}

const claiming = (level: number, positions: readonly Position[], except: AutomationId) =>
  positions
    .filter(({ id, claim }) => claim === level && id !== except)
    .map(({ id }) => id)
    .sort();

/** The fold with this Automation's claim added, as if it were in force and matching. */
function previewOf(own: Position, outcome: Outcome, kind: TargetKind): Preview | undefined {
  const { positions, effective: now, baseline = outcome.seen?.level } = outcome;
  const reversal = reversalLevel(own, baseline);
  const onExit = reversal === undefined ? "left as found" : kind.describe(reversal);
  if (own.wants === undefined) return { onExit };

  const effective = Math.min(own.wants, now ?? Infinity);
  return {
    desired: own.wants,
    effective,
    level: kind.describe(effective),
    deferredBy: effective < own.wants ? claiming(effective, positions, own.id) : undefined,
    wouldDefer: now !== undefined && effective < now ? claiming(now, positions, own.id) : undefined,
    onExit,
  };
}

export function disagreementOf({ positions, baseline }: Outcome, kind: TargetKind) {
  const reversals = positions.flatMap((position) => {
    const desired = reversalLevel(position, baseline);
    return desired === undefined ? [] : [{ claimant: position.id, desired, level: kind.describe(desired) }];
  });
  if (new Set(reversals.map(({ desired }) => desired)).size < 2) return undefined;
  return reversals.sort((a, b) => (a.claimant < b.claimant ? -1 : 1));
}
