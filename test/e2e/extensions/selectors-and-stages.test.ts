import { readFileSync } from "node:fs";
import { beforeAll, describe, test } from "vitest";
import { parse } from "yaml";
import {
  connectRedis,
  deployment,
  ROOT,
  scaleTo,
  startCluster,
  startStack,
  statefulSet,
} from "../../support/index.ts";
import { POD_CONTROLLERS, startKubelet } from "../../support/kubelet.ts";
import { barrier, outage, released, settled } from "../../support/outage.ts";
import { startReceiver } from "../../support/receiver.ts";

let stack;
let kube;
let kubelet;
let ntfy;
beforeAll(async () => {
  const cluster = await startCluster({ controllers: POD_CONTROLLERS });
  ntfy = await startReceiver();
  stack = await startStack({ cluster, workers: 2, env: { REACTOR_ACTION_ALLOWED_DESTINATIONS: ntfy.url } });
  kube = stack.kube;
  kubelet = await startKubelet(kube);
});

const levels = (...names) => Promise.all(names.map((name) => kube.replicas(name)));
const ready = async (name) =>
  (await kube.get(name.includes("/") ? name : `Deployment/${name}`)).status.readyReplicas;

/** An app in stage 0 and its database in stage 1, both running. */
async function ladder(expect, name, spec = {}) {
  const [app, db] = [`${name}-app`, `${name}-db`];
  await kube.createAll(deployment(app), deployment(db));
  await expect.poll(() => Promise.all([app, db].map(ready))).toEqual([1, 1]);
  const lab = outage(stack, name);
  await lab.automate({ actions: [scaleTo(db, 0, { stage: 1 }), scaleTo(app, 0)], ...spec });
  return { lab, app, db };
}

/** The database has been started again and is not Ready, so the app is still down. */
async function halfRestored(expect, name, spec) {
  const { lab, app, db } = await ladder(expect, name, spec);
  await lab.begin();
  await settled(kube, name, { matching: true, reason: "InEffect" });
  // Until its controller has caught up, the Deployment still counts the old pod as Ready.
  await expect.poll(() => ready(db)).toBeUndefined();
  const letItStart = await kubelet.keepUnready(db);
  await lab.end();
  await settled(kube, name, { matching: false, reason: "WaitingForStage" });
  return { lab, app, db, letItStart };
}

describe.concurrent("selectors", () => {
  test("claim what appears, release what is relabelled, and respect the opt-outs", async ({ expect }) => {
    const lab = outage(stack, "picky");
    const labels = { shed: "picky" };
    await kube.createAll(
      deployment("picked", 2, { labels }),
      deployment("opted-out", 1, { labels, annotations: { "reactor.robbeverhelst.com/exclude": "true" } }),
      deployment("vital", 1, { labels: { ...labels, "reactor.robbeverhelst.com/protected": "true" } }),
    );
    await lab.automate({ actions: [scaleTo({ kind: "Deployment", selector: { matchLabels: labels } }, 0)] });
    await lab.begin();
    expect(await settled(kube, "picky", { matching: true, reason: "InEffect" })).toMatchObject({
      targetCount: 1,
    });
    expect(await levels("picked", "opted-out", "vital")).toEqual([0, 1, 1]);

    await kube.create(deployment("latecomer", 1, { labels }));
    await expect.poll(() => kube.annotations("latecomer")).toMatchObject({ "baseline-replicas": "1" });
    await kube.patch("Deployment/picked", { metadata: { labels: { shed: null } } });
    expect(await released(kube, "picked")).toBe(2);
    await kube.delete("Deployment/latecomer");
    await expect.poll(async () => (await kube.status("picky")).targets).toBeUndefined();
    expect(await kube.condition("picky", "Ready")).toMatchObject({ status: "True" });
  });

  test("follow a namespace's labels, and skip system namespaces", async ({ expect }) => {
    const lab = outage(stack, "wide");
    const [media, system] = await Promise.all(
      ["media", "kube-thing"].map((name) => stack.cluster.namespace(name, { shed: "true" })),
    );
    await Promise.all([media, system].map((each) => each.create(deployment("web", 1))));
    const target = { kind: "Deployment", selector: {}, namespaceSelector: { matchLabels: { shed: "true" } } };
    await lab.automate({ actions: [scaleTo(target, 0)] });
    await lab.begin();
    await expect.poll(() => media.replicas("web")).toBe(0);
    await kube.patch("Namespace/media", { metadata: { labels: { shed: "false" } } });
    expect(await released(media, "web")).toBe(1);
    expect((await system.get("Deployment/web")).metadata.generation).toBe(1);
  });
});

