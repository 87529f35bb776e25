import { isKnownRef, type TargetRef } from "../../domain/targets/ref.ts";
import type { Slots } from "../../infra/queues/slots.ts";
import type { WorkerContext } from "../context.ts";
import type { Guards } from "../guards-port.ts";
import { passOver } from "./pass.ts";

/** Processes the `targets` queue. Each kind has slots of its own, which say when level writes are under way. */
export function startTargets(context: WorkerContext & { guards: Guards }, slots: Slots): void {
  const { work, automations } = context;
  work.targets.processInSlots(slots, (ref, waitAside) => passOver(context, ref, waitAside), {
    byGroup: true,
    // `matching` must not wait for a slow target.
    onSlow: (ref) => isKnownRef(ref) && work.statuses.signal(automations.interestedIn(ref)).catch(() => {}),
  });
}

/** Gives failed targets, all or one, a fresh budget and a pass at once. Gives their refs. */
export async function renewBudgets(
  { outcomes, work }: WorkerContext,
  only?: TargetRef,
): Promise<TargetRef[]> {
  const known = await outcomes.read(only === undefined ? undefined : [only]);
  const failed = [...known].filter(([, { failure }]) => failure).map(([ref]) => ref);
  await outcomes.renewBudgets(failed);
  await work.targets.signal(failed);
  return failed.sort();
}
