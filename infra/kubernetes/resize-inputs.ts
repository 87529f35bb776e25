import { createHash } from "node:crypto";
import type { ReadableAutomation } from "../../domain/automation/automation.ts";
import { addressOf } from "../../domain/holds/kinds/ref.ts";
import type { Workload, WorkloadFacts } from "../../domain/resize/facts.ts";
import {
  hasFinished,
  type PodObject,
  readHpa,
  readLimitRange,
  readPod,
  readVpa,
} from "../../domain/resize/objects.ts";
import { controllerOf, type OwnerRef, parentOf } from "../../domain/resize/owners.ts";
import { RESIZED_LABEL } from "../../domain/resize/records.ts";
import { qualified } from "../../domain/resources/names.ts";
import { type GuardInputs, unlessUnread } from "./guard-inputs.ts";
import type { WatchDeps } from "./informer.ts";
import { PODS, pathOf } from "./paths.ts";
import { REPLICA_SETS, readOwner } from "./pods.ts";
import { ValueCache } from "./value-cache.ts";

const HPAS = { apiVersion: "autoscaling/v2", plural: "horizontalpodautoscalers" };
const LIMIT_RANGES = { apiVersion: "v1", plural: "limitranges" };
const VPAS = { apiVersion: "autoscaling.k8s.io/v1", plural: "verticalpodautoscalers" };

/** Passes read pods live. The watch only has to tell whose pod has changed in a way that matters. */
function readPodTrigger(object: PodObject) {
  const { readySince, terminating, restarting, infeasible, annotations, containers } = readPod(object);
  const own = Object.entries(annotations).filter(([name]) => name.startsWith(qualified("")));
  const state = [readySince, terminating, restarting, infeasible, own, containers, hasFinished(object)];
  return {
    parent: parentOf(object),
    labelled: object.metadata.labels?.[RESIZED_LABEL] !== undefined,
    digest: createHash("sha256").update(JSON.stringify(state)).digest("base64"),
  };
}

export type ResizeInputs = ReturnType<typeof watchResizeInputs>;

/** What resizing reads, besides what every guard does. */
export function watchResizeInputs(deps: WatchDeps, watchNamespace: string | undefined, guards: GuardInputs) {
  const builtIn = {
    pods: new ValueCache(deps, pathOf(PODS, watchNamespace), readPodTrigger),
    replicaSets: new ValueCache(deps, pathOf(REPLICA_SETS, watchNamespace), (set) => ({
      owner: controllerOf(set),
    })),
    limitRanges: new ValueCache(deps, pathOf(LIMIT_RANGES, watchNamespace), readLimitRange),
    hpas: new ValueCache(deps, pathOf(HPAS, watchNamespace), readHpa),
  };
  const caches = { ...builtIn, vpas: new ValueCache(deps, pathOf(VPAS, watchNamespace), readVpa) };

  /** Undefined for a ReplicaSet that the cache lacks. */
  function cachedOwner(parent: OwnerRef): OwnerRef | undefined {
    const { kind, namespace, name } = addressOf(parent);
    if (kind !== "ReplicaSet") return parent;
    const set = caches.replicaSets.get(namespace, name);
    return set && (set.owner ?? parent);
  }

  return {
    ...guards,
    ...caches,
    synced: Promise.all([guards.synced, ...Object.values(caches).map(({ synced }) => synced)]),
    cachedOwner,
    // The VPA is another project's kind and can fail for good, as when its conversion webhook is down.
    strategyOf: (automation: ReadableAutomation) =>
      unlessUnread(guards.strategyOf(automation), automation, [
        guards.quotas,
        builtIn.limitRanges,
        builtIn.hpas,
      ]),
    ownerOf: async (parent: OwnerRef, timeoutMs?: number): Promise<OwnerRef> =>
      cachedOwner(parent) ?? readOwner(deps.kube, parent, timeoutMs),
    factsOf(ref: OwnerRef, workload: Workload, date: number): WorkloadFacts {
      const { namespace = "" } = addressOf(ref);
      return {
        workload,
        namespace: guards.namespace(namespace),
        quotas: guards.quotas.within(namespace),
        limits: caches.limitRanges.within(namespace).flat(),
        hpaMetrics: caches.hpas
          .within(namespace)
          .flatMap(({ target, metrics }) => (target === ref ? metrics : [])),
        vpas: caches.vpas.within(namespace).filter(({ target }) => target === ref),
        configuration: guards.configuration(),
        now: date,
      };
    },
  };
}
