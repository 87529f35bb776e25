import { describe, test } from "vitest";
import { startProxiedStack } from "../../support/api-proxy.ts";
import { fakeClock, HOUR } from "../../support/fake-clock.ts";
import { automation, connectRedis, deployment, eventually, scaleTo, when } from "../../support/index.ts";
import { startNut } from "../../support/nut.ts";
import { barrier, outage, released, settled, watchReplicas } from "../../support/outage.ts";

// These go through the proxy, which has no certificate that a clock set back would find not yet valid.
async function steppingStack(options = {}) {
  const clock = fakeClock();
  // No resync comes to the rescue of a timer.
  const env = { REACTOR_RESYNC_INTERVAL: "1h", ...options.env };
  return { clock, ...(await startProxiedStack({ ...options, clock, env })) };
}

const pendingAt = async ({ kube }, name) => Date.parse((await kube.status(name)).pending?.at);
const heardOfStep = (stack) => eventually(() => stack.logs().some(({ msg }) => msg.includes("was stepped")));

describe.concurrent("while Reactor runs", () => {
  test("polls go on when the clock steps back", async ({ expect }) => {
    const nut = await startNut();
    const stack = await steppingStack({ env: { NUT_SERVERS: nut.server, NUT_POLL_INTERVAL: "500ms" } });
    const spec = { when: when("nut", { ups: "on-battery" }), actions: [scaleTo("web", 0)] };
    await stack.kube.createAll(deployment("web", 3), automation("shed", spec));
    await settled(stack.kube, "shed", { matching: false });
    stack.clock.step(-HOUR);
    await nut.set("rack", { "ups.status": "OB" });
    await expect.poll(() => stack.kube.replicas("web")).toBe(0);
  });

  test("a step back stretches no wait, backoff or override", async ({ expect }) => {
    const stack = await steppingStack({ env: { REACTOR_RETRY_BASE: "3s" } });
    const { kube } = stack;
    const [starting, ending, failing, drilled] = ["starting", "ending", "failing", "drilled"].map((name) =>
      outage(stack, name),
    );
    await Promise.all([ending.shed(3, { when: { ...ending.when, clearFor: "4s" } }), failing.shed(3)]);
    await kube.createAll(deployment("starting", 3), deployment("drilled", 3));
    await Promise.all([starting.automate({ when: { ...starting.when, for: "4s" } }), drilled.automate()]);
    await stack.cli(["state", "set", "lab:drilled=out", "--for", "4s"]);
    const refusal = stack.proxy.fail(/^PATCH .*deployments\/failing/, 500);
    await stack.report("lab", { starting: "out", ending: "ok", failing: "ok" });
    await eventually(async () => (await kube.status("failing")).lastExecution.status === "Failed");
    stack.clock.step(-HOUR);
    refusal.end();

    const levels = () =>
      Promise.all(["starting", "ending", "failing", "drilled"].map((name) => kube.replicas(name)));
    await expect.poll(levels).toEqual([0, 3, 3, 3]);
  });

  test("a step forward ends no wait or override early, and status follows the new time", async ({
    expect,
  }) => {
    const stack = await steppingStack();
    const { kube, clock } = stack;
    const [ending, drilled] = [outage(stack, "ending"), outage(stack, "drilled")];
    await ending.shed(3, { when: { ...ending.when, clearFor: "10m" } });
    await kube.create(deployment("drilled", 3));
    await drilled.automate();
    await stack.cli(["state", "set", "lab:drilled=out", "--for", "10m"]);
    await ending.end();
    const before = await eventually(async () => (await pendingAt(stack, "ending")) || false);
    await settled(kube, "drilled", { matching: true });

    clock.step(3 * HOUR);
    await expect
      .poll(async () => Math.round(((await pendingAt(stack, "ending")) - before) / 60_000))
      .toBe(180);
    await barrier(stack);
    expect([await kube.replicas("ending"), await kube.replicas("drilled")]).toEqual([0, 0]);
  });

  test("a claim after a step back is dated truly, and neither is taken for the other", async ({ expect }) => {
    const stack = await steppingStack();
    const { kube, clock } = stack;
    const lab = outage(stack, "web");
    await lab.shed(3);
    const { metadata } = await kube.get("Deployment/web");
    await lab.end();
    await released(kube, "web");
    await kube.scale("web", 5);
    clock.step(-3 * HOUR);
    await heardOfStep(stack);

    await lab.begin();
    await settled(kube, "web", { matching: true });
    const held = await kube.annotations("web");
    expect(Date.parse(held["claimed-at"])).toBeLessThan(clock.now() + 5_000);
    await kube.patch("Deployment/web", { metadata: { annotations: metadata.annotations } });
    await expect.poll(() => kube.annotations("web")).toEqual(held);
    await lab.end();
    expect(await released(kube, "web")).toBe(5);
  });

  test("workers whose clocks differ by hours wait alike, and agree on status", async ({ expect }) => {
    const stack = await startProxiedStack({ workers: 0, env: { REACTOR_RESYNC_INTERVAL: "500ms" } });
    const { kube } = stack;
    const [, ahead] = await Promise.all(
      [-2, 2].map((hours) => stack.start("worker", { env: fakeClock(hours * HOUR).env })),
    );
    const [long, short] = [outage(stack, "long"), outage(stack, "short")];
    await long.shed(3, { when: { ...long.when, clearFor: "10m" } });
    await short.shed(3, { when: { ...short.when, clearFor: "2s" } });
    await long.end();
    await eventually(async () => (await pendingAt(stack, "long")) > 0);
    const { metadata } = await kube.get("Automation/long");
    await barrier(stack);
    expect(Math.round(((await pendingAt(stack, "long")) - Date.now()) / 120_000)).toBe(5);

    await short.end();
    await eventually(async () => (await pendingAt(stack, "short")) > 0);
    await ahead.kill();
    expect(await released(kube, "short")).toBe(3);
    expect(await kube.replicas("long")).toBe(0);
    expect((await kube.get("Automation/long")).metadata.resourceVersion).toBe(metadata.resourceVersion);
  });
});

