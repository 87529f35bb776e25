import { beforeAll, describe, expect, test } from "vitest";
import { CATALOGUE } from "../../../domain/holds/kinds/catalogue.ts";
import {
  cronJob,
  daemonSet,
  deployment,
  eventually,
  job,
  pause,
  scaleTo,
  startStack,
  statefulSet,
} from "../../support/index.ts";
import {
  applyAs,
  clusterWithKinds,
  ownedBy,
  resource,
  startStatefulOperator,
  stateOf,
} from "../../support/operators.ts";
import { barrier, outage, settled } from "../../support/outage.ts";

const env = { REACTOR_KINDS: "*", REACTOR_RESYNC_INTERVAL: "1s", REACTOR_RETRY_BASE: "100ms" };
const BASELINE = "reactor.robbeverhelst.com/baseline-fields";

let cluster;
let stack;
let kube;
beforeAll(async () => {
  cluster = await clusterWithKinds(env);
  stack = await startStack({ cluster, workers: 2, env });
  kube = stack.kube;
});

const spec = (fields) => ({ spec: fields });
const annotated = (annotations) => ({ metadata: { annotations } });
const source = { interval: "1h", sourceRef: { kind: "GitRepository", name: "home" } };

/** By kind: what a manifest states, what is held, and the fields that it needs besides. */
const KINDS = {
  ScaledObject: [
    annotated({ "autoscaling.keda.sh/paused-replicas": "2" }),
    annotated({ "autoscaling.keda.sh/paused-replicas": "0" }),
  ],
  Cluster: [annotated({ "cnpg.io/hibernation": "off" }), annotated({ "cnpg.io/hibernation": "on" })],
  Pooler: [spec({ instances: 2 }), spec({ instances: 0 })],
  Prometheus: [spec({ replicas: 2, shards: 3 }), spec({ replicas: 0 })],
  Alertmanager: [spec({ replicas: 3 }), spec({ replicas: 0 })],
  ThanosRuler: [spec({ replicas: 2 }), spec({ replicas: 0 })],
  VMSingle: [spec({ replicaCount: 1 }), spec({ replicaCount: 0 })],
  VMAgent: [spec({ replicaCount: 2 }), spec({ replicaCount: 0 })],
  VMAlert: [spec({ replicaCount: 2 }), spec({ replicaCount: 0 })],
  Rollout: [spec({ replicas: 4 }), spec({ replicas: 0 })],
  VirtualMachine: [spec({ runStrategy: "RerunOnFailure" }), spec({ runStrategy: "Halted" })],
  postgresql: [spec({ numberOfInstances: 2 }), spec({ numberOfInstances: 0 })],
  Dragonfly: [spec({ replicas: 2 }), spec({}), { snapshot: { cron: "@hourly" } }],
  RabbitmqCluster: [spec({ replicas: 3 }), spec({ replicas: 0 })],
  ScaledJob: [
    annotated({ "autoscaling.keda.sh/paused": "false" }),
    annotated({ "autoscaling.keda.sh/paused": "true" }),
  ],
  ScheduledBackup: [spec({ suspend: false }), spec({ suspend: true })],
  CronWorkflow: [spec({ suspend: false }), spec({ suspend: true })],
  ReplicationSource: [spec({ paused: false }), spec({ paused: true })],
  Schedule: [spec({ paused: false }), spec({ paused: true })],
  SnapshotSchedule: [spec({ disabled: false }), spec({ disabled: true })],
  AutoscalingRunnerSet: [spec({ minRunners: 0, maxRunners: 5 }), spec({ minRunners: 0, maxRunners: 0 })],
  Kustomization: [spec({ suspend: false }), spec({ suspend: true }), { ...source, prune: true }],
  HelmRelease: [
    spec({ suspend: false }),
    spec({ suspend: true }),
    { interval: "1h", chartRef: { kind: "OCIRepository", name: "app" } },
  ],
  Application: [
    annotated({ "argocd.argoproj.io/skip-reconcile": "false" }),
    annotated({ "argocd.argoproj.io/skip-reconcile": "true" }),
  ],
};
const OFF_NODES = spec({ template: spec({ nodeSelector: { "reactor.robbeverhelst.com/paused": "true" } }) });

