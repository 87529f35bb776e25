import { beforeAll, describe, test } from "vitest";
import {
  automation,
  cronJob,
  deployment,
  scaleTo,
  startStack,
  statefulSet,
  when,
} from "../../support/index.ts";
import { barrier, outage, released, settled, watchReplicas } from "../../support/outage.ts";

let stack;
let kube;
beforeAll(async () => {
  stack = await startStack({ workers: 2 });
  kube = stack.kube;
});

describe.concurrent("a claim", () => {
  test("records the baseline, holds the level, and says so", async ({ expect }) => {
    const lab = outage(stack, "plain");
    await lab.shed(3);
    expect(await kube.replicas("plain")).toBe(0);
    expect(await kube.annotations("plain")).toEqual({
      "baseline-replicas": "3",
      "claimed-at": expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/),
      "claimed-by": lab.id,
    });
    expect(await kube.status("plain")).toMatchObject({
      observedState: { plain: "out" },
      lastTransition: { key: "plain", to: "out" },
      lastExecution: { status: "Success", onExit: false },
      targets: [{ ref: lab.ref, desired: 0, effective: 0, level: "0 replicas" }],
      conditions: [
        { type: "Ready", status: "True", reason: "Reconciled" },
        { type: "Applied", status: "True", reason: "InEffect" },
      ],
    });
    expect(await kube.kubectl(["get", "automation", "plain"])).toMatch(
      /NAME +PROVIDER +MATCHING +SUSPENDED +READY +AGE\nplain +lab +true +false +True/,
    );
    await expect
      .poll(() => kube.events("plain", "StateEntered"))
      .toMatchObject([{ note: 'the condition holds: plain went from nothing to "out"' }]);
  });

  test("is announced once, however often it is reported", async ({ expect }) => {
    const lab = outage(stack, "once");
    await lab.reportCalm();
    await kube.create(deployment("once", 3));
    await lab.automate();
    await settled(kube, "once", { matching: false });
    await lab.begin();
    await settled(kube, "once", { matching: true });
    await Promise.all([lab.begin(), lab.begin(), lab.begin()]);
    await lab.end();
    await expect.poll(() => kube.events("once", "TargetReleased")).toHaveLength(1);
    await barrier(stack);
    expect((await kube.events("once")).map(({ reason, note }) => `${reason}: ${note}`).sort()).toEqual([
      'StateEntered: the condition holds: once went from "ok" to "out"',
      'StateExited: the condition has ended: once went from "out" to "ok"',
      `TargetHeld: ${lab.ref} held at 0 replicas`,
      `TargetReleased: ${lab.ref} released to 3 replicas`,
    ]);
  });

  test.for(
    [
      ["Baseline", { reversal: "Baseline", onExit: [scaleTo("reversal-0", 7)] }, 3],
      ["Declared", { onExit: [scaleTo("reversal-1", 7)] }, 7],
      ["None", { reversal: "None" }, 0],
      ["an onExit that is about something else", { onExit: [scaleTo("plain", 3)] }, 3],
    ].map((row, at) => [...row, `reversal-${at}`]),
  )("ends by %s", async ([_, spec, expected, name], { expect }) => {
    const lab = outage(stack, name);
    await lab.shed(3, spec);
    await lab.end();
    expect(await released(kube, name)).toBe(expected);
  });

  test("that never began writes nothing, whatever onExit says", async ({ expect }) => {
    const lab = outage(stack, "never");
    const { metadata } = await kube.create(deployment("never", 2));
    await lab.automate({ onExit: [scaleTo("never", 9)] });
    await lab.end();
    expect((await settled(kube, "never", { matching: false })).targets).toEqual([
      { ref: lab.ref, desired: 9 },
    ]);
    expect((await kube.get("Deployment/never")).metadata.resourceVersion).toBe(metadata.resourceVersion);
  });

  test("puts back what was already down: zero replicas, and a suspended CronJob", async ({ expect }) => {
    const lab = outage(stack, "kinds");
    const suspend = (name) => ({ type: "kubernetes.cronjob.suspend", target: { kind: "CronJob", name } });
    await kube.createAll(
      statefulSet("db", 2),
      statefulSet("idle", 0),
      cronJob("nightly"),
      cronJob("paused", true),
    );
    const sets = ["db", "idle"].map((name) => scaleTo({ kind: "StatefulSet", name }, 1));
    await lab.automate({ actions: [...sets, suspend("nightly"), suspend("paused")] });
    await lab.begin();
    const { targets } = await settled(kube, "kinds", { matching: true });
    expect(targets.map(({ level }) => level)).toEqual(["suspended", "suspended", "1 replicas", "1 replicas"]);
    expect(await kube.annotations("CronJob/nightly")).toMatchObject({ "baseline-suspend": "false" });
    expect((await kube.get("CronJob/nightly")).spec.suspend).toBe(true);

    await lab.end();
    await settled(kube, "kinds", { matching: false });
    expect([await released(kube, "StatefulSet/db"), await released(kube, "StatefulSet/idle")]).toEqual([
      2, 0,
    ]);
    expect((await kube.list("CronJob")).map(({ spec }) => spec.suspend)).toEqual([false, true]);
    expect(await kube.annotations("CronJob/paused")).toEqual({});
  });
});

