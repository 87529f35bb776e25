import { WHOLE_UNIT } from "../guards/quantity.ts";
import { valueAt } from "../holds/kinds/fields.ts";
import type { Target, TargetObject } from "../holds/kinds/target.ts";
import { readPodSpec } from "../resize/objects.ts";
import { totalOf } from "../resize/pod.ts";

export interface Requests {
  millicores: number;
  memoryBytes: number;
}

export const sumOf = (all: readonly (Requests | undefined)[]): Requests => ({
  millicores: all.reduce((sum, each) => sum + (each?.millicores ?? 0), 0),
  memoryBytes: all.reduce((sum, each) => sum + (each?.memoryBytes ?? 0), 0),
});

export function requestsOfPod(spec: unknown, pods = 1): Requests {
  const pod = readPodSpec(spec as Parameters<typeof readPodSpec>[0]);
  return {
    millicores: pods * Number(totalOf(pod, "requests", "cpu")),
    memoryBytes: pods * Number(totalOf(pod, "requests", "memory") / WHOLE_UNIT),
  };
}

/** What its pods would ask for: all of its count, one on each Node of a DaemonSet, or one run of a schedule. */
export function requestsOfTemplate({ kind, level }: Target, object: TargetObject): Requests {
  const spec =
    valueAt(object, "/spec/template/spec") ?? valueAt(object, "/spec/jobTemplate/spec/template/spec");
  const uncounted =
    valueAt(object, "/status/desiredNumberScheduled") ?? valueAt(object, "/spec/parallelism") ?? 1;
  try {
    return requestsOfPod(spec ?? undefined, kind.count ? level : Number(uncounted));
  } catch {
    // A custom resource's template is not checked by the API server, and need not be a pod's.
    return sumOf([]);
  }
}
