import { beforeAll, describe, expect, test } from "vitest";
import { startProxiedStack } from "../../support/api-proxy.ts";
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
  cluster = await clusterWithKinds(KINDS, ["ScaledObject", "Application"], {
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
        userAgent?.includes("reactor") &&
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
    await expect
      .poll(async () => [await kube.replicas("pinned"), await boundsOf("pinned")])
      .toEqual([1, [1, 1]]);
    const ref = `HorizontalPodAutoscaler.autoscaling/${stack.namespace}/pinned`;
    expect(await keepersOf("pinned")).toEqual([{ keeper: "hpa", ref, held: true }]);
    const { stdout } = await stack.cli(["status"]);
    expect(stdout).toContain(`keeper ${ref} is held back`);
    expect(stdout).not.toContain("pinned, pinned");
    expect(await (await stack.admin("/")).text()).toContain(`keeper ${ref} is held back`);
    // The target's baseline, then the keeper's, then its bounds. The count is last, if the HPA has left that to Reactor.
    const shed = writesTo("pinned");
    expect(shed.join(" ")).toMatch(/^deployments( horizontalpodautoscalers){2}( scale)*$/);

    await lab.end();
    await expect.poll(() => released(kube, "pinned")).toBe(3);
    await expect.poll(() => stateOf(kube, hpa("pinned"))).toEqual(before);
    expect(writesTo("pinned").slice(shed.length).join(" ")).toMatch(
      /^(horizontalpodautoscalers ){2}(scale )*deployments$/,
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
    await expect.poll(() => released(kube, "aside")).toBe(3);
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

  test.for([
    [
      "one of which is the held count",
      "echoed",
      "helm-controller",
      { minReplicas: 1, maxReplicas: 2 },
      [1, 2],
    ],
    [
      "of which the maximum is below the old minimum",
      "partial",
      "other",
      { minReplicas: undefined, maxReplicas: 2 },
      [2, 2],
    ],
  ])("so are bounds %s", async ([_, name, manager, bounds, expected], { expect }) => {
    const lab = outage(stack, name);
    await autoscaled(name, 3, 8);
    await lab.automate({ actions: [scaleTo(name, 1)] });
    await lab.begin();
    await settled(kube, name, { matching: true });
    await applyAs(kube, manager, autoscaler(name, 0, 0, { spec: bounds }));
    await lab.end();
    await expect
      .poll(async () => [await boundsOf(name), await kube.annotations(hpa(name))])
      .toEqual([expected, {}]);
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
    // The held count is within the bounds, or the HPA could scale up, and own the field, before Reactor does.
    const flux = startFlux(kube, [deployment("fluxed", 3), autoscaler("fluxed", 1, 8)]);
    await flux.again();
    const states = () => Promise.all([stateOf(kube, "Deployment/fluxed"), stateOf(kube, hpa("fluxed"))]);
    const before = await states();
    await lab.automate({ actions: [scaleTo("fluxed", 2)] });
    await lab.begin();
    await settled(kube, "fluxed", { matching: true, reason: "InEffect" });
    await flux.again();
    expect([await kube.replicas("fluxed"), await boundsOf("fluxed")]).toEqual([2, [2, 2]]);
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
    const before = await stateOf(kube, `Deployment/${name}`);
    await lab.automate();
    await lab.begin();
    await expect
      .poll(() => annotationsOf(`Deployment/${name}`))
      .toMatchObject({ [FLUX_MARK]: "disabled", "helm.toolkit.fluxcd.io/driftDetection": "disabled" });
    await lab.end();
    await expect.poll(() => stateOf(kube, `Deployment/${name}`)).toEqual(before);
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

  test("a DaemonSet that a rollout undo returns to its pause runs again", async ({ expect }) => {
    const own = await startStack({ cluster, env });
    const lab = outage(own, "undone");
    const revisions = async () =>
      (await own.kube.list("ControllerRevision")).map(({ revision }) => revision).sort();
    await own.kube.create(daemonSet("undone", { nodeSelector: { disk: "none" } }));
    await lab.automate({ actions: [pause("DaemonSet/undone")] });
    await expect.poll(revisions).toEqual([1]);
    await lab.begin();
    await expect.poll(revisions).toEqual([1, 2]);
    await lab.end();
    await expect.poll(revisions).toEqual([2, 3]);
    await settled(own.kube, "undone", { matching: false });

    await own.kube.kubectl(["rollout", "undo", "daemonset/undone"]);
    await expect
      .poll(async () => (await own.kube.get("DaemonSet/undone")).spec.template.spec.nodeSelector)
      .toEqual({ disk: "none" });
  });

  test("a keeper stays held while its target cannot be read, and goes though another of its kinds cannot", async ({
    expect,
  }) => {
    const own = await startProxiedStack({ cluster, env });
    const app = await startApplication(own.kube, own.kube, "app", [
      daemonSet("blind", { nodeSelector: { disk: "none" } }),
      job("idle", { spec: { suspend: true } }),
    ]);
    app.stop();
    const isSkipped = async () => (await annotationsOf(app.application, own.kube))[SKIP] === "true";
    const lab = outage(own, "blind");
    await lab.automate({ actions: [pause("DaemonSet/blind")] });
    await lab.begin();
    await expect.poll(isSkipped).toBe(true);

    const forbidden = own.proxy.fail(/\/daemonsets/, 403);
    await expect
      .poll(async () => (await own.kube.condition("blind", "Ready")).message)
      .toContain("may be held, and cannot be read");
    expect(await isSkipped()).toBe(true);
    forbidden.end();
    own.proxy.fail(/\/jobs/, 500);
    await lab.end();
    await expect.poll(isSkipped).toBe(false);
  });

  test("a ScaledObject is restored in a later stage than its target, and with its keeper turned off and Redis emptied", async ({
    expect,
  }) => {
    const own = await startStack({ cluster, env });
    const lab = outage(own, "both");
    await own.kube.createAll(
      deployment("both", 2),
      resource("ScaledObject", "both", { scaleTargetRef: { name: "both" } }),
    );
    await own.kube.patch(
      "ScaledObject/both",
      { status: { conditions: [{ type: "Paused", status: "True" }] } },
      "status",
    );
    await own.kube.patch("Deployment/both", { status: { observedGeneration: 99 } }, "status");
    const marks = async () =>
      Object.keys(await annotationsOf("ScaledObject/both", own.kube)).filter((key) => key.includes("keda"));
    await lab.automate({ actions: [pause("Deployment/both"), pause("ScaledObject/both", { stage: 1 })] });
    await lab.begin();
    await expect.poll(marks).toContain("autoscaling.keda.sh/paused-replicas");
    await lab.end();
    await expect.poll(marks).toEqual([]);

    await own.kube.patch("Automation/both", { spec: { actions: [pause("Deployment/both")] } });
    await lab.begin();
    await expect.poll(marks).toEqual(["autoscaling.keda.sh/paused"]);
    await own.worker.kill();
    await own.redis.restart({ empty: true });
    await own.worker.restart({ env: { REACTOR_KEEPERS: "" } });
    await expect.poll(() => annotationsOf("ScaledObject/both", own.kube)).toEqual({});
  });

  test("without the opt-in nothing is held back, and plan and doctor name each keeper and the value", async ({
    expect,
  }) => {
    const own = await startStack({ cluster, env: KINDS });
    const labels = { "kustomize.toolkit.fluxcd.io/name": "apps" };
    await own.kube.createAll(deployment("plain", 3, { labels }), autoscaler("plain", 1, 8));
    const lab = outage(own, "plain");
    await lab.automate({ actions: [scaleTo("plain", 1)], dryRun: true });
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
    await own.kube.patch("Automation/plain", { spec: { dryRun: false } });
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
  await eventually(async () => expect(await afterResyncs()).toEqual(await afterResyncs()));
});
