import { beforeAll, describe, test } from "vitest";
import { parse } from "yaml";
import { yamlFromDocs } from "../../support/docs.ts";
import { request, settledResults } from "../../support/edge-actions.ts";
import {
  automation,
  connectRedis,
  deployment,
  eventually,
  onCleanup,
  scaleTo,
  startStack,
  when,
} from "../../support/index.ts";
import { barrier, outage, released, settled } from "../../support/outage.ts";
import { startReceiver } from "../../support/receiver.ts";
import { outputOf, post } from "../operator/support.ts";

let stack;
let kube;
let chat;
beforeAll(async () => {
  chat = await startReceiver();
  onCleanup(chat.stop);
  // No resync comes to the rescue of a signal or a timer.
  const env = {
    REACTOR_ACTION_ALLOWED_DESTINATIONS: chat.url,
    REACTOR_RETRY_BASE: "20ms",
    REACTOR_RESYNC_INTERVAL: "1h",
  };
  stack = await startStack({ env });
  kube = stack.kube;
});

const levels = (...names) => Promise.all(names.map((name) => kube.replicas(name)));
const send = (name, body, more = {}) => ({ ...request(`${chat.url}/${name}`, { body }), ...more });
const atGate = (name, reached) =>
  eventually(async () => {
    const { stage } = await kube.status(name);
    return stage?.reached === reached && stage.holding === undefined && stage;
  });

/** Two Deployments, of which the second waits for the key `<name>-charge` to fall below 50. */
async function gated(name, { gate = {}, actions = [], ...spec } = {}) {
  const [first, second] = [`${name}-0`, `${name}-1`];
  const lab = outage(stack, name);
  await kube.createAll(deployment(first, 2), deployment(second, 2));
  await lab.automate({
    stages: [{ stage: 1, when: { provider: "lab", match: [{ key: `${name}-charge`, below: 50 }] }, ...gate }],
    actions: [scaleTo(first, 0), scaleTo(second, 0, { stage: 1 }), ...actions],
    stageTimeoutSeconds: 1,
    ...spec,
  });
  const charge = (percent) => stack.report("lab", { [`${name}-charge`]: `${percent}` });
  await charge(90);
  return { lab, first, second, charge };
}

