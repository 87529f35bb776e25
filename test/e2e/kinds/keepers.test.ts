import { beforeAll, describe, expect, test } from "vitest";
import {
  autoscaler,
  connectRedis,
  daemonSet,
  deployment,
  eventually,
  job,
  pause,
  scaleTo,
  startStack,
} from "../../support/index.ts";
import { startKubelet } from "../../support/kubelet.ts";
import {
  applyAs,
  clusterWithKinds,
  ownedBy,
  resource,
  startApplication,
  startFlux,
  startKeda,
  stateOf,
} from "../../support/operators.ts";
import { barrier, outage, released, settled } from "../../support/outage.ts";

const KINDS = { REACTOR_KINDS: "daemonsets.apps,jobs.batch,scaledobjects.keda.sh" };
const env = {
  ...KINDS,
  REACTOR_KEEPERS: "hpa,keda,flux,argocd",
  REACTOR_DETECT_HPA: "true",
  REACTOR_RESYNC_INTERVAL: "1s",
  REACTOR_RETRY_BASE: "100ms",
};
const FLUX_MARK = "kustomize.toolkit.fluxcd.io/reconcile";
const SKIP = "argocd.argoproj.io/skip-reconcile";

let cluster;
let stack;
let kube;
beforeAll(async () => {
  cluster = await clusterWithKinds(KINDS, ["ScaledObject", "Application", "ApplicationSet"], {
    controllers: ["horizontalpodautoscaling", "daemonset", "job"],
    flags: ["--feature-gates=HPAScaleToZero=true"],
    audit: true,
  });
  stack = await startStack({ cluster, workers: 2, env });
  kube = stack.kube;
});

const hpa = (name: string) => `HorizontalPodAutoscaler/${name}`;
const boundsOf = async (name: string, client = kube) => {
  const { minReplicas, maxReplicas } = (await client.get(hpa(name))).spec;
  return [minReplicas, maxReplicas];
};
const annotationsOf = async (ref, client = kube) => (await client.get(ref)).metadata.annotations ?? {};
const keepersOf = async (name: string, client = kube) => (await client.status(name)).targets?.[0].keepers;

/** Reactor's successful writes to the objects of this name, in order. */
const writesTo = (name: string) =>
  cluster
    .auditLog()
    .filter(
      ({ verb, userAgent, objectRef, responseStatus }) =>
        verb === "patch" &&
        userAgent.includes("reactor") &&
        objectRef.name === name &&
        objectRef.resource !== "automations" &&
        responseStatus.code === 200,
    )
    .sort((a, b) => a.requestReceivedTimestamp.localeCompare(b.requestReceivedTimestamp))
    .map(({ objectRef }) => objectRef.subresource ?? objectRef.resource);

/** A Deployment that the real HPA controller has just pulled up into its bounds. */
async function autoscaled(name: string, min: number, max: number, client = kube) {
  await client.create(deployment(name, 1));
  await applyAs(client, "owner", autoscaler(name, min, max));
  await eventually(async () => (await client.replicas(name)) === min);
}

/** Once it has done so for another workload, the HPA controller has had its turn at this one too. */
let witnesses = 0;
const autoscalerHasRun = () => autoscaled(`witness-${++witnesses}`, 2, 3);

