import type { TargetRef } from "../../domain/targets/ref.ts";
import type { WorkerContext } from "../context.ts";
import type { Guards } from "../guards-port.ts";
import { outlastOutage } from "../outage.ts";
import { passOver } from "./pass.ts";
import type { Slots } from "./slots.ts";

/** More jobs are taken than may write, so that there is one ready when a hung pass loses its slot. */
const JOBS_PER_SLOT = 8;

/** Processes the `targets` queue. The slots say when level writes are under way. */
export function startTargets(context: WorkerContext & { guards: Guards }, slots: Slots): void {
  const { work, settings, automations } = context;
  const pass = outlastOutage(context, work.targets, (ref) => passOver(context, ref));
  // `matching` must not wait for a slow target.
  const tellAutomations = (ref: TargetRef) =>
    work.statuses.signal(automations.interestedIn(ref)).catch(() => {});
  work.targets.process(
    (ref) =>
      slots.run(
        () => pass(ref),
        () => tellAutomations(ref),
      ),
    settings.concurrency * JOBS_PER_SLOT,
  );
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