describe.concurrent("gates", () => {
  test("one that stays closed outlasts the stage's timeout, sends nothing of its stage, and blocks no release", async ({
    expect,
  }) => {
    const name = "closed";
    const { lab, first, second } = await gated(name, {
      actions: [send(name, "in"), send(name, "in 1", { stage: 1 })],
      onExit: [send(name, "out 1", { stage: 1 }), send(name, "out 0", { stage: 0 })],
    });
    const other = outage(stack, "closed-other");
    await other.automate({ actions: [scaleTo(second, 0)] });
    await Promise.all([lab.begin(), other.begin()]);
    expect(await atGate(name, 0)).toEqual({
      reached: 0,
      next: 1,
      waitingFor: "lab:closed-charge is below 50",
    });
    await settled(kube, "closed-other", { matching: true });
    await other.end();
    expect(await released(kube, second)).toBe(2);
    await settled(kube, name, { matching: true, reason: "InEffect" });

    await lab.end();
    expect(await released(kube, first)).toBe(2);
    await expect.poll(() => chat.bodiesAt(`/${name}`)).toEqual(["in", "out 0"]);
    expect(await kube.events(name, "EdgeActionSkipped")).toEqual([]);
  });

  test("after opens one on time", async ({ expect }) => {
    const { lab, first, second } = await gated("timed", { gate: { after: "1s" } });
    await lab.begin();
    await expect.poll(() => levels(first, second)).toEqual([0, 0]);
    expect(await atGate("timed", 1)).toEqual({ reached: 1 });
    await expect
      .poll(() => kube.events("timed", "GateOpened"))
      .toMatchObject([{ note: expect.stringContaining("stage 1 has started") }]);
  });

  test.for([
    ["Skip", []],
    ["Continue", ["shut down"]],
  ])(
    "with onTargetFailure: %s, a renamed workload leaves %j sent",
    async ([onTargetFailure, sent], { expect }) => {
      const name = onTargetFailure.toLowerCase();
      const actions = [scaleTo("renamed", 0), send(name, "shut down", { stage: 1 })];
      const { lab, charge } = await gated(name, { actions, onTargetFailure });
      await Promise.all([lab.begin(), charge(10)]);
      await expect.poll(() => settledResults(kube, name)).toMatchObject([{ stage: 1 }]);
      expect(chat.bodiesAt(`/${name}`)).toEqual(sent);
    },
  );

  test("plan lists an action that is still waiting for its stage", async ({ expect }) => {
    const { lab } = await gated("owing", { actions: [send("owing", "in")], stageTimeoutSeconds: 600 });
    await lab.begin();
    await settled(kube, "owing", { matching: true, reason: "WaitingForStage" });
    const { edgeActions } = await post(stack, "plan");
    expect(edgeActions.filter((each) => each.automation === lab.id)).toMatchObject([{ afterStage: 0 }]);
    await kube.delete("Automation/owing");
  });

  test("plan shows each stage with its gate, and each edge action at its moment", async ({ expect }) => {
    const name = "planned";
    const { lab, charge } = await gated(name, {
      actions: [send(name, "in"), send(name, "in 1", { stage: 1 })],
    });
    await lab.reportCalm();
    const closed = await outputOf(stack, ["plan", `lab:${name}=out`]);
    expect(closed).toMatch(
      / 1 +not start +lab:planned-charge is below 50\n +└ left out: Deployment\S+planned-1, http.request\n/,
    );
    expect(closed).toMatch(/http.request +once stage 0 is done/);
    expect(closed.match(/^http.request .*planned$/gm)).toHaveLength(1);

    const { spec } = await kube.get(`Automation/${name}`);
    const dry = automation("planned-dry", { ...spec, dryRun: true });
    const { automations } = await post(stack, "plan", { state: [`lab:${name}=out`], automations: [dry] });
    expect(automations.find(({ mode }) => mode === "dry run").stages).toMatchObject([
      { state: "starts" },
      { state: "not reached" },
    ]);

    await lab.begin();
    await atGate(name, 0);
    const open = await post(stack, "plan", { state: [`lab:${name}-charge=20`] });
    const own = (each) => each.id === lab.id || each.automation === lab.id || each.heldBy?.includes(lab.id);
    expect(open.automations.find(own).stages).toMatchObject([
      { state: "reached" },
      { state: "starts", afterSeconds: 0 },
    ]);
    expect(open.targets.filter(own)).toMatchObject([{ ref: `${lab.ref}-1`, change: "hold", stage: 1 }]);
    expect(open.edgeActions.filter(own)).toMatchObject([{ afterStage: 1 }]);
    await charge(20);
    await expect.poll(() => chat.bodiesAt(`/${name}`)).toEqual(["in", "in 1"]);
  });
});

describe.concurrent("exitOnRelease", () => {
  async function entered(name, spec) {
    const lab = outage(stack, name);
    await lab.automate({
      actions: [send(name, "pause")],
      onExit: [send(name, "resume {{ .Matching }}")],
      ...spec,
    });
    await lab.begin();
    await eventually(async () => (await settledResults(kube, name)) !== undefined);
    return lab;
  }
  const suspend = (name, suspend) => kube.patch(`Automation/${name}`, { spec: { suspend } });

  test("a deletion sends onExit before its finalizer goes", async ({ expect }) => {
    await entered("deleted", { exitOnRelease: true });
    await kube.delete("Automation/deleted");
    await expect.poll(() => kube.find("Automation/deleted")).toBeUndefined();
    expect(chat.bodiesAt("/deleted")).toEqual(["pause", "resume false"]);
  });

  test("a suspension sends it once, whatever follows, and to resume is to enter", async ({ expect }) => {
    const lab = await entered("paused", { exitOnRelease: true });
    for (const [suspended, count] of [
      [true, 2],
      [false, 3],
      [true, 4],
    ]) {
      await suspend("paused", suspended);
      await expect.poll(() => chat.bodiesAt("/paused")).toHaveLength(count);
    }
    await lab.end();
    await kube.delete("Automation/paused");
    await expect.poll(() => kube.find("Automation/paused")).toBeUndefined();
    expect(chat.bodiesAt("/paused")).toEqual(["pause", "resume false", "pause", "resume false"]);
  });

  test("without it, nothing is sent", async ({ expect }) => {
    await entered("plain");
    await suspend("plain", true);
    await settled(kube, "plain", { matching: true, reason: "Suspended" });
    await barrier(stack);
    expect(chat.bodiesAt("/plain")).toEqual(["pause"]);
  });
});

