import type { ReadableAutomation } from "../../../../domain/automation/automation.ts";
import { instantOf } from "../../../../domain/clock.ts";
import { guardLevel } from "../../../../domain/guards/level.ts";
import type { GuardClaim } from "../../../../domain/holds/claim.ts";
import { addressOf } from "../../../../domain/holds/kinds/ref.ts";
import { readWorkload, type WorkloadObject } from "../../../../domain/resize/objects.ts";
import { demandOf } from "../../../../domain/resize/pod.ts";
import { type GuardInputs, unlessUnread } from "../../../../infra/kubernetes/guard-inputs.ts";
import { targetPath } from "../../../../infra/kubernetes/paths.ts";
import type { Uses } from "../../../../infra/services.ts";
import type { Signals } from "../../driver.ts";

/** Checks claims on levels against their Automations' strategies. It is loaded only when guards are on. */
export function levelGuards(
  { kube, automations, targets, clock }: Uses<"kube" | "automations" | "targets" | "clock">,
  inputs: GuardInputs,
) {
  const guard: GuardClaim = async (automation, level, target, held) => {
    const { ref, kind, namespace, annotations } = target;
    const baseline = held?.baseline ?? target.level;
    const quotas = namespace === undefined ? [] : inputs.quotas.within(namespace);
    // No cache has the pod template, and only scaling up under a quota needs it.
    const addsPods = kind.count !== undefined && level > Math.max(target.level, baseline);
    const object =
      addsPods && quotas.length > 0 ? await kube.find<WorkloadObject>(targetPath(ref)) : undefined;
    const strategy = unlessUnread(inputs.strategyOf(automation), automation, addsPods ? [inputs.quotas] : []);
    const guarded = guardLevel(level, strategy, {
      current: target.level,
      baseline,
      held: held !== undefined,
      annotations,
      replica: kind.count ? demandOf(readWorkload(object).template) : undefined,
      namespace: namespace === undefined ? undefined : inputs.namespace(namespace),
      quotas,
      configuration: inputs.configuration(),
      now: clock.date(),
    });
    return { ...guarded, wakeAt: guarded.wakeAt && instantOf(guarded.wakeAt, clock) };
  };

  /** Signals guarded targets when a strategy, the configuration, a namespace's pause or a quota changes. */
  function watch(signal: Signals["signal"]): void {
    const guarded = (isConcerned = (_: ReadableAutomation) => true) =>
      targets.refsOf(
        automations.readable().filter((each) => each.spec.strategyRef && isConcerned(each)),
        "level",
      );
    const signalIn = (namespace?: string) =>
      signal(guarded().filter((ref) => addressOf(ref).namespace === namespace));
    inputs.onChange((isConcerned) => signal(guarded(isConcerned)));
    inputs.namespaces.onChange(({ name }) => signalIn(name));
    inputs.quotas.onChange(({ namespace }) => signalIn(namespace));
    // Windows and pauses go by the date.
    clock.onStep(() => signal(guarded()));
  }

  return { guard, watch };
}
