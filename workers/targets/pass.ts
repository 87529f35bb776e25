import { describeFailure, type Failure, mustWait } from "../../domain/arbitration/budget.ts";
import { contenderOf } from "../../domain/arbitration/drift.ts";
import { explainPass } from "../../domain/arbitration/explain.ts";
import { heldOf } from "../../domain/arbitration/hold.ts";
import { type Outcome, seenOf, wasChangedSince } from "../../domain/arbitration/outcome.ts";
import { budgetOf } from "../../domain/arbitration/participant.ts";
import { positionOf } from "../../domain/arbitration/position.ts";
import type { TargetRef } from "../../domain/targets/ref.ts";
import { carriesHold, claimedBy } from "../../domain/targets/target.ts";
import { messageOf } from "../../infra/log.ts";
import type { WorkerContext } from "../context.ts";
import type { Guards } from "../guards-port.ts";
import { Attempt } from "./attempt.ts";
import { conclude, setRetryTimer } from "./conclude.ts";
import { countFailure } from "./failure.ts";
import { observePass } from "./observe.ts";
import { type Situation, survey } from "./situation.ts";

type Context = WorkerContext & { guards: Guards };

/** One job of the `targets` queue. Gives what was decided and why, or throws what failed. */
export async function passOver(context: Context, ref: TargetRef): Promise<string> {
  const startedAt = performance.now();
  const situation = await survey(context, { ref, target: context.targets.get(ref), live: false });
  const { file } = situation;
  const budget = budgetOf(situation.participants, file.renewal);
  const previous = wasTouched(context, situation) ? undefined : file.outcome?.failure;
  if (mustWait(previous, budget, Date.now())) {
    await setRetryTimer(context, ref, previous);
    return `nothing has changed since: ${describeFailure(previous)}`;
  }

  const attempt = new Attempt(context, situation);
  let failure: Failure | undefined;
  try {
    if (concernsUs(situation)) await attempt.run();
  } catch (error) {
    const cause = (error instanceof Error && error.cause) || error;
    if (await context.availability.waitedOut(cause)) {
      await context.work.targets.signal([ref]);
      return `waiting for the API server, which costs no attempt: ${messageOf(cause)}`;
    }
    failure = countFailure(context, attempt, previous, error);
  }

  const outcome = outcomeOf(attempt, failure);
  const explanation = explainPass(ref, outcome, attempt.effect);
  await conclude(context, attempt, outcome, explanation);
  observePass(context, attempt, outcome, { explanation, seconds: (performance.now() - startedAt) / 1_000 });
  if (failure) throw new Error(explanation);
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
  const positions = ruling?.positions ?? situation.participants.map((each) => positionOf(each, target));
  const heldBy = hold?.claimants ?? claimedBy(target);
  const claimed = ruling?.decision.kind === "hold" ? ruling.decision.level : undefined;
  return {
    seen: target && seenOf(target),
    inputs: situation.inputs,
    positions,
    heldBy,
    claimedAt: hold?.claimedAt,
    baseline: target && heldOf(target, hold)?.baseline,
    effective: failure && claimed !== target?.level ? undefined : claimed,
    managedBy: ruling?.managedBy,
    contestedBy: contenderOf(record?.claim?.drift),
    failure,
  };
}
