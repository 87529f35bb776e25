import type { Participant } from "../domain/arbitration/participant.ts";
import type { AutomationId, ReadableAutomation } from "../domain/automation/automation.ts";
import type { AppliedFilter, FailedCheck, TargetStatus } from "../domain/automation/status.ts";
import type { TargetReport } from "../domain/status/target-report.ts";
import type { TargetRef } from "../domain/targets/ref.ts";
import type { Target } from "../domain/targets/target.ts";

export interface LevelClaim {
  automation: ReadableAutomation;
  level: number;
  target: Target;
  /** Whether any Automation holds the target now. */
  held: boolean;
  /** The recorded one, if it can be read. */
  baseline?: number;
}

export interface GuardedClaim {
  /** What enters the fold. Absent when the claim sits out. */
  level?: number;
  failedChecks: FailedCheck[];
  appliedFilters: AppliedFilter[];
  /** The instant at which to look again without being signalled. The same block should give the same one. */
  recheckAt?: number;
}

/**
 * What arbitration asks of guards and resizing. Their side signals `work.targets` when something that a guard
 * read has changed, processes `work.resizes` (which is signalled as verdicts change), and after each resize
 * pass signals `work.statuses`.
 */
export interface Guards {
  synced: Promise<unknown>;
  /** Called before the fold, and only for an Automation that has a `strategyRef`. */
  guardClaim(claim: LevelClaim): Promise<GuardedClaim>;
  /** One report for each of these workloads, as this Automation sees its resize. */
  resizeReports(automation: ReadableAutomation, refs: readonly TargetRef[]): Promise<TargetReport[]>;
  /** For `reactor plan`: each participant's entry if these were the verdicts. Writes nothing. */
  planResize(target: Target, participants: readonly Participant[]): Promise<Map<AutomationId, TargetStatus>>;
  /** How many workloads have pods that nothing claims and that are not yet restored. */
  pendingReleases(): Promise<number>;
  /** A fresh budget for failed resizes, all or one. Gives their refs. */
  renewBudgets(ref?: TargetRef): Promise<TargetRef[]>;
  /** Called at start, at each resync and after Redis may have lost data. Adds no job if all is well. */
  resync(): Promise<void>;
}
