import type { Failure } from "../arbitration/budget.ts";
import type { AutomationId } from "../automation/automation.ts";
import type { TargetStatus } from "../automation/status.ts";
import type { TargetReport } from "../status/target-report.ts";
import type { TargetRef } from "../targets/ref.ts";
import type { Held } from "./records.ts";

/** What the last pass over a workload's resize found and did. Statuses are built from these. */
export interface ResizeOutcome {
  at: number;
  /** The stamps of the Automations that took part. */
  inputs: string;
  parties: { id: AutomationId; stamp: string; entry: TargetStatus; releasePending?: boolean }[];
  /** Every claimant, also those that win no cell. */
  heldBy: AutomationId[];
  /** A copy of `held-resources`, for when `kubectl replace` drops it. */
  record?: { uid: string; held: Held };
  releasePending?: boolean;
  /** Set once every pod has had these cells, so that a difference is drift. With when that was last undone. */
  steady?: { repairedAt?: number };
  /** When a release last evicted a pod. */
  evictedAt?: number;
  /** When its timer is due. */
  wakeAt?: number;
  failure?: Failure;
  /** Set when only these claims are at fault, and the others were carried out. */
  blamed?: AutomationId[];
}

export function resizeReport(
  ref: TargetRef,
  outcome: ResizeOutcome | undefined,
  id: AutomationId,
): TargetReport {
  const held = outcome?.heldBy.includes(id) ?? false;
  const own = outcome?.parties.find((party) => party.id === id);
  if (!outcome || !own) return { entry: blankEntry(ref), held };
  const failure = (outcome.blamed?.includes(id) ?? true) ? outcome.failure : undefined;
  return { entry: own.entry, stamp: own.stamp, held, failure, releasePending: own.releasePending };
}

export const blankEntry = (ref: TargetRef): TargetStatus => ({ ref, resize: { pods: 0, podsAtSize: 0 } });