/** Two of each kind: one that states its switch, and one that leaves it out. */
const OBJECTS = [
  ...Object.entries(KINDS).flatMap(([kind, [stated, held, needed = { size: "s" }]]) => [
    [
      resource(kind, "stated", { ...needed, ...stated.spec }, stated.metadata),
      kind === "Dragonfly" ? spec({ replicas: 0 }) : held,
    ],
    [resource(kind, "absent", needed), held],
  ]),
  [resource("VirtualMachine", "running", { running: true }), spec({ running: false })],
  [daemonSet("stated", { nodeSelector: { disk: "ssd" } }), OFF_NODES],
  [daemonSet("absent"), OFF_NODES],
  [job("stated", spec({ suspend: false })), spec({ suspend: true })],
  [deployment("stated", 3), spec({ replicas: 0 })],
  [statefulSet("stated", 2), spec({ replicas: 0 })],
  [cronJob("stated"), spec({ suspend: true })],
];
const refOf = ({ kind, metadata }) => `${kind}/${metadata.name}`;
const statesOf = async (client, objects) =>
  Object.fromEntries(
    await Promise.all(objects.map(async (object) => [refOf(object), await stateOf(client, object)])),
  );

describe.concurrent("every kind of the catalogue is paused, and is then as it was, its field owners included", () => {
  test("none is left out here", () => {
    expect(
      CATALOGUE.map(({ kind }) => kind).filter((kind) => OBJECTS.every(([object]) => object.kind !== kind)),
    ).toEqual([]);
  });

  test.for([
    ["when the outage ends", (lab) => lab.end(), []],
    // Only Redis has the owners of a built-in kind's field.
    [
      "by reactor release, with no worker and no Redis",
      async (_lab, own) => own.stop().then(() => own.cli(["release"], { env: { REACTOR_KINDS: "" } })),
      ["Deployment", "StatefulSet", "CronJob"],
    ],
  ])("%s", async ([_, release, unowned], { expect }) => {
    const own = await startStack({ cluster, env });
    const objects = OBJECTS.map(([object]) => object);
    await Promise.all(objects.map((object) => applyAs(own.kube, "owner", object)));
    const compared = objects.filter(({ kind }) => !unowned.includes(kind));
    const before = await statesOf(own.kube, compared);
    const lab = outage(own, "all");
    await lab.automate({ actions: objects.map((object) => pause(refOf(object))) });
    await lab.begin();
    await settled(own.kube, "all", { matching: true, reason: "InEffect" });
    for (const [object, held] of OBJECTS)
      expect(await own.kube.get(object), refOf(object)).toMatchObject(held);
    expect((await own.kube.get("VirtualMachine/running")).spec).toEqual({ running: false });
    expect(Object.keys(await own.kube.annotations("Pooler/absent"))).toEqual([
      "baseline-fields",
      "claimed-at",
      "claimed-by",
    ]);
    expect(JSON.parse((await own.kube.annotations("Pooler/absent"))["baseline-fields"])).toMatchObject({
      group: "postgresql.cnpg.io",
      kind: "Pooler",
      name: "absent",
      fields: { "/spec/instances": null },
    });

    await release(lab, own);
    await expect.poll(() => statesOf(own.kube, compared), { interval: 500 }).toEqual(before);
    expect(await own.kube.replicas("stated")).toBe(3);
  });
});