describe.concurrent("several claims", () => {
  test("the lowest wins, and the other says whom it defers to", async ({ expect }) => {
    const [mild, strict] = [outage(stack, "mild"), outage(stack, "strict")];
    await kube.create(deployment("shared", 5));
    await mild.automate({ actions: [scaleTo("shared", 2)] });
    await strict.automate({ actions: [scaleTo("shared", 1)] });
    await Promise.all([mild.begin(), strict.begin()]);
    const status = await settled(kube, "mild", { matching: true, reason: "DeferredToOtherAutomation" });
    expect(status.targets).toMatchObject([{ desired: 2, effective: 1, deferredBy: [strict.id] }]);
    expect(await kube.annotations("shared")).toMatchObject({ "baseline-replicas": "5" });
    await expect.poll(() => kube.events("mild", "DeferredToOtherAutomation")).toHaveLength(1);

    await strict.end();
    await expect.poll(() => kube.replicas("shared")).toBe(2);
    expect(await kube.annotations("shared")).toMatchObject({
      "baseline-replicas": "5",
      "claimed-by": mild.id,
    });
  });

  test("a report that ends one and starts another does not bounce the target", async ({ expect }) => {
    await kube.create(deployment("relay", 4));
    for (const leg of ["a", "b"]) {
      await kube.create(
        automation(`leg-${leg}`, { when: when("lab", { leg }), actions: [scaleTo("relay", 0)] }),
      );
      await settled(kube, `leg-${leg}`, {});
    }
    const history = await watchReplicas(kube, "relay");
    for (const leg of "ababab") {
      await stack.report("lab", { leg });
      await expect
        .poll(() => kube.annotations("relay"))
        .toMatchObject({ "claimed-by": `${stack.namespace}/leg-${leg}` });
    }
    expect(await history()).toEqual([4, 0]);
  });

  test("reversals that disagree are reported before any outage, and the lowest wins", async ({ expect }) => {
    const [a, b] = [outage(stack, "wish-a"), outage(stack, "wish-b")];
    await kube.create(deployment("torn", 5));
    await a.automate({ actions: [scaleTo("torn", 0)], onExit: [scaleTo("torn", 1)] });
    await b.automate({ actions: [scaleTo("torn", 0)], onExit: [scaleTo("torn", 3)] });
    await expect.poll(() => kube.events("wish-a", "ReversalDisagreement")).toHaveLength(1);
    expect((await kube.events("wish-a", "ReversalDisagreement"))[0].note).toContain(
      `${a.id} wants 1 replica, ${b.id} wants 3 replicas`,
    );
    expect((await kube.status("wish-a")).targets[0].reversalDisagreement).toEqual([
      { claimant: a.id, desired: 1, level: "1 replicas" },
      { claimant: b.id, desired: 3, level: "3 replicas" },
    ]);
    expect(await stack.metric("reactor_reversal_disagreements_total")).toBeGreaterThan(0);

    await b.begin();
    await expect.poll(() => kube.replicas("torn")).toBe(0);
    await b.end();
    expect(await released(kube, "torn")).toBe(1);
    expect(await kube.events("wish-a", "ReversalDisagreement")).toHaveLength(1);
  });

  test("a protected workload is never taken to zero, and its neighbour is", async ({ expect }) => {
    const lab = outage(stack, "greedy");
    await kube.createAll(
      deployment("ours", 1, { labels: { "reactor.robbeverhelst.com/protected": "true" } }),
      deployment("dns", 2, { labels: { "k8s-app": "kube-dns" } }),
    );
    await lab.shed(1, { actions: ["ours", "dns", "greedy"].map((name) => scaleTo(name, 0)) });
    expect(await kube.condition("greedy", "Applied")).toMatchObject({
      status: "False",
      reason: "TargetProtected",
    });
    expect(await Promise.all(["ours", "dns", "greedy"].map((name) => kube.replicas(name)))).toEqual([
      1, 2, 0,
    ]);
    expect(await kube.annotations("dns")).toEqual({});

    await kube.patch("Automation/greedy", {
      spec: { actions: [scaleTo("dns", 1)], onExit: [scaleTo("dns", 0)] },
    });
    await expect.poll(() => kube.replicas("dns")).toBe(1);
    await lab.end();
    expect(await released(kube, "dns")).toBe(2);
  });
});

test("metrics tell the story, and shared state reads the same on every worker", async ({ expect }) => {
  await kube.createAll(
    deployment("measured", 1),
    automation("measured", { when: when("nut", { ups: "on-battery" }), actions: [scaleTo("measured", 0)] }),
  );
  await stack.report("nut", { ups: "online" });
  await settled(kube, "measured", { matching: false });
  await stack.report("nut", { ups: "on-battery" });
  await settled(kube, "measured", { matching: true });

  const onBothWorkers = (name, labels) => stack.metric(`reactor_${name}`, labels).then((sum) => sum / 2);
  expect(await onBothWorkers("state_info", { key: "ups", value: "on-battery" })).toBe(1);
  expect(await onBothWorkers("state_info", { key: "ups", value: "online" })).toBe(0);
  expect(await onBothWorkers("releases_pending")).toBe(0);
  expect(await onBothWorkers("queue_jobs", { queue: "targets", state: "failed" })).toBe(0);
  expect(await onBothWorkers("last_observation_timestamp_seconds", { provider: "nut" })).toBeGreaterThan(1e9);
  await expect.poll(() => onBothWorkers("automation_matching", { name: "measured" })).toBe(1);
  expect(await stack.metric("reactor_state_transitions_total", { provider: "nut", key: "ups" })).toBe(1);
  expect(await stack.metric("reactor_reaction_latency_seconds_count", { provider: "nut" })).toBe(1);
  for (const outcome of ["claimed", "deferred", "released", "declined"]) {
    expect(await stack.metric("reactor_arbitrations_total", { outcome })).toBeGreaterThan(0);
  }
  expect(
    await stack.metric("reactor_actions_total", { kind: "desired_state", on_exit: "true" }),
  ).toBeGreaterThan(0);

  await kube.delete("Automation/measured");
  await expect.poll(() => stack.metric("reactor_automation_ready", { name: "measured" })).toBeUndefined();
});
