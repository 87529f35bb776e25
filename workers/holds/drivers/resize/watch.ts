import { isInForce, isReadable, type ReadableAutomation } from "../../../../domain/automation/automation.ts";
import { addressOf, type TargetRef } from "../../../../domain/holds/kinds/ref.ts";
import type { Target } from "../../../../domain/holds/kinds/target.ts";
import { actionsOn } from "../../../../domain/holds/selectors.ts";
import type { HeldWorkload } from "../../../../domain/resize/admission.ts";
import { type PodObject, readWorkload } from "../../../../domain/resize/objects.ts";
import type { ResizeOutcome } from "../../../../domain/resize/outcome.ts";
import { isWorkload, parentOf } from "../../../../domain/resize/owners.ts";
import { carriesResize, heldResourcesOf, holdersOf } from "../../../../domain/resize/records.ts";
import type { ResizeInputs } from "../../../../infra/kubernetes/resize-inputs.ts";
import type { Uses } from "../../../../infra/services.ts";
import type { DriverWatch, Signals } from "../../driver.ts";

export interface ResizeWatchDeps extends Uses<"automations" | "targets" | "clock"> {
  inputs: ResizeInputs;
}

export function resizeWatch(deps: ResizeWatchDeps): DriverWatch<ResizeOutcome> {
  const { inputs, targets, clock } = deps;
  let startedAt = 0;
  return {
    start({ signal }) {
      startedAt = clock.now();
      signalChanges(deps, signal);
    },

    marked(among) {
      const workloads = targets.all().flatMap((target) => (carriesResize(target) ? target.ref : []));
      const owners = inputs.pods
        .all()
        .flatMap(({ parent, labelled }) => (labelled ? (inputs.cachedOwner(parent) ?? parent) : []));
      return [...workloads, ...owners].filter((ref) => among?.includes(ref) ?? true);
    },

    holdersOf: (target, outcome) => [
      ...new Set([...(outcome?.heldBy ?? []), ...holdersOf(heldResourcesOf(target?.annotations ?? {}))]),
    ],

    /** Pods are looked at again at each rescan, and after a start. */
    hasDrifted: (_ref, { at }) => at < Math.max(startedAt, clock.now() - inputs.configuration().rescanMs),

    settled: (all, towards) =>
      all.map(async ({ entry: { resize, failedChecks, appliedFilters }, releasePending }) => {
        if (towards === "restored") return !releasePending;
        return resize?.podsAtSize === resize?.pods || Boolean(failedChecks?.length || appliedFilters?.length);
      }),
  };
}

/** Signals a workload whenever something changes that its last pass looked at. */
function signalChanges(
  { inputs, targets, automations, clock }: ResizeWatchDeps,
  signal: Signals["signal"],
): void {
  const resizedBy = (isConcerned = (_: ReadableAutomation) => true) =>
    targets.refsOf(automations.readable().filter(isConcerned), "resize");
  const isNamed = (ref: TargetRef, target: Target | undefined) =>
    automations.interestedIn(ref).some((id) => {
      const automation = automations.get(id);
      if (!automation || !isReadable(automation)) return false;
      return actionsOn(automation, { ref, target, driver: "resize" }, targets.namespaceLabels).length > 0;
    });
  const matters = (ref: TargetRef, target = targets.get(ref)) =>
    isWorkload(ref) && (carriesResize(target) || isNamed(ref, target));
  const heldIn = (namespace: string | undefined) =>
    targets
      .all()
      .flatMap((target) => (target.namespace === namespace && carriesResize(target) ? target.ref : []));

  targets.onChange((current, previous) => {
    const summary = (target?: Target) =>
      JSON.stringify([target?.uid, target?.generation, target?.labels, target?.annotations]);
    const concerned = [current, previous].find((target) => target && matters(target.ref, target));
    if (concerned && summary(current) !== summary(previous)) signal([concerned.ref]);
  });
  targets.onNamespaceChange((namespace) =>
    signal([...heldIn(namespace), ...resizedBy().filter((ref) => addressOf(ref).namespace === namespace)]),
  );
  // A verdict signals the targets that its spec names. These are the ones that only a selector had found.
  automations.onChange((current, previous) => {
    if (previous && isReadable(previous) && current?.generation !== previous.generation)
      signal(targets.refsOf([previous], "resize"));
  });

  inputs.pods.onChange(({ values }) => {
    for (const { parent, labelled } of values) {
      const ref = inputs.cachedOwner(parent) ?? parent;
      if (labelled || matters(ref)) signal([ref]);
    }
  });
  inputs.replicaSets.onChange(({ namespace, name, values }) => {
    const owners = values.map(({ owner }) => owner);
    signal(owners.flatMap((ref) => (ref && matters(ref) ? ref : [])));
    const isOrphaned = owners[0] !== undefined && owners.at(-1) === undefined;
    if (isOrphaned) signal([`ReplicaSet/${namespace}/${name}`]);
  });
  for (const autoscalers of [inputs.hpas, inputs.vpas])
    autoscalers.onChange(({ values }) =>
      signal(values.flatMap(({ target }) => (target && matters(target) ? target : []))),
    );
  for (const cache of [inputs.quotas, inputs.limitRanges])
    cache.onChange(({ namespace }) => signal(heldIn(namespace)));
  inputs.namespaces.onChange(({ name }) => signal(heldIn(name)));
  inputs.onChange((isConcerned) => signal(resizedBy(isConcerned)));
  // Windows and pauses go by the date.
  clock.onStep(() => signal(resizedBy()));
}

/** Well inside the five seconds that the API server waits for an answer. */
const OWNER_TIMEOUT_MS = 2_000;

/** For admission: a new pod's workload, if that holds a resize. Only a ReplicaSet newer than its watch costs a request. */
export async function heldWorkloadOf(
  { inputs, targets, automations, clock }: ResizeWatchDeps,
  namespace: string,
  pod: PodObject,
): Promise<HeldWorkload | undefined> {
  const ref = await inputs.ownerOf(parentOf(pod, namespace), OWNER_TIMEOUT_MS);
  const target = isWorkload(ref) ? targets.get(ref) : undefined;
  const held = target && heldResourcesOf(target.annotations);
  if (!target || !held) return undefined;

  const claimants = holdersOf(held).flatMap((id) => {
    const automation = automations.get(id);
    if (!automation || !isReadable(automation) || !isInForce(automation)) return [];
    const actions = actionsOn(automation, { ref, target, driver: "resize" }, targets.namespaceLabels);
    return actions.length > 0 ? [[id, inputs.strategyOf(automation)] as const] : [];
  });
  const workload = { ...readWorkload(), annotations: target.annotations };
  return { ...inputs.factsOf(ref, workload, clock.date()), ref, claimants: new Map(claimants) };
}