describe.concurrent("on one object", () => {
  test("pause and scale are arbitrated, and an absent count is absent again", async ({ expect }) => {
    const [power, wan] = [outage(stack, "rule-power"), outage(stack, "rule-wan")];
    await kube.create(resource("Alertmanager", "alerts"));
    await power.automate({ actions: [pause("Alertmanager/alerts")] });
    await wan.automate({ actions: [scaleTo({ kind: "Alertmanager", name: "alerts" }, 2)] });
    const specNow = async () => (await kube.get("Alertmanager/alerts")).spec;

    await wan.begin();
    await expect.poll(specNow).toEqual({ replicas: 2 });
    await power.begin();
    const { targets } = await settled(kube, "rule-wan", {
      matching: true,
      reason: "DeferredToOtherAutomation",
    });
    const ref = `Alertmanager.monitoring.coreos.com/${stack.namespace}/alerts`;
    expect(targets).toEqual([{ ref, desired: 2, effective: 0, level: "0 replicas", deferredBy: [power.id] }]);
    await power.end();
    await expect.poll(specNow).toEqual({ replicas: 2 });
    await wan.end();
    await expect.poll(specNow).toEqual({});
  });

  test("what its owner applies during the hold comes back, field by field, and a patch is drift", async ({
    expect,
  }) => {
    const lab = outage(stack, "runners");
    const runners = (fields) => applyAs(kube, "owner", resource("AutoscalingRunnerSet", "runners", fields));
    const specNow = async () => (await kube.get("AutoscalingRunnerSet/runners")).spec;
    await runners({ minRunners: 1, maxRunners: 5 });
    await lab.automate({ actions: [pause("AutoscalingRunnerSet/runners")] });
    await lab.begin();
    await settled(kube, "runners", { matching: true });

    await runners({ maxRunners: 9 });
    await expect.poll(specNow).toEqual({ minRunners: 0, maxRunners: 0 });
    await kube.patch("AutoscalingRunnerSet/runners", spec({ minRunners: 4 }));
    await expect.poll(specNow).toEqual({ minRunners: 0, maxRunners: 0 });
    await lab.end();
    await expect.poll(specNow).toEqual({ minRunners: 1, maxRunners: 9 });
  });

  test("a field that a client-side apply drops during the hold is absent afterwards", async ({ expect }) => {
    const lab = outage(stack, "dropped");
    const apply = (fields) =>
      kube.kubectl(["apply", "-f", "-"], {
        input: JSON.stringify(resource("Rollout", "dropped", { ...fields, paused: false })),
      });
    await apply({ replicas: 5 });
    await lab.automate({ actions: [pause("Rollout/dropped")] });
    await lab.begin();
    await settled(kube, "dropped", { matching: true });
    await apply({});
    await lab.end();
    await expect.poll(() => kube.annotations("Rollout/dropped")).toEqual({});
    expect((await kube.get("Rollout/dropped")).spec).toEqual({ paused: false });
  });

  test("annotations that a replace drops are put back from Redis", async ({ expect }) => {
    const lab = outage(stack, "replaced");
    await kube.create(resource("Schedule", "replaced", { ttl: "1h" }));
    await lab.automate({ actions: [pause("Schedule/replaced")] });
    await lab.begin();
    await settled(kube, "replaced", { matching: true });
    const held = await kube.get("Schedule/replaced");
    await kube.replace({ ...held, metadata: { ...held.metadata, annotations: {} } });
    await expect
      .poll(async () => (await kube.get("Schedule/replaced")).metadata.annotations)
      .toEqual(held.metadata.annotations);
    await lab.end();
    await expect.poll(async () => (await kube.get("Schedule/replaced")).spec).toEqual({ ttl: "1h" });
  });
});

test.concurrent('kind: "*" finds every kind but for keepers, GitOps objects, what has an owner and what serves the cluster', async ({
  expect,
}) => {
  const lab = outage(stack, "any");
  const labels = { tier: "any" };
  const found = await kube.createAll(
    cronJob("any", false, { labels }),
    daemonSet("any", {}, { labels }),
    deployment("any", 2, { labels }),
    resource("Cluster", "any", {}, { labels }),
  );
  const { metadata: finished } = await kube.create(job("any-finished", { labels }));
  const now = new Date().toISOString();
  const conditions = ["SuccessCriteriaMet", "Complete"].map((type) => ({ type, status: "True" }));
  await kube.patch(
    `Job/${finished.name}`,
    { status: { conditions, startTime: now, completionTime: now } },
    "status",
  );
  await kube.createAll(
    deployment("any-owned", 1, { labels, ownerReferences: ownedBy(found[3]) }),
    deployment("rook-ceph-osd-0", 1, { labels }),
    daemonSet("any-network", { hostNetwork: true }, { labels }),
    daemonSet("any-critical", { priorityClassName: "system-node-critical" }, { labels }),
    resource("ScaledObject", "any", {}, { labels }),
    resource("Application", "any", {}, { labels }),
    resource("Kustomization", "any", { ...source, prune: true }, { labels }),
  );
  await lab.automate({ actions: [pause({ kind: "*", selector: { matchLabels: labels } })] });
  await lab.begin();
  await expect
    .poll(async () =>
      (await kube.status("any")).targets?.map(({ ref, level }) => `${ref.split("/")[0]} ${level}`),
    )
    .toEqual([
      "Cluster.postgresql.cnpg.io paused",
      "CronJob suspended",
      "DaemonSet.apps paused",
      "Deployment 0 replicas",
    ]);
  await lab.end();
  for (const object of found) await expect.poll(() => kube.annotations(object)).toEqual({});
});

