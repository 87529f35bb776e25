import { expect, onTestFinished, test } from "vitest";
import { kindNamed } from "../../../domain/holds/kinds/registry.ts";
import { Availability } from "../../../infra/kubernetes/availability.ts";
import { KubeClient } from "../../../infra/kubernetes/client.ts";
import { Targets } from "../../../infra/kubernetes/targets.ts";
import { createLog } from "../../../infra/log.ts";
import { deployment, sharedCluster } from "../../support/index.ts";

const DEPLOYMENTS = kindNamed("Deployment");
const REPLICA_SETS = { ...DEPLOYMENTS, name: "ReplicaSet.apps", plural: "replicasets" };

test("a kind is watched from when it is wanted until it no longer is, under a ref with its group", async () => {
  const cluster = await sharedCluster();
  const lab = await cluster.namespace();
  const annotations = { "reactor.robbeverhelst.com/claimed-by": "power/shed" };
  const set = await lab.create({ ...deployment("set", 2, { annotations }), kind: "ReplicaSet" });
  await lab.create(deployment("web", 3));
  const [setRef, webRef] = [`ReplicaSet.apps/${lab.namespace}/set`, `Deployment/${lab.namespace}/web`];

  const [kube, stopping] = [new KubeClient(cluster.kubeconfig), new AbortController()];
  onTestFinished(() => {
    stopping.abort();
    kube.close();
  });
  const [log, { signal }] = [createLog({ level: "silent", format: "json" }), stopping];
  const watching = { kube, availability: new Availability(kube, log, signal), log, signal, resyncMs: 15_000 };
  const targets = new Targets(watching, { watchNamespace: lab.namespace, selectorSkipNamespaces: [] });
  const known = () => [targets.covers(setRef), targets.get(setRef)?.level, [...targets.heldBy("power/shed")]];

  await targets.watchOnly([DEPLOYMENTS]);
  expect(known()).toEqual([false, undefined, []]);

  await targets.watchOnly([DEPLOYMENTS, REPLICA_SETS]);
  expect(known()).toEqual([true, 2, [setRef]]);

  const changed = new Set();
  targets.onChange((current, previous) => changed.add((current ?? previous).ref));
  await targets.watchOnly([DEPLOYMENTS]);
  await lab.patch(set, { spec: { replicas: 5 } });
  await lab.scale("web", 1);
  await expect.poll(() => targets.get(webRef)?.level).toBe(1);
  expect(known()).toEqual([false, undefined, []]);
  expect([...changed]).toEqual([webRef]);
});
