import type { ReadableAutomation } from "../../domain/automation/automation.ts";
import type { PodObject, WorkloadObject } from "../../domain/resize/objects.ts";
import { type OwnerRef, parentOf } from "../../domain/resize/owners.ts";
import { RESIZED_LABEL } from "../../domain/resize/records.ts";
import { planRelease } from "../../domain/resize/release.ts";
import { TARGET_KINDS } from "../../domain/targets/kinds.ts";
import { intentsFor, type NamespaceLabels } from "../../domain/targets/selectors.ts";
import { readTarget } from "../../domain/targets/target.ts";
import type { KubeClient } from "../../infra/kubernetes/client.ts";
import { isConflict } from "../../infra/kubernetes/errors.ts";
import { PODS, pathOf, targetPath } from "../../infra/kubernetes/paths.ts";
import { LivePod, readOwner } from "../../infra/kubernetes/pods.ts";
import { messageOf } from "../../infra/log.ts";
import { patchRecord, recordOn } from "./record.ts";
import { restorePod } from "./restore.ts";

const TIMEOUT_MS = 30_000;

export interface ResizeSweep {
  kube: KubeClient;
  watchNamespace?: string;
  automations: readonly ReadableAutomation[];
  namespaceLabels: NamespaceLabels;
}

/** What the sweep did to one workload or pod, or why it could not. */
export interface Swept {
  ref: string;
  ok: boolean;
  text: string;
}

/** Removes every `held-resources`, restores every labelled pod and tries each eviction once. It needs no Redis. */
export async function sweepResizes({
  kube,
  watchNamespace,
  automations,
  namespaceLabels,
}: ResizeSweep): Promise<Swept[]> {
  const swept: Swept[] = [];
  const leftAsTheyAre = new Set<OwnerRef>();
  const attempt = (ref: string, work: () => Promise<unknown>) =>
    work().catch((error) => swept.push({ ref, ok: false, text: messageOf(error) }));

  async function sweepWorkloads(kind: "Deployment" | "StatefulSet") {
    for (const object of await kube.list<WorkloadObject>(pathOf(TARGET_KINDS[kind], watchNamespace))) {
      if (recordOn(object) === undefined) continue;
      const target = readTarget(kind, object);
      const { ref } = target;
      const naming = automations.filter(
        (each) => intentsFor(each, { ref, target, aspect: "resize" }, namespaceLabels).length > 0,
      );
      if (naming.length > 0 && naming.every(({ spec }) => spec.reversal === "None")) leftAsTheyAre.add(ref);
      await attempt(ref, async () => {
        await removeRecord(ref, object);
        swept.push({ ref, ok: true, text: "released from its resize" });
      });
    }
  }

  async function removeRecord(
    ref: string,
    object: WorkloadObject,
    deadline = performance.now() + TIMEOUT_MS,
  ): Promise<void> {
    await patchRecord(kube, ref, object, undefined).catch(async (error) => {
      if (!isConflict(error) || performance.now() > deadline) throw error;
      await removeRecord(ref, await kube.get<WorkloadObject>(targetPath(ref)), deadline);
    });
  }

  async function sweepPod(ref: string, object: PodObject) {
    const live = new LivePod(kube, object, TIMEOUT_MS);
    const stays = leftAsTheyAre.size > 0 && leftAsTheyAre.has(await readOwner(kube, parentOf(object)));
    const restore = await live.retrying(async () =>
      stays ? void (await live.record([])) : restorePod(live, planRelease, true),
    );
    const done = live.evicted ? "evicted, to start again at its own size" : "back at its own size";
    if (restore?.refusal) swept.push({ ref, ok: false, text: `still resized: ${restore.refusal.message}` });
    else swept.push({ ref, ok: true, text: stays ? "left as found" : done });
  }

  for (const kind of ["Deployment", "StatefulSet"] as const) await attempt(kind, () => sweepWorkloads(kind));
  await attempt("Pod", async () => {
    for (const pod of await kube.list<PodObject>(pathOf(PODS, watchNamespace), {
      query: { labelSelector: RESIZED_LABEL },
    })) {
      const ref = `Pod/${pod.metadata.namespace}/${pod.metadata.name}`;
      await attempt(ref, () => sweepPod(ref, pod));
    }
  });
  return swept;
}
