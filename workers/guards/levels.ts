import { instantOf } from "../../domain/clock.ts";
import { guardLevel } from "../../domain/guards/level.ts";
import { readWorkload, type WorkloadObject } from "../../domain/resize/objects.ts";
import { demandOf } from "../../domain/resize/pod.ts";
import { TARGET_KINDS } from "../../domain/targets/kinds.ts";
import { type GuardInputs, unlessUnread, watchGuardInputs } from "../../infra/kubernetes/guard-inputs.ts";
import { targetPath } from "../../infra/kubernetes/paths.ts";
import type { WorkerContext } from "../context.ts";
import type { GuardedClaim, LevelClaim } from "../guards-port.ts";
import { watchGuards } from "./signals.ts";

async function guardClaim(
  { kube, clock }: WorkerContext,
  inputs: GuardInputs,
  claim: LevelClaim,
): Promise<GuardedClaim> {
  const { automation, target, held, baseline = target.level } = claim;
  const quotas = target.namespace === undefined ? [] : inputs.quotas.within(target.namespace);
  const { scalable } = TARGET_KINDS[target.kind];
  // No cache has the pod template, and only scaling up under a quota needs it.
  const addsPods = scalable && claim.level > Math.max(target.level, baseline);
  const needsTemplate = addsPods && quotas.length > 0;
  const object = needsTemplate ? await kube.find<WorkloadObject>(targetPath(target.ref)) : undefined;
  const strategy = unlessUnread(inputs.strategyOf(automation), automation, addsPods ? [inputs.quotas] : []);
  const { wakeAt, ...guarded } = guardLevel(claim.level, strategy, {
    current: target.level,
    baseline,
    held,
    annotations: target.annotations,
    replica: scalable ? demandOf(readWorkload(object).template) : undefined,
    namespace: target.namespace === undefined ? undefined : inputs.namespace(target.namespace),
    quotas,
    configuration: inputs.configuration(),
    now: clock.date(),
  });
  return { ...guarded, recheckAt: wakeAt && instantOf(wakeAt, clock) };
}

export function startLevelGuards(context: WorkerContext) {
  const inputs = watchGuardInputs(context, context.settings.watchNamespace);
  watchGuards(context, inputs);
  return {
    inputs,
    guardClaim: (claim: LevelClaim) => inputs.synced.then(() => guardClaim(context, inputs, claim)),
  };
}