describe.concurrent("stages", () => {
  test("the next one waits until the pods of the last are gone", async ({ expect }) => {
    const { lab, app, db } = await ladder(expect, "slow-stop");
    const letItStop = await kubelet.keepTerminating(app);
    await lab.begin();
    await settled(kube, "slow-stop", { matching: true, reason: "WaitingForStage" });
    await barrier(stack);
    expect(await levels(app, db)).toEqual([0, 1]);
    await letItStop();
    await expect.poll(() => levels(app, db)).toEqual([0, 0]);
  });

  test("power that fails again during the restore turns the sequence round", async ({ expect }) => {
    const { lab, app, db } = await halfRestored(expect, "again");
    expect(await levels(app, db)).toEqual([0, 1]);
    await lab.begin();
    await settled(kube, "again", { matching: true, reason: "InEffect" });
    expect(await levels(app, db)).toEqual([0, 0]);
    await expect
      .poll(() => kube.events("again", "TargetReleased"))
      .toMatchObject([{ note: expect.stringContaining(db) }]);
  });

  test("one that never becomes Ready times out, and the rest come up", async ({ expect }) => {
    const { app, db } = await halfRestored(expect, "sick", { stageTimeoutSeconds: 4 });
    expect(await released(kube, app)).toBe(1);
    expect(await kube.events("sick", "StageTimedOut")).toContainEqual(
      expect.objectContaining({ type: "Warning", note: expect.stringContaining(`${db} is not Ready`) }),
    );
  });

  test("a database that another Automation hands over stays down until its stage", async ({ expect }) => {
    const { lab, app, db } = await ladder(expect, "heir");
    const first = outage(stack, "first");
    await first.automate({ actions: [scaleTo(db, 0)] });
    await first.begin();
    await settled(kube, "first", { matching: true });
    await kubelet.keepTerminating(app);
    await stack.report("lab", { first: "ok", heir: "out" });
    await settled(kube, "heir", { matching: true, reason: "WaitingForStage" });
    await expect
      .poll(() => kube.annotations(db))
      .toMatchObject({ "baseline-replicas": "1", "claimed-by": lab.id });
    expect(await kube.events("first", "TargetReleased")).toEqual([]);
  });

  test("a deletion does not wait", async ({ expect }) => {
    const { app } = await halfRestored(expect, "hurried");
    await kube.delete("Automation/hurried");
    expect(await released(kube, app)).toBe(1);
  });

  test("the shipped example shuts down in order, notifies, and starts again in reverse", async ({
    expect,
  }) => {
    const example = parse(readFileSync(`${ROOT}/docs/examples/ordered-shutdown.yaml`, "utf8"));
    Object.assign(example.spec.when, { for: "1s", clearFor: "1s" });
    const tiers = ["extras", "shop", "StatefulSet/database"];
    await kube.createAll(
      {
        apiVersion: "v1",
        kind: "Secret",
        metadata: { name: "ntfy" },
        stringData: { url: `${ntfy.url}/home` },
      },
      deployment("extras", 1, { labels: { tier: "optional" } }),
      deployment("shop", 2, { labels: { tier: "application" } }),
      statefulSet("database"),
      example,
    );
    await expect.poll(() => Promise.all(tiers.map(ready))).toEqual([1, 2, 1]);
    await stack.report("homeassistant", { "binary_sensor.generator": "off", "sensor.battery_charge": "35" });
    await stack.report("nut", { ups: "on-battery" });
    await settled(kube, "ordered-shutdown", { matching: true, reason: "InEffect" });
    await expect.poll(() => ntfy.requests).toHaveLength(1);

    await stack.report("nut", { ups: "online" });
    await expect.poll(async () => (await kube.status("ordered-shutdown")).pending?.waitingFor).toBeDefined();
    expect(await levels(...tiers)).toEqual([0, 0, 0]);
    await stack.report("homeassistant", { "sensor.battery_charge": "81" });
    await expect.poll(() => kube.events("ordered-shutdown", "TargetReleased")).toHaveLength(3);

    const story = (await kube.events("ordered-shutdown")).filter(({ reason }) =>
      /^(Target|Stage)/.test(reason),
    );
    expect(story.map(({ note }) => note.replace(/^\S+\//, ""))).toEqual([
      "extras held at 0 replicas",
      "shop held at 0 replicas",
      "database held at 0 replicas",
      "database released to 1 replica",
      "shop released to 2 replicas",
      "extras released to 1 replica",
    ]);
  });
});

test.for([
  [
    "a restart",
    "rebooted",
    () => Promise.all(stack.workers.map((worker) => worker.kill().then(() => worker.restart()))),
  ],
  ["an emptied Redis", "forgetful", () => connectRedis(stack.redis.url).flushall()],
])(
  "%s in the middle of a sequence keeps its order, and strands nothing",
  async ([_, name, disturb], { expect }) => {
    const { app, db, letItStart } = await halfRestored(expect, name);
    await disturb();
    await barrier(stack);
    expect(await levels(app, db)).toEqual([0, 1]);
    await letItStart();
    expect(await released(kube, app)).toBe(1);
  },
);
