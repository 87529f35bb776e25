import { isBehind, type Outcome } from "../../domain/arbitration/outcome.ts";
import type { AutomationId } from "../../domain/automation/automation.ts";
import { addressOf, kindOf, type TargetRef } from "../../domain/targets/ref.ts";
import { carriesHold, claimedBy, fingerprintOf } from "../../domain/targets/target.ts";
import type { Verdict } from "../../domain/verdicts/verdict.ts";
import type { WorkerContext } from "../context.ts";
import { inputsFor } from "../targets/situation.ts";

/** Whether a target, or anyone with a say in it, has changed since its last pass. */
export function isDue(
  { targets, participants, settings, clock }: WorkerContext,
  ref: TargetRef,
  outcome: Outcome | undefined,
  verdicts: ReadonlyMap<AutomationId, Verdict>,
): boolean {
  const target = targets.get(ref);
  const holders = target ? claimedBy(target) : (outcome?.heldBy ?? []);
  const parties = participants.fromCache({ ref, target, aspect: "level", holders }, verdicts);
  if (!outcome) return parties.participants.length > 0 || (target !== undefined && carriesHold(target));

  if (outcome.inputs !== inputsFor(parties, settings)) return true;
  if ((outcome.failure?.retryAt ?? Infinity) < clock.now()) return true;
  if (target) return fingerprintOf(target) !== outcome.seen?.fingerprint;
  // With no watch on it, only a pass can find drift.
  return targets.covers(ref) ? outcome.seen !== undefined : outcome.heldBy.length > 0 && !outcome.failure;
}

/** For changes that a watch has shown. Most are Reactor's own writes, which their pass has already accounted for. */
export async function signalChanged(context: WorkerContext, refs: readonly TargetRef[]): Promise<void> {
  const { targets, participants, ledger, work } = context;
  const ids = new Set(refs.flatMap((ref) => participants.candidates(ref, claimedBy(targets.get(ref)))));
  const [outcomes, verdicts] = await Promise.all([context.outcomes.read(refs), ledger.verdicts([...ids])]);
  const due = refs.filter((ref) => {
    const [target, outcome] = [targets.get(ref), outcomes.get(ref)];
    return !(target && isBehind(target, outcome?.seen)) && isDue(context, ref, outcome, verdicts);
  });
  await work.targets.signal(due);
}

/** The targets that an autoscaler has come to drive, or has left. One list per namespace. */
export async function autoscalerChanges(context: WorkerContext, outcomes: ReadonlyMap<TargetRef, Outcome>) {
  const lists = new Map<string, Map<TargetRef, string> | undefined>();
  const changed: TargetRef[] = [];
  for (const [ref, { managedBy, positions, failure }] of outcomes) {
    if (!kindOf(ref).scalable || positions.length === 0 || failure) continue;
    const { namespace = "" } = addressOf(ref);
    if (!lists.has(namespace))
      lists.set(namespace, await context.findAutoscalers(namespace).catch(() => undefined));
    const driven = lists.get(namespace);
    if (driven && driven.get(ref) !== managedBy) changed.push(ref);
  }
  return changed;
}
