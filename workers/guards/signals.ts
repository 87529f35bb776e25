import type { ReadableAutomation } from "../../domain/automation/automation.ts";
import type { Aspect } from "../../domain/automation/intents.ts";
import { addressOf, type TargetRef } from "../../domain/targets/ref.ts";
import type { GuardInputs } from "../../infra/kubernetes/guard-inputs.ts";
import type { WorkQueue } from "../../infra/queues/work-queue.ts";
import type { WorkerContext } from "../context.ts";
import { batched } from "../watches/batch.ts";

const GATHER_MS = 10;

/** Signals keys in batches: resizing a workload makes a watch event for each of its pods. */
export function signaller({ log }: WorkerContext, queue: WorkQueue): (keys: readonly string[]) => void {
  const add = batched<string>(GATHER_MS, log, (keys) => queue.signal(keys));
  return (keys) => keys.forEach(add);
}

export function refsOf(
  { targets }: WorkerContext,
  automations: readonly ReadableAutomation[],
  aspect: Aspect,
): TargetRef[] {
  const hasAspect = (automation: ReadableAutomation) =>
    automation.spec.actions.some(({ type }) => (type === "kubernetes.resize") === (aspect === "resize"));
  return automations
    .filter(hasAspect)
    .flatMap((automation) => [...targets.of(automation)])
    .flatMap(([ref, intents]) => (intents.some((intent) => intent.aspect === aspect) ? ref : []));
}

/** Signals guarded targets when a strategy, the configuration, a namespace's pause or a quota changes. */
export function watchGuards(context: WorkerContext, inputs: GuardInputs): void {
  const { automations, work, settings } = context;
  const signalLevels = signaller(context, work.targets);
  const signalResizes = signaller(context, work.resizes);
  const guarded = () => automations.readable().filter(({ spec }) => spec.strategyRef);

  function signalAll(concerned: ReadableAutomation[]): void {
    signalLevels(
      refsOf(
        context,
        concerned.filter(({ spec }) => spec.strategyRef),
        "level",
      ),
    );
    if (settings.resize) signalResizes(refsOf(context, concerned, "resize"));
  }
  const signalLevelsIn = (namespace: string | undefined) =>
    signalLevels(refsOf(context, guarded(), "level").filter((ref) => addressOf(ref).namespace === namespace));

  // Windows and pauses go by the date.
  context.clock.onStep(() => signalAll(automations.readable()));
  for (const cache of [inputs.strategies, inputs.configurations, inputs.namespaces, inputs.quotas])
    cache.onRead(() => signalAll(automations.readable()));
  inputs.configurations.onChange(() => signalAll(automations.readable()));
  inputs.strategies.onChange(({ namespace, name }) =>
    signalAll(
      guarded().filter((each) => each.namespace === namespace && each.spec.strategyRef?.name === name),
    ),
  );
  inputs.namespaces.onChange(({ name }) => signalLevelsIn(name));
  inputs.quotas.onChange(({ namespace }) => signalLevelsIn(namespace));
}