test.concurrent.for([
  [
    "a system-critical DaemonSet",
    "cni",
    [daemonSet("cni", { priorityClassName: "system-node-critical" })],
    "TargetProtected",
    "system-critical",
  ],
  [
    "a Prometheus that would lose its volumes",
    "volumes",
    [resource("Prometheus", "volumes", { persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } })],
    "TargetWouldLoseData",
    "whenScaled is Delete",
  ],
  [
    "a Dragonfly without a snapshot",
    "memory",
    [resource("Dragonfly", "memory", { replicas: 1 })],
    "TargetWouldLoseData",
    "spec.snapshot",
  ],
  [
    "a database whose StatefulSet would lose its volumes",
    "zalando",
    [
      resource("postgresql", "zalando", { numberOfInstances: 2 }),
      statefulSet("zalando", 2, spec({ persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } })),
    ],
    "TargetWouldLoseData",
    "it runs StatefulSet/",
  ],
  [
    "a ScaledObject that would take cluster DNS to 0",
    "dns",
    [
      resource("ScaledObject", "dns", { scaleTargetRef: { name: "dns" } }),
      deployment("dns", 2, { labels: { "k8s-app": "kube-dns" } }),
    ],
    "TargetProtected",
    "it runs Deployment/",
  ],
])("%s is declined", async ([_, name, objects, reason, cause], { expect }) => {
  const lab = outage(stack, name);
  const [{ metadata }] = await kube.createAll(...objects);
  await lab.automate({ actions: [pause(refOf(objects[0]))] });
  await lab.begin();
  await settled(kube, name, { matching: true, reason });
  expect((await kube.condition(name, "Applied")).message).toContain(cause);
  expect((await kube.get(objects[0])).metadata.resourceVersion).toBe(metadata.resourceVersion);
});

