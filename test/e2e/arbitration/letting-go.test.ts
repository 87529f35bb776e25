import { beforeAll, describe, test } from "vitest";
import { deployment, scaleTo, startStack } from "../../support/index.ts";
import { outage, released, settled } from "../../support/outage.ts";

const FINALIZER = "reactor.robbeverhelst.com/release-claims";

let stack;
let kube;
beforeAll(async () => {
  stack = await startStack({ env: { REACTOR_RETRY_BASE: "40ms", REACTOR_RELEASE_RETRY_INTERVAL: "1s" } });
  kube = stack.kube;
});

describe.concurrent("nothing is stranded", () => {
  test("by deleting the Automation", async ({ expect }) => {
    await outage(stack, "deleted").shed(3, { onExit: [scaleTo("deleted", 2)] });
    expect((await kube.get("Automation/deleted")).metadata.finalizers).toEqual([FINALIZER]);
    await kube.delete("Automation/deleted");
    await expect.poll(() => kube.find("Automation/deleted")).toBeUndefined();
    expect(await kube.replicas("deleted")).toBe(2);
    expect(await kube.annotations("deleted")).toEqual({});
  });

  test("by editing the target out, which also drops the finalizer", async ({ expect }) => {
    await outage(stack, "edited").shed(3, { reversal: "None" });
    const restart = { type: "kubernetes.restart", target: { kind: "Deployment", name: "edited" } };
    await kube.patch("Automation/edited", { spec: { actions: [restart] } });
    expect(await released(kube, "edited")).toBe(3);
    await settled(kube, "edited", { matching: true, reason: "NoTargets" });
    expect((await kube.get("Automation/edited")).metadata.finalizers).toBeUndefined();
    await expect.poll(() => kube.events("edited", "TargetReleased")).toHaveLength(1);
  });

  test("by editing out a target that refuses its release, which status goes on showing", async ({
    expect,
  }) => {
    await kube.create(deployment("kept"));
    await outage(stack, "dropped").shed(3);
    const { allow } = await kube.refuseWrites("dropped");
    await kube.patch("Automation/dropped", { spec: { actions: [scaleTo("kept", 0)] } });
    await expect.poll(() => kube.condition("dropped", "Ready")).toMatchObject({ reason: "ActionFailed" });
    await allow();
    expect(await released(kube, "dropped")).toBe(3);
    expect(await settled(kube, "dropped", { matching: true, reason: "InEffect" })).toMatchObject({
      targetCount: 1,
    });
  });

  test.for(["suspend", "dryRun"])("by setting %s, which previews instead", async (flag, { expect }) => {
    const name = flag.toLowerCase();
    const [lab, peer] = [outage(stack, name), outage(stack, `${name}-peer`)];
    await lab.shed(3);
    await peer.automate({ actions: [scaleTo(name, 2)] });
    await peer.begin();
    await settled(kube, `${name}-peer`, { matching: true });

    await kube.patch(`Automation/${name}`, { spec: { [flag]: true } });
    const reason = flag === "suspend" ? "Suspended" : "DryRun";
    const { targets, conditions } = await settled(kube, name, { matching: true, reason });
    expect(await kube.replicas(name)).toBe(2);
    expect(conditions).toMatchObject([{ status: "True", reason }, { status: "False" }]);
    expect(targets[0].preview).toEqual({
      desired: 0,
      effective: 0,
      level: "0 replicas",
      wouldDefer: [peer.id],
      onExit: "3 replicas",
    });

    await lab.end();
    await settled(kube, name, { matching: false });
    await lab.begin();
    await settled(kube, name, { matching: true });
    expect(await kube.replicas(name)).toBe(2);
    await expect.poll(() => kube.events(name, "DryRun")).toHaveLength(flag === "dryRun" ? 2 : 0);

    await kube.patch(`Automation/${name}`, { spec: { [flag]: false } });
    await expect.poll(() => kube.replicas(name)).toBe(0);
  });

  test("by a release that is refused for longer than its budget", async ({ expect }) => {
    const lab = outage(stack, "refused");
    await lab.shed(3);
    const { allow } = await kube.refuseWrites("refused");
    await lab.end();
    await expect.poll(() => kube.events("refused", "RetryBudgetExhausted")).not.toEqual([]);
    expect((await kube.events("refused", "RetryBudgetExhausted"))[0].note).toContain("starts again every 1s");
    expect(await stack.metric("reactor_releases_pending")).toBeGreaterThan(0);
    await allow();
    expect(await released(kube, "refused")).toBe(3);
  });

  test("by a deletion that gives up after three attempts", async ({ expect }) => {
    await outage(stack, "stuck").shed(3);
    const { allow } = await kube.refuseWrites("stuck");
    await kube.delete("Automation/stuck");
    await expect.poll(() => kube.find("Automation/stuck")).toBeUndefined();
    expect(await kube.events("stuck", "ReleaseFailed")).toMatchObject([{ type: "Warning" }]);
    expect(await kube.replicas("stuck")).toBe(0);
    await allow();
    expect(await released(kube, "stuck")).toBe(3);
  });

  test("a target that is deleted and created again gets a baseline of its own", async ({ expect }) => {
    const lab = outage(stack, "reborn");
    await lab.shed(3);
    await kube.delete("Deployment/reborn");
    await settled(kube, "reborn", { matching: true, reason: "RetryBudgetExhausted" });
    expect((await kube.condition("reborn", "Ready")).message).toBe(`target ${lab.ref} not found`);
    await kube.create(deployment("reborn", 6));
    await settled(kube, "reborn", { matching: true, reason: "InEffect" });
    await lab.end();
    expect(await released(kube, "reborn")).toBe(6);
  });

  test("a target that no longer exists does not hold up a deletion", async ({ expect }) => {
    await outage(stack, "vanished").shed();
    await kube.delete("Deployment/vanished");
    await kube.delete("Automation/vanished");
    await expect.poll(() => kube.find("Automation/vanished")).toBeUndefined();
    expect(await kube.events("vanished", "ReleaseFailed")).toEqual([]);
  });
});

