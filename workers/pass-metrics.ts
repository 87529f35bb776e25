import type { Metrics } from "../infra/metrics.ts";
import type { Clock } from "../infra/redis/clock.ts";

export interface CountedPass {
  /** The type of the action, if an Automation still names the target. */
  type?: string;
  /** What was decided. None if the pass failed, or there was nothing to hold or give back. */
  label?: string;
  failed: boolean;
  onExit: boolean;
  seconds: number;
  /** The report that led to a write, if there was both. */
  report?: { provider: string; acceptedAt: number };
}

/** Counts a pass over a target or over a workload's pods, so that the metrics mean the same for both. */
export function countPass(
  { metrics, clock }: { metrics: Metrics; clock: Clock },
  { type, label, failed, onExit, seconds, report }: CountedPass,
): void {
  if (label) metrics.arbitrations.inc({ outcome: label });
  if (type && (label || failed)) {
    const skipped = label === "withheld" || label === "declined";
    const result = failed ? "error" : skipped ? "skipped" : "success";
    metrics.actions.inc({ type, kind: "desired_state", result, on_exit: String(onExit) });
    metrics.actionDuration.observe({ type }, seconds);
  }
  if (report) {
    metrics.reactionLatency.observe({ provider: report.provider }, (clock.now() - report.acceptedAt) / 1_000);
  }
}
