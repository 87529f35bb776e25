import { ACTION_TYPES } from "../automation/action-types.ts";
import { kindNameIn } from "../holds/kinds/ref.ts";
import type { KubeObject } from "../resources/object.ts";

/**
 * `Kind/namespace/name` of what is at the top of a pod's controller references: its workload, or else
 * the ReplicaSet or the pod that a workload has left behind. Resizing has one job for each.
 */
export type OwnerRef = string;

export function controllerOf({ metadata }: KubeObject, namespace = metadata.namespace): OwnerRef | undefined {
  const owner = metadata.ownerReferences?.find(({ controller }) => controller);
  // Other groups have kinds of the same names.
  const kind = owner?.apiVersion.startsWith("apps/")
    ? owner.kind
    : `${owner?.kind}.${owner?.apiVersion.split("/")[0]}`;
  return owner && `${kind}/${namespace}/${owner.name}`;
}

export const parentOf = (pod: KubeObject, namespace = pod.metadata.namespace): OwnerRef =>
  controllerOf(pod, namespace) ?? `Pod/${namespace}/${pod.metadata.name}`;

/** Whether it is of a kind that `kubernetes.resize` can name. */
export const isWorkload = (ref: OwnerRef): boolean =>
  ACTION_TYPES["kubernetes.resize"].kinds?.includes(kindNameIn(ref)) ?? false;