test("a finalizer stripped while Reactor is down strands nothing, even without Redis", async ({ expect }) => {
  await outage(stack, "orphan").shed(3);
  await stack.worker.kill();
  await kube.patch("Automation/orphan", { metadata: { finalizers: null } });
  await kube.delete("Automation/orphan");
  await stack.redis.restart({ empty: true });
  await stack.worker.restart();
  expect(await released(kube, "orphan")).toBe(3);
});

test("an install-wide dry run reports the fold, writes no target and holds no finalizer", async ({
  expect,
}) => {
  const held = outage(stack, "was-held");
  await held.shed(3);
  await stack.worker.restart({ env: { REACTOR_DRY_RUN: "TRUE" } });
  await held.end();
  await outage(stack, "rehearsed").shed(3);

  expect(await kube.status("rehearsed")).toMatchObject({ targets: [{ desired: 0, effective: 0 }] });
  expect(await kube.condition("rehearsed", "Applied")).toMatchObject({ status: "False", reason: "DryRun" });
  await expect.poll(() => kube.events("rehearsed", "DryRun")).toHaveLength(1);
  await settled(kube, "was-held", { matching: false, reason: "DryRun" });
  expect([await kube.replicas("rehearsed"), await kube.replicas("was-held")]).toEqual([3, 0]);
  expect((await kube.get("Automation/was-held")).metadata.finalizers).toBeUndefined();
  expect(await stack.metric("reactor_arbitrations_total", { outcome: "withheld" })).toBeGreaterThan(0);

  await stack.worker.restart({ env: { REACTOR_DRY_RUN: "false" } });
  await expect.poll(() => kube.replicas("rehearsed")).toBe(0);
  expect(await released(kube, "was-held")).toBe(3);
});
