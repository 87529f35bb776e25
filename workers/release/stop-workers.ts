import type { LabelSelector } from "../../domain/automation/target-schema.ts";
import { TARGET_KINDS } from "../../domain/targets/kinds.ts";
import { selectorQuery } from "../../domain/targets/selectors.ts";
import { readTarget, type TargetObject } from "../../domain/targets/target.ts";
import type { KubeClient } from "../../infra/kubernetes/client.ts";
import { hasStatus } from "../../infra/kubernetes/errors.ts";
import { PODS, pathOf } from "../../infra/kubernetes/paths.ts";
import { sleep } from "../../infra/sleep.ts";

export interface Manager {
  namespace: string;
  name: string;
}

const WAIT_MS = 60_000;
const LOOK_AGAIN_MS = 250;

/** A worker that still runs would claim each target again as the sweep releases it. */
export async function stopWorkers(kube: KubeClient, { namespace, name }: Manager): Promise<string> {
  const path = pathOf(TARGET_KINDS.Deployment, namespace, name);
  if (!(await kube.find(path))) return "already gone";
  await kube.patch(`${path}/scale`, { spec: { replicas: 0 } });
  for (
    const deadline = performance.now() + WAIT_MS;
    performance.now() < deadline;
    await sleep(LOOK_AGAIN_MS)
  ) {
    const object = await kube.find<TargetObject>(path);
    if (!object || !(await hasPods(kube, object))) return "stopped";
  }
  throw new Error(`scaled to 0, but it still has pods after ${WAIT_MS / 1_000}s`);
}

/** A Deployment's own count leaves out a pod that is finishing its last jobs, so it is only the fallback. */
async function hasPods(kube: KubeClient, object: TargetObject): Promise<boolean> {
  const { namespace, rollout } = readTarget("Deployment", object);
  if (rollout?.pods) return true;
  const query = {
    labelSelector: selectorQuery(rollout?.podSelector as LabelSelector),
    fieldSelector: "status.phase=Running",
  };
  try {
    return (await kube.list(pathOf(PODS, namespace), { query })).length > 0;
  } catch (error) {
    if (hasStatus(error, 403)) return false;
    throw error;
  }
}
