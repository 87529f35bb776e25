import { arbitrationLabel } from "../../domain/arbitration/explain.ts";
import type { Outcome } from "../../domain/arbitration/outcome.ts";
import { reportBehind } from "../../domain/arbitration/participant.ts";
import { ACTION_TYPE_NAMES, isLevelAction } from "../../domain/automation/action-types.ts";
import { disagreementOf } from "../../domain/status/target-report.ts";
import { kindOf } from "../../domain/targets/ref.ts";
import type { WorkerContext } from "../context.ts";
import { countPass } from "../pass-metrics.ts";
import type { Attempt } from "./attempt.ts";

/** The log line and the metrics of one pass. */
export function observePass(
  { log, metrics, settings, clock }: WorkerContext,
  { situation, effect }: Attempt,
  outcome: Outcome,
  { explanation, seconds }: { explanation: string; seconds: number },
): void {
  const { ref, participants, file } = situation;
  const fields = { target: ref, result: explanation };
  if (outcome.failure) log.warn({ ...fields, attempts: outcome.failure.attempts }, "target failed");
  else if (effect.wroteLevel || effect.wroteAnnotations) log.info(fields, "target written");
  else log.debug(fields, "target unchanged");

  if (disagreementOf(outcome, kindOf(ref))) metrics.reversalDisagreements.inc();
  const seenThrough = file.outcome?.failure ? [] : file.outcome?.positions;
  countPass(
    { metrics, clock },
    {
      type: participants[0]?.intents[0]?.action.type,
      label: outcome.failure ? undefined : arbitrationLabel(outcome, effect, settings.dryRun),
      failed: outcome.failure !== undefined,
      onExit: outcome.positions.every(({ claim }) => claim === undefined),
      seconds,
      report: effect.wroteLevel ? reportBehind(participants, seenThrough) : undefined,
    },
  );
}

/** Prometheus sees no increase in a series that is born at 1, so the first failure would raise no alert. */
export function exposeErrorCounts({ metrics }: WorkerContext): void {
  for (const type of ACTION_TYPE_NAMES) {
    const kind = isLevelAction({ type }) ? "desired_state" : "edge";
    for (const onExit of ["true", "false"])
      metrics.actions.inc({ type, kind, result: "error", on_exit: onExit }, 0);
  }
}
