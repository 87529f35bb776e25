import type { FailedCheck } from "../../domain/automation/status.ts";
import { hasFinished } from "../../domain/resize/objects.ts";
import { controllerOf } from "../../domain/resize/owners.ts";
import type { Change, Pod } from "../../domain/resize/pod.ts";
import { EVICTION_REFUSED, limitRangeRefusal, quotaRefusal } from "../../domain/resize/refusals.ts";
import type { Release } from "../../domain/resize/release.ts";
import { hasStatus } from "../../infra/kubernetes/errors.ts";
import type { LivePod } from "../../infra/kubernetes/pods.ts";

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