describe.concurrent("under the real HPA controller", () => {
  test("a count is held by pinning both bounds, which go back before it", async ({ expect }) => {
    const lab = outage(stack, "pinned");
    await autoscaled("pinned", 3, 8);
    const before = await stateOf(kube, hpa("pinned"));
    await lab.automate({ actions: [scaleTo("pinned", 1)] });
    await lab.begin();
    await settled(kube, "pinned", { matching: true, reason: "InEffect" });
    await autoscalerHasRun();
    expect([await kube.replicas("pinned"), await boundsOf("pinned")]).toEqual([1, [1, 1]]);
    const ref = `HorizontalPodAutoscaler.autoscaling/${stack.namespace}/pinned`;
    expect(await keepersOf("pinned")).toEqual([{ keeper: "hpa", ref, held: true }]);
    expect((await stack.cli(["status"])).stdout).toContain(`keeper ${ref} is held back`);
    // The target's baseline, then the keeper's, then its bounds. The count is last, if the HPA has left that to Reactor.
    const shed = writesTo("pinned");
    expect(shed.join(" ")).toMatch(/^deployments (horizontalpodautoscalers ?){2}(scale)?$/);

    await lab.end();
    expect(await released(kube, "pinned")).toBe(3);
    await expect.poll(() => stateOf(kube, hpa("pinned"))).toEqual(before);
    expect(writesTo("pinned").slice(shed.length).join(" ")).toMatch(
      /^(horizontalpodautoscalers ){2}(scale )?deployments$/,
    );
  });

  test("at 0 an ordinary HPA is not written, also when a higher claim was there first", async ({
    expect,
  }) => {
    const [power, wan] = [outage(stack, "aside"), outage(stack, "aside-wan")];
    await autoscaled("aside", 3, 8);
    await power.automate();
    await wan.automate({ actions: [scaleTo("aside", 2)] });
    await power.begin();
    await settled(kube, "aside", { matching: true, reason: "InEffect" });
    await autoscalerHasRun();
    expect([await kube.replicas("aside"), writesTo("aside")]).toEqual([0, ["deployments", "scale"]]);

    await wan.begin();
    await power.end();
    await expect
      .poll(async () => [await kube.replicas("aside"), await boundsOf("aside")])
      .toEqual([2, [2, 2]]);
    await power.begin();
    await expect
      .poll(async () => [
        await kube.replicas("aside"),
        await boundsOf("aside"),
        await kube.annotations(hpa("aside")),
      ])
      .toEqual([0, [3, 8], {}]);
    await Promise.all([power.end(), wan.end()]);
    expect(await released(kube, "aside")).toBe(3);
  });

  test("one that may scale from 0 gets a minimum of 1", async ({ expect }) => {
    const lab = outage(stack, "zero");
    const metrics = [
      { type: "External", external: { metric: { name: "queue" }, target: { type: "Value", value: "1" } } },
    ];
    await kube.createAll(deployment("zero", 2), autoscaler("zero", 0, 4, { spec: { metrics } }));
    await lab.automate();
    await lab.begin();
    await expect.poll(async () => [await kube.replicas("zero"), await boundsOf("zero")]).toEqual([0, [1, 4]]);
    await lab.end();
    await expect.poll(async () => [await kube.replicas("zero"), await boundsOf("zero")]).toEqual([2, [0, 4]]);
  });

  test("new bounds that the owner applies during the hold are what comes back", async ({ expect }) => {
    const lab = outage(stack, "rebound");
    await autoscaled("rebound", 3, 8);
    await lab.automate({ actions: [scaleTo("rebound", 2)] });
    await lab.begin();
    await settled(kube, "rebound", { matching: true });
    await applyAs(kube, "owner", autoscaler("rebound", 3, 20));
    await expect.poll(() => boundsOf("rebound")).toEqual([2, 2]);
    await lab.end();
    await expect.poll(() => boundsOf("rebound")).toEqual([3, 20]);
  });

  test("an HPA is released when its target is deleted, and held when it appears during a hold", async ({
    expect,
  }) => {
    const lab = outage(stack, "late");
    await lab.shed(3, { actions: [scaleTo("late", 1)] });
    await kube.create(autoscaler("late", 3, 8));
    await expect.poll(async () => [await kube.replicas("late"), await boundsOf("late")]).toEqual([1, [1, 1]]);
    await expect.poll(() => keepersOf("late")).toMatchObject([{ held: true }]);
    await kube.delete("Deployment/late");
    await expect
      .poll(async () => [await boundsOf("late"), await kube.annotations(hpa("late"))])
      .toEqual([[3, 8], {}]);
  });
});

