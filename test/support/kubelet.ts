import { once } from "node:events";
import { get } from "node:https";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { onCleanup } from "./cleanup.ts";
import type { TestKube } from "./kube.ts";

/** What `startCluster({ controllers })` must run for workloads to have pods, quotas and disruption budgets. */
export const POD_CONTROLLERS = ["deployment", "replicaset", "statefulset", "disruption", "resourcequota"];

const ROOMY_NODE = { cpu: "1000", memory: "1Ti", pods: "1000" };
const RECONNECT_MS = 200;

const containerStatus = ({ name, image, resources }) => ({
  name,
  image,
  imageID: image,
  ready: true,
  restartCount: 0,
  resources,
});

function statusOf({ spec }, ready: boolean, since: string) {
  const running = (container) => ({
    ...containerStatus(container),
    state: { running: { startedAt: since } },
  });
  const finished = (container) => ({ ...containerStatus(container), state: { terminated: { exitCode: 0 } } });
  return {
    phase: "Running",
    conditions: [{ type: "Ready", status: ready ? "True" : "False", lastTransitionTime: since }],
    containerStatuses: spec.containers.map(running),
    initContainerStatuses: spec.initContainers?.map((init) =>
      (init.restartPolicy ? running : finished)(init),
    ),
  };
}

/**
 * Plays scheduler and kubelet for the pods of one namespace, through the API alone: it binds them,
 * reports them running at their spec's sizes, and finishes their deletion. No container runs.
 * A workload is known by its pods' `app` label. Pods report having been Ready for `readyForMs` already.
 */
export async function startKubelet(kube: TestKube, { allocatable = ROOMY_NODE, readyForMs = 60_000 } = {}) {
  const nodeName = `node-${kube.namespace}`;
  const pods = `/api/v1/namespaces/${kube.namespace}/pods`;
  const [unready, lingering, frozen] = [new Set(), new Set(), new Set()];
  const stopping = new AbortController();
  const { signal } = stopping;

  async function advance(pod) {
    const { name, uid, resourceVersion, labels, deletionTimestamp } = pod.metadata;
    if (frozen.has(labels?.app)) return;
    if (deletionTimestamp) {
      if (lingering.has(labels?.app)) return;
      return kube.request(
        "DELETE",
        `${pods}/${name}`,
        { gracePeriodSeconds: 0, preconditions: { uid } },
        { "transfer-encoding": "chunked" },
      );
    }
    if (!pod.spec.nodeName) {
      return kube.request("POST", `${pods}/${name}/binding`, {
        metadata: { name },
        target: { name: nodeName },
      });
    }
    const ready = !unready.has(labels?.app);
    const reported = pod.status.conditions?.find(({ type }) => type === "Ready");
    const isSteady = reported?.status === (ready ? "True" : "False");
    const since = isSteady ? reported.lastTransitionTime : new Date(Date.now() - readyForMs).toISOString();
    const status = statusOf(pod, ready, since);
    const sizes = ({ initContainerStatuses = [], containerStatuses = [] }) =>
      [...initContainerStatuses, ...containerStatuses].map(({ resources }) => resources);
    if (isSteady && isDeepStrictEqual(sizes(status), sizes(pod.status))) return;
    await kube.patch(`Pod/${name}`, { metadata: { resourceVersion }, status }, "status");
  }

  // A pod that has changed or gone meanwhile comes round again with its next event.
  const sync = (pod) =>
    advance(pod).catch((error) => {
      if (error.status === 400 || error.status === 422) throw error;
    });

  async function syncAll() {
    const { items, metadata } = await kube.request("GET", pods);
    await Promise.all(items.map(sync));
    return metadata.resourceVersion;
  }

  async function follow() {
    const { url, ca, token } = kube.access;
    const address = `${url}${pods}?watch=true&resourceVersion=${await syncAll()}`;
    const request = get(address, {
      ca,
      signal,
      headers: { authorization: `Bearer ${token}`, "user-agent": "sandbox" },
    });
    const [response] = await once(request, "response");
    request.on("error", (error) => response.destroy(error));
    for await (const line of createInterface({ input: response })) {
      const { type, object } = JSON.parse(line);
      if (type === "ADDED" || type === "MODIFIED") void sync(object);
    }
  }

  const hold = (apps: Set<unknown>) => async (app: string) => {
    apps.add(app);
    await syncAll();
    return async () => {
      apps.delete(app);
      await syncAll();
    };
  };

  await kube.create({
    apiVersion: "v1",
    kind: "Node",
    metadata: { name: nodeName },
    status: { allocatable },
  });
  onCleanup(() => stopping.abort());
  void (async () => {
    // The watch breaks whenever a test kills the API server.
    while (!signal.aborted) await follow().catch(() => sleep(RECONNECT_MS));
  })();

  return {
    nodeName,
    /** Keeps a workload's pods from being Ready, until the function that it returns is called. */
    keepUnready: hold(unready),
    /** Keeps a workload's deleted pods terminating, likewise. */
    keepTerminating: hold(lingering),
    /** Leaves a workload's pods alone, likewise, so that a test can write their status itself. */
    ignore: hold(frozen),
  };
}