test("a number that drifts writes nothing, renews no budget and adds no job", async ({ expect }) => {
  const match = [{ key: "ups.charge", below: 60 }];
  await kube.create(
    automation("drifting", { when: { provider: "nut", match }, actions: [scaleTo("absent", 0)] }),
  );
  const upsc = async (charge) => {
    await stack.webhook("/webhooks/nut", `ups.status: OB\nbattery.charge: ${charge}`);
    await eventually(async () =>
      (await (await stack.admin("/api/status")).text()).includes(`"ups.charge":"${charge}"`),
    );
  };
  await upsc(55);
  await settled(kube, "drifting", { matching: true, reason: "RetryBudgetExhausted" });
  const redis = connectRedis(stack.redis.url);
  const jobsAbout = async (queue, name, sets = ["completed", "failed"]) => {
    const ids = await Promise.all(sets.map((set) => redis.zrange(`reactor:v1:${queue}:${set}`, 0, -1)));
    const names = await Promise.all(ids.flat().map((id) => redis.hget(`reactor:v1:${queue}:${id}`, "name")));
    return names.filter((each) => each?.split(":")[0].endsWith(name)).length;
  };
  const traces = async () => {
    await barrier(stack);
    const { metadata } = await kube.get("Automation/drifting");
    return [
      metadata.resourceVersion,
      await jobsAbout("targets", "/absent"),
      await jobsAbout("statuses", "/drifting"),
    ];
  };
  // The outage's start may have left a timer, which adds a job of its own.
  await expect.poll(() => jobsAbout("statuses", "/drifting", ["delayed"])).toBe(0);
  const before = await traces();
  for (const charge of [54, 53, 41]) await upsc(charge);
  expect(await traces()).toEqual(before);
  expect(Math.min(...before)).toBeGreaterThan(0);
  await upsc(61);
  await settled(kube, "drifting", { matching: false });
});

test("the first template of the manual reads a key that no condition names", async ({ expect }) => {
  const body = parse(yamlFromDocs("templates.md", "Battery")).message;
  await stack.report("unifi", { ups: "online", "ups.battery": "low" });
  await kube.create(
    automation("told", { when: when("unifi", { ups: "on-battery" }), actions: [send("told", body)] }),
  );
  await settled(kube, "told", { matching: false });
  await stack.report("unifi", { ups: "on-battery" });
  await expect
    .poll(() => chat.bodiesAt("/told"))
    .toEqual([`${kube.namespace}/told: ups went from online to on-battery. Battery: low`]);
});

test("a stage that status never heard of is known by its targets after Redis is emptied", async ({
  expect,
}) => {
  const { lab, first, second, charge } = await gated("unheard");
  await lab.begin();
  await atGate("unheard", 0);
  const { status } = await kube.get("Automation/unheard");
  await charge(10);
  await atGate("unheard", 1);

  await stack.worker.kill();
  await kube.patch("Automation/unheard", { status: { stage: status.stage } }, "status");
  await connectRedis(stack.redis.url).flushall();
  await stack.worker.restart();
  await atGate("unheard", 1);
  expect(await levels(first, second)).toEqual([0, 0]);
});
