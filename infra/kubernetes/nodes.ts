import { hostname } from "node:os";
import pMap from "p-map";
import { kindNamed } from "../../domain/holds/kinds/registry.ts";
import { readTarget, type Target } from "../../domain/holds/kinds/target.ts";
import type { Surroundings } from "../../domain/power/checks.ts";
import { POWER_TAINT, type PowerHold, powerAnnotationsOf, powerHoldOn } from "../../domain/power/hold.ts";
import type { NodeObject, PlacedPod, PlacedWorkload } from "../../domain/power/objects.ts";
import { PROTECTED_LABEL } from "../../domain/resources/names.ts";
import { isEqual } from "../../domain/status/merge-patch.ts";
import type { CallOptions, KubeClient } from "./client.ts";
import { hasStatus, retryOnConflict, Superseded } from "./errors.ts";
import { evictPod } from "./evictions.ts";
import { PODS, pathOf, targetPath, UNFINISHED_PODS } from "./paths.ts";
import { findTarget } from "./target-reads.ts";

/** A Node as a target, and the whole object. */
export interface LiveNode {
  target: Target;
  object: NodeObject;
}

const EVICTIONS_AT_ONCE = 8;
const MAX_TRIES = 5;

/** Always from the API server: no cache may vouch for a shutdown. */
export async function readSurroundings(
  kube: KubeClient,
  nodeName: string,
  options?: CallOptions,
): Promise<Surroundings> {
  const podsWhere = (query: CallOptions["query"]) =>
    kube.list<PlacedPod>(pathOf(PODS), { ...options, query: { fieldSelector: UNFINISHED_PODS, ...query } });
  const labelled = { labelSelector: PROTECTED_LABEL };
  const [nodes, pods, dnsPods, protectedPods, ...workloads] = await Promise.all([
    kube.list<NodeObject>(pathOf(kindNamed("Node")), options),
    podsWhere({ fieldSelector: `${UNFINISHED_PODS},spec.nodeName=${nodeName}` }),
    podsWhere({ labelSelector: "k8s-app=kube-dns" }),
    podsWhere(labelled),
    ...["Deployment", "StatefulSet"].map((kind) =>
      kube.list<PlacedWorkload>(pathOf(kindNamed(kind)), { ...options, query: labelled }),
    ),
  ]);
  return { nodes, pods, dnsPods, protectedPods, protectedWorkloads: workloads.flat(), hostname: hostname() };
}

/** Brings a Node's annotations and taint to this hold, or to none, in one conditional write. */
export async function writePowerHold(
  kube: KubeClient,
  node: LiveNode,
  hold: PowerHold | undefined,
  { isTainted = hold !== undefined, ...options }: CallOptions & { isTainted?: boolean } = {},
): Promise<LiveNode> {
  const { ref, kind, resourceVersion, annotations: shown } = node.target;
  const annotations = powerAnnotationsOf(hold);
  const all = node.object.spec?.taints ?? [];
  const others = all.filter(({ key }) => key !== POWER_TAINT.key);
  const hasTaintAsWanted = all.some(({ key }) => key === POWER_TAINT.key) === isTainted;
  if (
    hasTaintAsWanted &&
    Object.entries(annotations).every(([name, value]) => (shown[name] ?? null) === value)
  )
    return node;

  const spec = hasTaintAsWanted ? undefined : { taints: isTainted ? [...others, POWER_TAINT] : others };
  const patch = { metadata: { resourceVersion, annotations }, spec };
  const object = await kube.patch<NodeObject>(targetPath(ref), patch, options);
  return { target: readTarget(kind, { metadata: object.metadata, spec: object.spec }), object };
}

/**
 * Writes what became of a request. A machine that is switched changes its Node's status, and deciding
 * again would forget the answer. So only a change to the hold itself is a conflict here.
 */
export function amendPowerHold(
  kube: KubeClient,
  node: LiveNode,
  hold: PowerHold | undefined,
  options?: CallOptions,
): Promise<LiveNode> {
  let isSuperseded = false;
  return retryOnConflict(
    async (isRetry) => {
      const fresh = isRetry ? await findTarget(kube, node.target.ref, options) : node;
      isSuperseded = !isEqual(powerHoldOn(fresh?.target), powerHoldOn(node.target));
      if (!fresh || isSuperseded) throw new Superseded("its hold keeps changing");
      return writePowerHold(
        kube,
        { target: fresh.target, object: fresh.object as NodeObject },
        hold,
        options,
      );
    },
    (tries) => !isSuperseded && tries < MAX_TRIES,
  );
}

/** A pod that a budget protects, or that cannot be evicted at all, is left to the drain's timeout. */
export async function evictAll(kube: KubeClient, pods: readonly PlacedPod[], options: () => CallOptions) {
  const evict = (pod: PlacedPod) =>
    evictPod(kube, pod, options()).catch((error) => {
      const lacksPermission = hasStatus(error, 403) && /cannot create resource/.test(error.message);
      if (lacksPermission || !hasStatus(error, 400, 403, 404, 409, 500)) throw error;
    });
  const running = pods.filter(({ metadata }) => !metadata.deletionTimestamp);
  await pMap(running, evict, { concurrency: EVICTIONS_AT_ONCE });
}