describe.concurrent("across a restart", () => {
  test("a dead worker's target is released though the clock has stepped back", async ({ expect }) => {
    const stack = await steppingStack();
    const lab = outage(stack, "web");
    await lab.shed(3);
    const write = stack.proxy.fail(/^PATCH .*\/scale/, "hang");
    await lab.end();
    await eventually(() => write.hits() > 0);
    await stack.worker.kill();
    write.end();
    stack.clock.step(-HOUR);
    await stack.worker.restart();
    expect(await released(stack.kube, "web")).toBe(3);
  });

  test("a retry whose worker died before it had listed the timer is not an hour late either", async ({
    expect,
  }) => {
    const stack = await steppingStack({ env: { REACTOR_RETRY_BASE: "4s" } });
    const redis = connectRedis(stack.redis.url);
    const lab = outage(stack, "web");
    await lab.shed(3);
    const refusal = stack.proxy.fail(/^PATCH .*\/scale/, 500);
    await lab.end();
    await eventually(async () => (await redis.del("reactor:v1:targets:timers")) === 1);
    stack.clock.step(-HOUR);
    refusal.end();
    expect(await released(stack.kube, "web")).toBe(3);
  });

  test.for([
    ["back", -5 * HOUR, "with", false],
    ["back", -5 * HOUR, "without", true],
    ["forward", 5 * HOUR, "with", false],
    ["forward", 5 * HOUR, "without", true],
  ])(
    "a boot with the clock set %s (%i s), %s Redis's data, holds, waits and restores",
    async ([, seconds, , empty], { expect }) => {
      const stack = await steppingStack({ workers: 1 });
      const { kube } = stack;
      const [held, over, waiting, drilled] = ["held", "over", "waiting", "drilled"].map((name) =>
        outage(stack, name),
      );
      await Promise.all([
        held.shed(3),
        over.shed(3),
        waiting.shed(3, { when: { ...waiting.when, clearFor: "6s" } }),
      ]);
      await kube.create(deployment("drilled", 3));
      await drilled.automate();
      await stack.cli(["state", "set", "lab:drilled=out", "--for", "6s"]);
      await waiting.end();
      await eventually(
        async () =>
          (await pendingAt(stack, "waiting")) > 0 && (await kube.status("drilled")).drill !== undefined,
      );
      await Promise.all([stack.ingest.kill(), stack.worker.kill(), stack.redis.kill()]);

      stack.clock.step(seconds);
      await stack.redis.restart({ empty });
      await stack.ingest.restart();
      // The one report that will ever say so is accepted before any worker is up.
      await eventually(over.end);
      await stack.worker.restart();
      expect(await Promise.all(["over", "waiting", "drilled"].map((name) => released(kube, name)))).toEqual([
        3, 3, 3,
      ]);
      expect(await kube.replicas("held")).toBe(0);
      await held.end();
      expect(await released(kube, "held")).toBe(3);
    },
  );

  test("a report from before a wait's deadline cancels it, however late the worker is", async ({
    expect,
  }) => {
    const stack = await startProxiedStack({ workers: 1 });
    const { kube } = stack;
    const lab = outage(stack, "web");
    await lab.shed(3, { when: { ...lab.when, for: "1s", clearFor: "5s" } });
    const history = await watchReplicas(kube, "web");
    await lab.end();
    const deadline = await eventually(async () => (await pendingAt(stack, "web")) || false);
    await stack.worker.kill();
    await lab.end();
    await lab.begin();
    await eventually(() => Date.now() > deadline);
    await stack.worker.restart();
    await barrier(stack);
    expect((await settled(kube, "web", { matching: true })).transition).toBe(1);
    expect(await history()).toEqual([0]);
  });
});
