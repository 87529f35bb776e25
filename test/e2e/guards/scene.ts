import { automation, eventually, when } from "../../support/index.ts";
import { startKubelet } from "../../support/kubelet.ts";
import { podsOf, readyPods } from "../../support/resize.ts";

export const PREFIX = "reactor.robbeverhelst.com/";

/** A namespace, a kubelet and a provider of one test's own, so that tests can share a stack and run at once. */
export async function scene(stack, objects, { namespace = undefined, kubelet: options = undefined } = {}) {
  const kube = await stack.cluster.namespace(namespace);
  const kubelet = await startKubelet(kube, options);
  await kube.createAll(...objects);
  for (const { kind, metadata, spec } of objects) {
    if (kind === "Deployment" || kind === "StatefulSet") await readyPods(kube, metadata.name, spec.replicas);
  }
  const entry = async (name, index = 0) => (await kube.status(name)).targets?.[index];
  return {
    kube,
    kubelet,
    entry,
    /** An Automation that matches between `on(name)` and `off(name)`. */
    automate: (name, actions, { strategy = undefined, ...spec } = {}) =>
      kube.create(
        automation(name, {
          when: when(kube.namespace, { [name]: "on" }),
          actions,
          ...(strategy && { strategyRef: { name: strategy } }),
          ...spec,
        }),
      ),
    on: (...names) => stack.report(kube.namespace, Object.fromEntries(names.map((name) => [name, "on"]))),
    off: (name) => stack.report(kube.namespace, { [name]: "off" }),
    annotate: (ref, name, value) =>
      kube.patch(ref, { metadata: { annotations: { [PREFIX + name]: value } } }),
    applied: async (name) => (await kube.condition(name, "Applied"))?.reason,
    checks: async (name) => (await entry(name))?.failedChecks?.map((check) => check.name),
    filters: async (name) => (await entry(name))?.appliedFilters?.map((filter) => filter.name),
    held: async (target = "web") => JSON.parse((await kube.annotations(target))["held-resources"] ?? "null"),
    sizes: async (app = "web") => (await podsOf(kube, app)).map(({ spec }) => spec.containers[0].resources),
    cpu: async (app = "web") =>
      (await podsOf(kube, app)).map(({ spec }) => spec.containers[0].resources.requests?.cpu),
    uids: async (app = "web") => (await podsOf(kube, app)).map(({ metadata }) => metadata.uid),
    labelled: async () => (await kube.list("Pod", { labelSelector: `${PREFIX}resized` })).length,
    /** Waits until the quota controller has counted this much. */
    quotaUsed: (key, amount) =>
      eventually(async () => (await kube.get("ResourceQuota/team")).status.used?.[key] === amount),
  };
}
