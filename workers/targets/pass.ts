import { describeFailure, type Failure, mustWait } from "../../domain/arbitration/budget.ts";
import { contenderOf } from "../../domain/arbitration/drift.ts";
import { explainPass } from "../../domain/arbitration/explain.ts";
import { heldOf } from "../../domain/arbitration/hold.ts";
import { type Outcome, seenOf, wasChangedSince } from "../../domain/arbitration/outcome.ts";
import { budgetOf } from "../../domain/arbitration/participant.ts";
import { positionOf } from "../../domain/arbitration/position.ts";
import { isKnownRef, type TargetRef } from "../../domain/targets/ref.ts";
import { carriesHold, claimedBy } from "../../domain/targets/target.ts";
import { LoggedFailure } from "../../infra/queues/queues.ts";
import type { WaitAside } from "../../infra/queues/slots.ts";
import { EarlierReports } from "../backlog.ts";
import type { WorkerContext } from "../context.ts";
import type { Guards } from "../guards-port.ts";
import { goAgainAfter } from "../outage.ts";
import { Attempt } from "./attempt.ts";
import { conclude, setRetryTimer } from "./conclude.ts";
import { countFailure } from "./failure.ts";
import { observePass } from "./observe.ts";
import { type Situation, survey, surveyFromCache } from "./situation.ts";

type Context = WorkerContext & { guards: Guards };

/** One job of the `targets` queue. Gives what was decided and why, or throws what failed. */
export async function passOver(context: Context, ref: TargetRef, waitAside: WaitAside): Promise<string> {
  if (!isKnownRef(ref)) return "skipped: this version does not know that kind";
  const startedAt = performance.now();
  // If the survey fails, that is this attempt's failure, and the caches say enough to count and show it.
  let surveyError: unknown;
  const situation = await survey(context, { ref, target: context.targets.get(ref), live: false }).catch(
    (error) => {
      surveyError = error;
      return surveyFromCache(context, ref);
    },
  );
  const { file } = situation;
  const budget = budgetOf(situation.participants, file.renewal);
  const previous = wasTouched(context, situation) ? undefined : file.outcome?.failure;
  if (mustWait(previous, budget, context.clock.now())) {
    await setRetryTimer(context, ref, previous);
    return `nothing has changed since: ${describeFailure(previous)}`;
  }

  const attempt = new Attempt(
    context,
    situation,
    new EarlierReports(context.stateChanges.lanes, waitAside, context.signal),
  );
  let failure: Failure | undefined;
  try {
    if (surveyError) throw surveyError;
    if (concernsUs(situation)) await attempt.run();
  } catch (error) {
    const postponed = await goAgainAfter(error, context, context.work.targets, ref);
    if (postponed) return postponed;
    failure = countFailure(context, attempt, previous, error);
  }

  const outcome = outcomeOf(attempt, failure);
  const explanation = explainPass(ref, outcome, attempt.effect);
  await conclude(context, attempt, outcome, explanation);
  observePass(context, attempt, outcome, { explanation, seconds: (performance.now() - startedAt) / 1_000 });
  if (failure) throw new LoggedFailure(explanation);
  return explanation;
}

const concernsUs = ({ participants, target, file }: Situation): boolean =>
  participants.length > 0 ||
  file.record !== undefined ||
  (target ? carriesHold(target) : (file.outcome?.heldBy.length ?? 0) > 0);

function wasTouched({ targets }: Context, { ref, target, file }: Situation): boolean {
  const seen = file.outcome?.seen;
  return target ? wasChangedSince(target, seen) : seen !== undefined && targets.covers(ref);
}

function outcomeOf({ situation, ruling, writer }: Attempt, failure?: Failure): Outcome {
  const { target, hold, record } = writer ?? situation;
  const held = target && heldOf(target, hold);
  const positions = ruling?.positions ?? situation.participants.map((each) => positionOf(each, target, held));
  const heldBy = hold?.claimants ?? claimedBy(target);
  const claimed = ruling?.decision.kind === "hold" ? ruling.decision.level : undefined;
  return {
    seen: target && seenOf(target),
    inputs: situation.inputs,
    positions,
    heldBy,
    claimedAt: hold?.claimedAt,
    baseline: held?.baseline,
    effective: failure && claimed !== target?.level ? undefined : claimed,
    managedBy: ruling?.managedBy,
    contestedBy: contenderOf(record?.claim?.drift),
    failure,
  };
}
