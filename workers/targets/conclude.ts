import type { Failure } from "../../domain/arbitration/budget.ts";
import { noticesOf } from "../../domain/arbitration/explain.ts";
import type { Outcome } from "../../domain/arbitration/outcome.ts";
import type { TargetRef } from "../../domain/targets/ref.ts";
import { stampOf } from "../../domain/verdicts/verdict.ts";
import type { PassResult } from "../../infra/redis/outcomes.ts";
import type { WorkerContext } from "../context.ts";
import type { Attempt } from "./attempt.ts";
import type { Situation } from "./situation.ts";

/** Stores the outcome, and arranges whatever has to follow it. */
export async function conclude(
  context: WorkerContext,
  attempt: Attempt,
  outcome: Outcome,
  explanation: string,
) {
  const { outcomes, targets, work, clock } = context;
  const { situation, writer, ruling, effect } = attempt;
  const { ref, file } = situation;

  const noteworthy = outcome.failure || effect.wroteLevel || effect.wroteAnnotations;
  const isOver = outcome.positions.length === 0 && outcome.claimedAt === undefined && !outcome.failure;
  const exists = (id: string) => context.automations.get(id) !== undefined;
  const result: PassResult = {
    outcome: isOver ? undefined : outcome,
    notices: noticesOf(ref, outcome, effect, clock.now()).filter(([id]) => exists(id)),
    timeline: noteworthy
      ? [{ at: clock.date(), kind: outcome.failure ? "failure" : "target", text: `${ref}: ${explanation}` }]
      : [],
  };
  const [expected, record] = writer ? [writer.stored, writer.record] : [file.record, situation.record];
  const version = await outcomes.store(ref, expected, record, result);
  if (writer) targets.remember(writer.target);
  if (version === undefined) await outcomes.notify(result.notices);

  // The signal for a change made meanwhile may have gone to another worker, if this one was frozen.
  if (version === undefined || (version !== file.ledgerVersion && (await hasMoved(context, situation)))) {
    await work.targets.signal([ref]);
  }
  const wakeAt = writer?.repairAt ?? ruling?.recheckAt;
  if (outcome.failure) await setRetryTimer(context, ref, outcome.failure);
  else if (wakeAt !== undefined) await work.targets.signalAt(ref, wakeAt, "look again");
  if (JSON.stringify(result.outcome) !== JSON.stringify(file.outcome) || result.notices.length > 0) {
    const positions = [...outcome.positions, ...(file.outcome?.positions ?? [])];
    const ids = [...positions.map(({ id }) => id), ...effect.holdersBefore.filter(exists)];
    const staging = situation.participants.flatMap(({ id, verdict }) => (verdict.stage ? id : []));
    await Promise.all([
      work.stages.signal(staging),
      work.statuses.signal(ids.filter((id) => context.automations.covers(id))),
    ]);
  }
}

async function hasMoved(
  { outcomes }: WorkerContext,
  { ref, participants, file }: Situation,
): Promise<boolean> {
  const { verdicts } = await outcomes.fileOf(
    ref,
    participants.map(({ id }) => id),
  );
  const stamps = new Map([...verdicts].map(([id, verdict]) => [id, stampOf(verdict)]));
  const known = new Set([...file.verdicts.keys(), ...participants.map(({ id }) => id)]);
  return (
    participants.some(({ id, stamp }) => stamps.get(id) !== stamp) ||
    [...stamps.keys()].some((id) => !known.has(id))
  );
}

export async function setRetryTimer(
  { work }: WorkerContext,
  ref: TargetRef,
  { retryAt, attempts, spent }: Failure,
) {
  if (retryAt === undefined) return;
  await work.targets.signalAt(
    ref,
    retryAt,
    spent ? "a new budget for its release" : `attempt ${attempts + 1}`,
  );
}
