import type { AppliedFilter } from "../../domain/automation/status.ts";
import { type Cell, describeCell } from "../../domain/guards/cells.ts";
import { distinct } from "../../domain/guards/findings.ts";
import type { WorkloadObject } from "../../domain/resize/objects.ts";
import { HELD_RESOURCES, type Held, heldOf } from "../../domain/resize/records.ts";
import { withoutReactor } from "../../domain/targets/ownership.ts";
import { addressOf, type TargetRef } from "../../domain/targets/ref.ts";
import { CLAIMED_AT, readTarget } from "../../domain/targets/target.ts";
import type { KubeClient } from "../../infra/kubernetes/client.ts";
import { targetPath } from "../../infra/kubernetes/paths.ts";
import type { ResizeContext } from "./context.ts";

export const recordOn = ({ metadata }: WorkloadObject): string | undefined =>
  metadata.annotations?.[HELD_RESOURCES];

/** Writes `held-resources`, or removes it, on condition that the workload is unchanged. */
export function patchRecord(
  kube: KubeClient,
  ref: TargetRef,
  object: WorkloadObject,
  held: Held | undefined,
  timeoutMs?: number,
) {
  const annotations = { [HELD_RESOURCES]: held ? JSON.stringify(held) : null };
  // A hold on its level gives up Reactor's fields when it ends, and until then it needs them.
  const isLastHold = !held && object.metadata.annotations?.[CLAIMED_AT] === undefined;
  const managedFields = isLastHold ? withoutReactor(object.metadata) : undefined;
  const metadata = { resourceVersion: object.metadata.resourceVersion, annotations, managedFields };
  return kube.patch<WorkloadObject>(targetPath(ref), { metadata }, { timeoutMs });
}

function leftToAutoscalers(filters: readonly AppliedFilter[] = []): string {
  const owners = {
    "hpa-resource-managed": "HorizontalPodAutoscaler",
    "vpa-resource-managed": "VerticalPodAutoscaler",
  };
  return Object.entries(owners)
    .flatMap(([name, owner]) => {
      const cells = filters.flatMap((filter) => (filter.name === name ? (filter.targets as Cell[]) : []));
      return cells.length > 0
        ? `${distinct(cells.map(describeCell)).sort().join(", ")} left to the ${owner}`
        : [];
    })
    .join("; ");
}

/** Brings the workload's record to this, and gives the workload as it then is. */
export async function writeRecord(
  context: ResizeContext,
  ref: TargetRef,
  object: WorkloadObject,
  held: Held | undefined,
  timeoutMs: number,
) {
  if (recordOn(object) === (held && JSON.stringify(held))) return object;
  const written = await patchRecord(context.kube, ref, object, held, timeoutMs);
  const { kind, namespace = "", name } = addressOf(ref);
  // Admission reads the cache, and the replacement for an evicted pod may come sooner than the watch.
  context.targets.remember(readTarget(kind, written));

  const message = leftToAutoscalers(held?.filterSummary);
  if (message && message !== leftToAutoscalers(heldOf(object.metadata.annotations ?? {})?.filterSummary)) {
    const regarding = { apiVersion: "apps/v1", kind, namespace, name, uid: object.metadata.uid };
    await context.recordEvent(regarding, { type: "Normal", reason: "ActionFilteredByAutoscaler", message });
  }
  return written;
}