describe("under an operator", () => {
  let own;
  beforeAll(async () => {
    own = await startStack({ cluster, env });
  });

  test("the annotations that it copies to its child are no hold, and are removed after the release", async () => {
    const operator = startStatefulOperator(own.kube, "Prometheus", "replicas");
    const lab = outage(own, "copied");
    await own.kube.create(
      resource("Prometheus", "copied", { replicas: 2 }, { annotations: { team: "ops" } }),
    );
    await lab.automate({ actions: [pause("Prometheus/copied")] });
    await lab.begin();
    const child = () => own.kube.get("StatefulSet/copied");
    await expect
      .poll(child)
      .toMatchObject({ ...annotated({ [BASELINE]: expect.any(String) }), ...spec({ replicas: 0 }) });
    const { resourceVersion } = (await child()).metadata;
    await barrier(own);
    expect((await child()).metadata.resourceVersion).toBe(resourceVersion);
    expect((await own.cli(["status"])).stdout).not.toContain("StatefulSet");

    await lab.end();
    await expect
      .poll(async () => [(await child()).metadata.annotations, (await child()).spec.replicas])
      .toEqual([{ team: "ops" }, 2]);
    operator.stop();
  });

  test("plan and doctor name the owner to hold in place of its child", async () => {
    await outage(own, "child").automate({ actions: [pause("StatefulSet/copied")] });
    await settled(own.kube, "child", {});
    const owner = `Prometheus.monitoring.coreos.com/${own.namespace}/copied`;
    for (const args of [["plan", "lab:child=out"], ["doctor"]])
      expect((await own.cli(args)).stdout).toMatch(
        new RegExp(`StatefulSet/\\S+ is owned by ${owner}[^]*Hold ${owner} instead`),
      );
  });

  test("one that ignores an absent count is shown the default before the field goes", async () => {
    const operator = startStatefulOperator(own.kube, "VMSingle", "replicaCount");
    const lab = outage(own, "metrics");
    await own.kube.create(resource("VMSingle", "metrics"));
    await lab.automate({ actions: [pause("VMSingle/metrics")] });
    await lab.begin();
    await eventually(async () => (await own.kube.replicas("StatefulSet/metrics")) === 0);
    await lab.end();
    await expect.poll(() => own.kube.annotations("VMSingle/metrics")).toEqual({});
    await operator.again();
    expect([
      (await own.kube.get("VMSingle/metrics")).spec,
      await own.kube.replicas("StatefulSet/metrics"),
    ]).toEqual([{}, 1]);
    operator.stop();
  });

  test("a stage waits for the kind's own signs of stopped and ready, however slow they are", async () => {
    const lab = outage(own, "staged");
    const say = (status) => own.kube.patch("Cluster/db", { status }, "status");
    const hibernation = (status: string) => [{ type: "cnpg.io/hibernation", status }];
    await own.kube.createAll(resource("Cluster", "db", { instances: 2 }), cronJob("first"), cronJob("last"));
    await lab.automate({
      actions: [
        pause("CronJob/first"),
        pause("Cluster/db", { stage: 1 }),
        pause("CronJob/last", { stage: 2 }),
      ],
    });
    const isSuspended = async (name) => (await own.kube.get(`CronJob/${name}`)).spec.suspend;
    const waitsAt = async (holding: number, cronJob: string, suspended: boolean) => {
      await expect.poll(async () => (await own.kube.status("staged")).stage?.holding).toBe(holding);
      await barrier(own);
      expect(await isSuspended(cronJob)).toBe(suspended);
    };

    await lab.begin();
    await say({ conditions: hibernation("False"), readyInstances: 1 });
    await waitsAt(1, "last", false);
    await say({ conditions: hibernation("True"), readyInstances: null });
    await expect.poll(() => isSuspended("last")).toBe(true);

    await lab.end();
    await say({ conditions: [], readyInstances: 1 });
    await waitsAt(0, "first", true);
    await say({ readyInstances: 2 });
    await expect.poll(() => isSuspended("first")).toBe(false);
    expect(await own.kube.events("staged", "StageTimedOut")).toEqual([]);
  });

  test("an unreadable baseline-fields is reported, repaired only from Redis's copy, and never guessed at", async () => {
    const lab = outage(own, "garbled");
    const ref = "ReplicationSource/garbled";
    await own.kube.create(resource("ReplicationSource", "garbled", { paused: false }));
    await lab.automate({ actions: [pause(ref)] });
    await lab.begin();
    await settled(own.kube, "garbled", { matching: true });
    const baseline = (await own.kube.annotations(ref))["baseline-fields"];
    const write = (text: string) => own.kube.patch(ref, annotated({ [BASELINE]: text }));

    await write(baseline.slice(0, 30));
    await expect.poll(async () => (await own.kube.annotations(ref))["baseline-fields"]).toBe(baseline);
    await expect.poll(() => own.kube.events("garbled", "BaselineUnreadable")).toHaveLength(1);

    await own.worker.kill();
    await write("{}");
    await own.redis.restart({ empty: true });
    await own.worker.restart();
    await settled(own.kube, "garbled", { matching: true, reason: "BaselineUnreadable" });
    expect(await own.cli(["doctor"])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("baseline-fields cannot be read"),
    });
    await eventually(async () => {
      await lab.end();
      expect(await own.kube.condition("garbled", "Ready")).toMatchObject({
        reason: "ActionFailed",
        message: expect.stringContaining("cannot be read"),
      });
    });
    expect((await own.cli(["release", "--dry-run"])).stdout).toMatch(/garbled: skipped: .*cannot be read/);
    expect(await own.kube.get(ref)).toMatchObject({
      ...annotated({ [BASELINE]: "{}" }),
      ...spec({ paused: true }),
    });

    await write(baseline);
    await expect
      .poll(async () => [(await own.kube.get(ref)).spec, await own.kube.annotations(ref)])
      .toEqual([{ paused: false }, {}]);
  });
});