describe.concurrent("under stand-ins", () => {
  test("KEDA's ScaledObject is frozen, and its HPA never touched", async ({ expect }) => {
    const lab = outage(stack, "queue");
    await kube.createAll(
      deployment("queue", 2),
      resource("ScaledObject", "queue", { scaleTargetRef: { name: "queue" } }),
    );
    const keda = startKeda(kube, (name) => autoscaler(name, 1, 5));
    await eventually(() => kube.get(hpa("keda-hpa-queue")));
    await lab.automate();
    await lab.begin();
    await settled(kube, "queue", { matching: true, reason: "InEffect" });
    await keda.again();
    expect(await kube.replicas("queue")).toBe(0);
    expect(await annotationsOf("ScaledObject/queue")).toMatchObject({ "autoscaling.keda.sh/paused": "true" });

    // Named itself, it goes a level lower, and returns to the keeper's.
    const named = outage(stack, "queue-named");
    await named.automate({ actions: [pause("ScaledObject/queue")] });
    await named.begin();
    await expect
      .poll(() => annotationsOf("ScaledObject/queue"))
      .toMatchObject({ "autoscaling.keda.sh/paused-replicas": "0" });
    await named.end();
    await expect
      .poll(async () =>
        Object.keys(await annotationsOf("ScaledObject/queue")).filter((key) => key.includes("keda")),
      )
      .toEqual(["autoscaling.keda.sh/paused"]);

    await lab.end();
    await expect.poll(() => annotationsOf("ScaledObject/queue")).toEqual({});
    expect([await released(kube, "queue"), writesTo("keda-hpa-queue")]).toEqual([2, []]);
    keda.stop();
  });

  test("Flux is kept off a target and off its HPA by a mark, in the write of each one's baseline", async ({
    expect,
  }) => {
    const lab = outage(stack, "fluxed");
    const flux = startFlux(kube, [deployment("fluxed", 3), autoscaler("fluxed", 3, 8)]);
    await flux.again();
    const states = () => Promise.all([stateOf(kube, "Deployment/fluxed"), stateOf(kube, hpa("fluxed"))]);
    const before = await states();
    await lab.automate({ actions: [scaleTo("fluxed", 1)] });
    await lab.begin();
    await settled(kube, "fluxed", { matching: true, reason: "InEffect" });
    await flux.again();
    expect([await kube.replicas("fluxed"), await boundsOf("fluxed")]).toEqual([1, [1, 1]]);
    expect(writesTo("fluxed").filter((each) => each === "deployments")).toHaveLength(1);
    expect(await keepersOf("fluxed")).toContainEqual({
      keeper: "flux",
      ref: "Kustomization.kustomize.toolkit.fluxcd.io/flux-system/apps",
      held: true,
    });

    // So that it is Reactor that hands the fields back, and not Flux that takes them.
    flux.stop();
    await lab.end();
    await expect.poll(states).toEqual(before);
  });

  test.for([
    ["there before stays", "marked", "disabled"],
    ["that said otherwise says so again", "unmarked", "enabled"],
  ])("a mark of Flux's %s", async ([_, name, value], { expect }) => {
    const lab = outage(stack, name);
    const labels = { "kustomize.toolkit.fluxcd.io/name": "apps", "helm.toolkit.fluxcd.io/name": name };
    await kube.create(deployment(name, 2, { labels, annotations: { [FLUX_MARK]: value } }));
    await lab.automate();
    await lab.begin();
    await expect
      .poll(() => annotationsOf(`Deployment/${name}`))
      .toMatchObject({ [FLUX_MARK]: "disabled", "helm.toolkit.fluxcd.io/driftDetection": "disabled" });
    await lab.end();
    await expect.poll(() => annotationsOf(`Deployment/${name}`)).toEqual({ [FLUX_MARK]: value });
    expect((await stateOf(kube, `Deployment/${name}`)).owners.map(({ manager }) => manager)).toEqual([
      "sandbox",
    ]);
  });
});

