import { reportBehind } from "../../domain/arbitration/participant.ts";
import { findCell } from "../../domain/guards/cells.ts";
import { countPass } from "../pass-metrics.ts";
import type { Applied } from "./apply.ts";
import type { ResizeContext } from "./context.ts";
import type { Survey } from "./survey.ts";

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

function reportBehindChange({ survey: { participants, previous }, applied }: Reached) {
  const seenThrough = previous?.failure ? [] : previous?.parties;
  return changedPods(applied) ? reportBehind(participants, seenThrough) : undefined;
}

export function observePass(
  { metrics, settings, clock }: ResizeContext,
  reached: Reached | undefined,
  { failed, onExit, startedAt }: { failed: boolean; onExit: boolean; startedAt: number },
): void {
  countPass(
    { metrics, clock },
    {
      type: "kubernetes.resize",
      label: reached && !failed ? arbitrationLabel(reached, settings.dryRun) : undefined,
      failed,
      onExit,
      seconds: (clock.now() - startedAt) / 1_000,
      report: reached && reportBehindChange(reached),
    },
  );
}
