import { usesDriver } from "../../../../domain/automation/hold-actions.ts";
import type { FailedCheck } from "../../../../domain/automation/status.ts";
import { CLAIMED_AT } from "../../../../domain/holds/annotations.ts";
import { withoutReactor } from "../../../../domain/holds/kinds/ownership.ts";
import type { TargetRef } from "../../../../domain/holds/kinds/ref.ts";
import { actionsOn } from "../../../../domain/holds/selectors.ts";
import { EVICTION_REFUSED, limitRangeRefusal, quotaRefusal } from "../../../../domain/resize/method.ts";
import { hasFinished, type PodObject, type WorkloadObject } from "../../../../domain/resize/objects.ts";
import { controllerOf, type OwnerRef, parentOf } from "../../../../domain/resize/owners.ts";
import type { Change, Pod } from "../../../../domain/resize/pod.ts";
import {
  carriesResize,
  HELD_RESOURCES,
  type HeldResources,
  RESIZED_LABEL,
} from "../../../../domain/resize/records.ts";
import { planRelease, type Release } from "../../../../domain/resize/release.ts";
import type { KubeObject } from "../../../../domain/resources/object.ts";
import type { KubeClient } from "../../../../infra/kubernetes/client.ts";
import { hasStatus } from "../../../../infra/kubernetes/errors.ts";
import { PODS, pathOf, targetPath } from "../../../../infra/kubernetes/paths.ts";
import { LivePod, readOwner } from "../../../../infra/kubernetes/pods.ts";
import type { Releaser, SweepScope } from "../../driver.ts";

export interface Restore {
  /** The pod is not yet back, and trying again may get it there. */
  pending: boolean;
  refusal?: FailedCheck;
}

const DONE: Restore = { pending: false };

const NOT_REPLACEABLE: FailedCheck = {
  name: "common-resize-method",
  message: "only a new pod can have its own size again, and no controller would replace this one",
};

/** A quota or a LimitRange answers with the check that failed. A resize that the API cannot make is "invalid". */
async function tryResize(live: LivePod, changes: Change[]): Promise<FailedCheck | "invalid" | undefined> {
  try {
    await live.resize(changes);
    return undefined;
  } catch (error) {
    if (hasStatus(error, 422)) return "invalid";
    const refusal =
      hasStatus(error, 403) && (quotaRefusal(error.message) ?? limitRangeRefusal(error.message));
    if (!refusal) throw error;
    return refusal;
  }
}

async function resizeAllThatFits(live: LivePod, changes: Change[]) {
  const refusal = changes.length > 0 ? await tryResize(live, changes) : undefined;
  const resources = new Set(changes.map(({ resource }) => resource));
  if (refusal === undefined || resources.size < 2) return refusal;
  // A full CPU quota is no reason to keep the memory small.
  const refusals = [];
  for (const resource of resources) {
    refusals.push(
      await tryResize(
        live,
        changes.filter((change) => change.resource === resource),
      ),
    );
  }
  return refusals.find((each) => typeof each === "object") ?? refusals.find(Boolean);
}

/** Restores in place all that can be, and evicts for the rest if it is this pod's turn. No guard is asked. */
export async function restorePod(
  live: LivePod,
  plan: (pod: Pod) => Release,
  mayEvict: boolean,
): Promise<Restore> {
  if (hasFinished(live.object)) return live.record([]).then(() => DONE);

  const { inPlace, evict, baseline } = plan(live.pod);
  const refusal = await resizeAllThatFits(live, inPlace);
  if (refusal === undefined) await live.record(baseline);
  if (live.pod.terminating) return DONE;
  // Its replacement would be refused as well, so an eviction would only lose the pod.
  if (typeof refusal === "object") return { pending: true, refusal };
  if (!evict && refusal === undefined) return DONE;
  if (!controllerOf(live.object)) return { pending: false, refusal: NOT_REPLACEABLE };
  if (!mayEvict) return { pending: true };
  return (await live.evict()) ? DONE : { pending: true, refusal: EVICTION_REFUSED };
}

export const recordOn = ({ metadata }: KubeObject): string | undefined =>
  metadata.annotations?.[HELD_RESOURCES];

/** Writes `held-resources`, or removes it, on condition that the workload is unchanged. */
export function patchRecord(
  kube: KubeClient,
  ref: TargetRef,
  { metadata: read }: KubeObject,
  held: HeldResources | undefined,
  timeoutMs?: number,
) {
  const annotations = { [HELD_RESOURCES]: held ? JSON.stringify(held) : null };
  // A hold on its level gives up Reactor's fields when it ends, and until then it needs them.
  const isLastHold = !held && read.annotations?.[CLAIMED_AT] === undefined;
  const managedFields = isLastHold ? withoutReactor(read) : undefined;
  const metadata = { resourceVersion: read.resourceVersion, annotations, managedFields };
  return kube.patch<WorkloadObject>(targetPath(ref), { metadata }, { timeoutMs });
}

const SWEEP_TIMEOUT_MS = 30_000;

/** Removes every `held-resources`, then restores every labelled pod and tries each eviction once. */
export function resizeReleaser(
  { kube, automations, labelsOf }: SweepScope,
  { watchNamespace, dryRun, resize }: { watchNamespace?: string; dryRun: boolean; resize: boolean },
): Releaser {
  const leftAsTheyAre = new Set<OwnerRef>();
  // Run by hand, the sweep has none of the workers' settings.
  let isInUse = resize || automations.some((automation) => usesDriver(automation, "resize"));

  async function releasePod(object: PodObject): Promise<string> {
    const live = new LivePod(kube, object, SWEEP_TIMEOUT_MS);
    const stays = leftAsTheyAre.size > 0 && leftAsTheyAre.has(await readOwner(kube, parentOf(object)));
    const restore = await live.retrying(async () =>
      stays ? void (await live.record([])) : restorePod(live, planRelease, true),
    );
    if (restore?.refusal) throw new Error(`still resized: ${restore.refusal.message}`);
    if (stays) return "left as found";
    return live.evicted ? "evicted, to start again at its own size" : "back at its own size";
  }

  return {
    // Pods are listed only where this install watches, and a record must not go before its pods.
    isMarked: (target) =>
      !dryRun && carriesResize(target) && (watchNamespace ?? target.namespace) === target.namespace,

    async release(target, object) {
      const { ref } = target;
      const naming = automations.filter(
        (each) => actionsOn(each, { ref, target, driver: "resize" }, labelsOf).length > 0,
      );
      if (naming.length > 0 && naming.every(({ spec }) => spec.reversal === "None")) leftAsTheyAre.add(ref);
      isInUse = true;
      await patchRecord(kube, ref, object, undefined);
      return "released from its resize";
    },

    async finish(attempt) {
      if (dryRun || !isInUse) return;
      await attempt("Pod", async () => {
        const query = { labelSelector: RESIZED_LABEL };
        for (const pod of await kube.list<PodObject>(pathOf(PODS, watchNamespace), { query }))
          await attempt(`Pod/${pod.metadata.namespace}/${pod.metadata.name}`, () => releasePod(pod));
      });
    },
  };
}