describe("Argo CD, in a namespace of its own", () => {
  let own;
  let home;
  beforeAll(async () => {
    // It watches every namespace, and so must not see the other tests' Automations.
    const argo = await clusterWithKinds({}, ["Application", "ApplicationSet"]);
    own = await startStack({
      cluster: { ...argo, shared: false },
      namespace: "apps",
      env: { ...env, REACTOR_KINDS: "", REACTOR_TRUSTED_NAMESPACES: "apps" },
    });
    home = await argo.namespace("argocd");
  });
  const isSkipped = async ({ application }) => (await annotationsOf(application, home))[SKIP] === "true";

  test("an Application, and the one that manages it, are held until the last target is released, through an emptied Redis", async () => {
    const [one, two] = [outage(own, "one"), outage(own, "two")];
    const app = await startApplication(own.kube, home, "media", [deployment("one", 2), deployment("two", 3)]);
    // It manages itself too, which must not keep it held.
    const root = await startApplication(
      home,
      home,
      "root",
      ["media", "root"].map((name) => resource("Application", name, { project: "default" })),
    );
    await Promise.all([one.automate(), two.automate(), one.begin(), two.begin()]);
    await Promise.all(
      ["one", "two"].map((name) => settled(own.kube, name, { matching: true, reason: "InEffect" })),
    );
    await app.again();
    expect([
      await own.kube.replicas("one"),
      await own.kube.replicas("two"),
      await isSkipped(app),
      await isSkipped(root),
    ]).toEqual([0, 0, true, true]);
    expect((await own.cli(["plan", "lab:one=ok"])).stdout).toContain(`keeper ${app.ref} is held back`);

    await own.redis.restart({ empty: true });
    await own.worker.restart();
    await eventually(async () => {
      await one.end();
      expect(await own.kube.annotations("one")).toEqual({});
    });
    await barrier(own);
    expect([await own.kube.replicas("two"), await isSkipped(app), await isSkipped(root)]).toEqual([
      0,
      true,
      true,
    ]);
    expect((await home.annotations(app.application))["claimed-by"]).toBe(two.id);

    await two.end();
    await expect
      .poll(async () => [await own.kube.replicas("two"), await isSkipped(app), await isSkipped(root)])
      .toEqual([3, false, false]);
    for (const each of [app, root]) each.stop();
  });

  test("a forged tracking id holds no Application", async () => {
    const app = await startApplication(own.kube, home, "victim", []);
    const annotations = { "argocd.argoproj.io/tracking-id": "victim:apps/Deployment:apps/forged" };
    const lab = outage(own, "forged");
    await own.kube.create(deployment("forged", 1, { annotations }));
    await lab.automate();
    await lab.begin();
    await settled(own.kube, "forged", { matching: true });
    expect(await keepersOf("forged", own.kube)).toMatchObject([
      { held: false, problem: expect.stringContaining("lists the target") },
    ]);
    expect(await isSkipped(app)).toBe(false);
    app.stop();
  });

  test("an untrusted namespace sheds its own, and holds no Application outside it", async () => {
    const tenant = await own.cluster.namespace("tenant");
    const app = await startApplication(tenant, home, "tenant", [deployment("web", 2)]);
    app.stop();
    const lab = outage({ ...own, kube: tenant }, "web");
    await lab.automate();
    await lab.begin();
    await settled(tenant, "web", { matching: true });
    expect(await keepersOf("web", tenant)).toMatchObject([
      { ref: app.ref, held: false, problem: expect.stringContaining("REACTOR_TRUSTED_NAMESPACES") },
    ]);
    expect([await tenant.replicas("web"), await isSkipped(app)]).toEqual([0, false]);
  });

  test("an Application that cannot be written does not stop the shed, is reported, and is held in the next outage", async () => {
    const app = await startApplication(own.kube, home, "refused", [deployment("refused", 2)]);
    app.stop();
    const policy = await home.refuseWrites("Application/refused");
    const lab = outage(own, "refused");
    await lab.automate();
    await lab.begin();
    await settled(own.kube, "refused", { matching: true, reason: "InEffect" });
    expect(await own.kube.replicas("refused")).toBe(0);
    await expect
      .poll(() => own.kube.events("refused", "KeeperNotHeld"))
      .toMatchObject([{ note: expect.stringContaining("refused by the test's policy") }]);
    await expect.poll(async () => (await own.cli(["status"])).stdout).toContain("gave up after 5 attempts");

    await lab.end();
    await released(own.kube, "refused");
    await policy.allow();
    await lab.begin();
    await expect
      .poll(() => keepersOf("refused", own.kube))
      .toEqual([{ keeper: "argocd", ref: app.ref, held: true }]);
  });

  test("an ApplicationSet that would wipe the hold is told what to preserve", async () => {
    const set = await home.create(
      resource("ApplicationSet", "fleet", { preservedFields: { annotations: [SKIP] } }),
    );
    (
      await startApplication(own.kube, home, "generated", [deployment("generated", 2)], {
        ownerReferences: ownedBy(set),
      })
    ).stop();
    await outage(own, "generated").automate();
    await settled(own.kube, "generated", {});
    const lacking = ["baseline-fields", "claimed-at", "claimed-by"].map(
      (name) => `reactor.robbeverhelst.com/${name}`,
    );
    const plan = async () => (await own.cli(["plan", "lab:generated=out"])).stdout;
    expect(await plan()).toContain(
      `argocd/fleet would wipe its hold; add ${lacking.join(", ")} to that object's spec.preservedFields.annotations`,
    );
    await home.patch(set, { spec: { preservedFields: { annotations: [SKIP, ...lacking] } } });
    expect(await plan()).not.toContain("would wipe");
  });
});

