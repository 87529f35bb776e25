import { reportBehind } from "../../domain/arbitration/participant.ts";
import { findCell } from "../../domain/guards/cells.ts";
import type { Applied } from "./apply.ts";
import type { ResizeContext } from "./context.ts";
import type { Survey } from "./survey.ts";

const TYPE = "kubernetes.resize";

/** What a pass that reached the pods saw and did. */
export interface Reached {
  survey: Survey;
  applied: Applied;
}

const changedPods = ({ pods }: Applied): boolean => pods.some(({ resized, evicted }) => resized || evicted);

/** The `outcome` label of `reactor_arbitrations_total`. None if there was nothing to hold or give back. */
function arbitrationLabel({ survey: { held, fold }, applied }: Reached, dryRun: boolean): string | undefined {
  if (!held) return applied.cellsChanged || changedPods(applied) ? "released" : undefined;
  if (dryRun) return "withheld";
  const isOutbid = fold.offers.some(({ claimant, bids }) =>
    bids.some((bid) => findCell(fold.winners, bid)?.claimedBy.includes(claimant) === false),
  );
  return isOutbid ? "deferred" : "claimed";
}

/** The metrics of one pass, counted as those of a scale are. */
export function observePass(
  { metrics, settings }: ResizeContext,
  reached: Reached | undefined,
  { failed, onExit, startedAt }: { failed: boolean; onExit: boolean; startedAt: number },
): void {
  const label = reached && !failed ? arbitrationLabel(reached, settings.dryRun) : undefined;
  if (label) metrics.arbitrations.inc({ outcome: label });
  if (label || failed) {
    const result = failed ? "error" : label === "withheld" ? "skipped" : "success";
    metrics.actions.inc({ type: TYPE, kind: "desired_state", result, on_exit: String(onExit) });
    metrics.actionDuration.observe({ type: TYPE }, (Date.now() - startedAt) / 1_000);
  }
  if (!reached || !changedPods(reached.applied)) return;
  const { participants, previous } = reached.survey;
  const report = reportBehind(participants, previous?.failure ? [] : previous?.parties);
  if (report)
    metrics.reactionLatency.observe({ provider: report.provider }, (Date.now() - report.acceptedAt) / 1_000);
}