describe.concurrent("with a Reactor of its own", () => {
  test("DaemonSet and Job pods go under their real controllers, a stage at a time, and come back", async ({
    expect,
  }) => {
    const own = await startStack({ cluster, env });
    const kubelet = await startKubelet(own.kube);
    await own.kube.patch(`Node/${kubelet.nodeName}`, { spec: { taints: null } });
    await own.kube.createAll(daemonSet("agent"), job("import"));
    const pods = async () =>
      (await own.kube.list("Pod")).map(({ metadata }) => metadata.ownerReferences[0].kind).sort();
    await expect.poll(pods).toEqual(["DaemonSet", "Job"]);

    const finish = await kubelet.keepTerminating("agent");
    const lab = outage(own, "pods");
    await lab.automate({ actions: [pause("DaemonSet/agent"), pause("Job/import", { stage: 1 })] });
    await lab.begin();
    await eventually(async () =>
      (await own.kube.list("Pod")).some(({ metadata }) => metadata.deletionTimestamp),
    );
    await barrier(own);
    expect((await own.kube.get("Job/import")).spec.suspend).toBe(false);
    await finish();
    await expect.poll(pods).toEqual([]);

    await lab.end();
    await expect.poll(pods).toEqual(["DaemonSet", "Job"]);
    expect(await own.kube.events("pods", "StageTimedOut")).toEqual([]);
  });

  test.for([
    [
      "a worker that starts with no Redis and no Automation",
      async (own) => own.redis.restart({ empty: true }).then(() => own.worker.restart()),
    ],
    ["reactor release", (own) => own.cli(["release"])],
  ])("keepers and marks are found by their annotations, by %s", async ([_, recover], { expect }) => {
    const own = await startStack({ cluster, env });
    const lab = outage(own, "orphan");
    await autoscaled("orphan", 3, 8, own.kube);
    await own.kube.patch("Deployment/orphan", {
      metadata: { labels: { "kustomize.toolkit.fluxcd.io/name": "apps" } },
    });
    await lab.automate({ actions: [scaleTo("orphan", 1)] });
    await lab.begin();
    await settled(own.kube, "orphan", { matching: true });
    await own.worker.kill();
    await own.kube.patch("Automation/orphan", { metadata: { finalizers: null } });
    await own.kube.delete("Automation/orphan");

    await recover(own);
    const state = async () => [
      await own.kube.replicas("orphan"),
      await boundsOf("orphan", own.kube),
      await annotationsOf("Deployment/orphan", own.kube),
      await annotationsOf(hpa("orphan"), own.kube),
    ];
    await expect.poll(state).toEqual([3, [3, 8], {}, {}]);
  });

  test("without the opt-in nothing is held back, and plan and doctor name each keeper and the value", async ({
    expect,
  }) => {
    const own = await startStack({ cluster, env: KINDS });
    const labels = { "kustomize.toolkit.fluxcd.io/name": "apps" };
    await own.kube.createAll(deployment("plain", 3, { labels }), autoscaler("plain", 1, 8));
    const lab = outage(own, "plain");
    await lab.automate({ actions: [scaleTo("plain", 1)] });
    await settled(own.kube, "plain", {});
    for (const args of [["plan", "lab:plain=out"], ["doctor"]]) {
      const { stdout } = await own.cli(args);
      expect(stdout).toMatch(
        /HorizontalPodAutoscaler\S+ may undo a hold on Deployment\S+\s+Add hpa to REACTOR_KEEPERS \(keepers in the chart\)/,
      );
      expect(stdout).toMatch(
        /Kustomization\S+ may undo a hold on Deployment\S+\s+Add flux to REACTOR_KEEPERS/,
      );
    }
    await lab.begin();
    await settled(own.kube, "plain", { matching: true });
    expect([
      await boundsOf("plain", own.kube),
      (await annotationsOf("Deployment/plain", own.kube))[FLUX_MARK],
    ]).toEqual([[1, 8], undefined]);
  });
});

test("while keepers are held and nothing changes, nothing is written and no job is added", async () => {
  await barrier(stack);
  const redis = connectRedis(stack.redis.url);
  const lab = outage(stack, "quiet");
  await autoscaled("quiet", 3, 8);
  await lab.automate({ actions: [scaleTo("quiet", 1)] });
  await lab.begin();
  await settled(kube, "quiet", { matching: true });
  const resyncs = async () => Number(/cmdstat_hkeys:calls=(\d+)/.exec(await redis.info("commandstats"))[1]);
  const afterResyncs = async () => {
    const from = await resyncs();
    await eventually(async () => (await resyncs()) > from + 12);
    return [await redis.get("reactor:v1:targets:id"), writesTo("quiet").length];
  };
  expect(await afterResyncs()).toEqual(await afterResyncs());
});
