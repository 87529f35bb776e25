import { describe, test } from "vitest";
import { startProxiedStack } from "../../support/api-proxy.ts";
import { request } from "../../support/edge-actions.ts";
import {
  connectRedis,
  cronJob,
  deployment,
  eventually,
  onCleanup,
  scaleTo,
  statefulSet,
} from "../../support/index.ts";
import { barrier, outage, released, settled } from "../../support/outage.ts";
import { startReceiver } from "../../support/receiver.ts";
import { resizeTo, sized, strategy } from "../../support/resize.ts";

const suspendAll = (more = {}) => ({
  type: "kubernetes.cronjob.suspend",
  target: { kind: "CronJob", selector: {} },
  ...more,
});

describe.concurrent("one kind that fails harms no other", () => {
  test.for([500, "hang"])("at the start, when its list answers %s", async (answer, { expect }) => {
    const stack = await startProxiedStack({ env: { REACTOR_RESYNC_INTERVAL: "500ms" } });
    const { kube } = stack;
    const jobs = outage(stack, "jobs");
    await kube.create(cronJob("nightly"));
    await jobs.automate({ actions: [suspendAll()] });
    await jobs.begin();
    await expect.poll(() => kube.annotations("CronJob/nightly")).toHaveProperty("claimed-by");
    await stack.worker.kill();

    const fault = stack.proxy.fail(/^GET .*\/cronjobs\?/, answer);
    await stack.worker.restart({ ready: false });
    await barrier(stack);
    await expect
      .poll(() => kube.condition("jobs", "Ready"))
      .toMatchObject({ message: expect.stringContaining("a selector cannot be resolved") });
    expect((await kube.get("CronJob/nightly")).spec.suspend).toBe(true);

    fault.end();
    await expect.poll(() => kube.condition("jobs", "Ready")).toMatchObject({ status: "True" });
    await jobs.end();
    await released(kube, "CronJob/nightly");
  });

  test.for([
    ["a guard", "globalconfigurations", { strategyRef: { name: "careful" } }],
    ["a selector", "statefulsets", {}],
  ])(
    "when %s needs it, and then that shed and its edge action wait for it",
    async ([_, plural, spec], { expect }) => {
      const nas = await startReceiver();
      onCleanup(nas.stop);
      const stack = await startProxiedStack({
        env: { REACTOR_RESIZE: "true", REACTOR_ACTION_ALLOWED_DESTINATIONS: nas.url },
      });
      const { kube } = stack;
      await stack.worker.kill();
      const fault = stack.proxy.fail(new RegExp(`^GET .*/${plural}\\?`), 500);
      await stack.worker.restart({ ready: false });
      const lab = outage(stack, "db");
      await kube.createAll(strategy("careful"), statefulSet("db", 3));
      await lab.automate({
        actions: [scaleTo({ kind: "StatefulSet", selector: {} }, 0), request(nas.url)],
        ...spec,
      });
      await lab.begin();
      await settled(kube, "db", { matching: true });
      await barrier(stack);
      expect([await kube.replicas("StatefulSet/db"), nas.requests.length]).toEqual([3, 0]);
      fault.end();
      await expect.poll(() => nas.requests).toHaveLength(1);
      expect(await kube.replicas("StatefulSet/db")).toBe(0);
    },
  );

  test("when every write to 200 of its objects hangs", async ({ expect }) => {
    const stack = await startProxiedStack();
    const { kube } = stack;
    const jobs = outage(stack, "jobs");
    await kube.createAll(...Array.from({ length: 200 }, (_, index) => cronJob(`job-${index}`)));
    // No write times out while this test runs, so none makes room.
    await jobs.automate({ actions: [suspendAll({ timeoutSeconds: 600 })] });
    await jobs.end();
    await expect.poll(async () => (await settled(kube, "jobs", { matching: false })).targetCount).toBe(200);

    const fault = stack.proxy.fail(/^PATCH .*\/cronjobs\//, "hang");
    await jobs.begin();
    await eventually(() => fault.hits() > 0);
    await barrier(stack);
    expect((await kube.list("CronJob")).filter(({ spec }) => spec.suspend)).toEqual([]);
    await stack.stop();
  });
});

describe.concurrent("nothing else stops for", () => {
  test("a record of a kind that a later release left in Redis", async ({ expect }) => {
    const stack = await startProxiedStack({ env: { REACTOR_RESYNC_INTERVAL: "500ms" } });
    const lab = outage(stack, "web");
    await lab.shed(3);
    await stack.worker.kill();
    const redis = connectRedis(stack.redis.url);
    const later = "Cluster.postgresql.cnpg.io/db/main";
    for (const key of ["reactor:v1:claims", "reactor:v1:outcomes"])
      await redis.hset(key, later, await redis.hget(key, lab.ref));
    // Only a resync can find this drift.
    await stack.kube.scale("web", 2);
    await stack.worker.restart();

    await expect.poll(() => stack.kube.replicas("web")).toBe(0);
    expect(stack.logs().filter(({ target }) => target === later)).toMatchObject([{ level: "warn" }]);
    expect((await stack.cli(["status"])).code).toBe(0);
    expect(await redis.hexists("reactor:v1:claims", later)).toBe(1);
  });

  test("durations too long for a timer or a date", async ({ expect }) => {
    const stack = await startProxiedStack({ env: { REACTOR_RESYNC_INTERVAL: "400h" } });
    const lab = outage(stack, "patient");
    await stack.kube.create(deployment("patient", 3));
    await lab.automate({ when: { ...lab.when, for: "99999999999999h" } });
    await lab.begin();
    await expect.poll(async () => (await stack.kube.status("patient")).pending?.matching).toBe(true);
    await barrier(stack);
    expect(stack.worker.output.join("\n")).not.toContain("TimeoutOverflowWarning");
  });
});

describe.concurrent("a failure explains itself", () => {
  test("when it comes before the decision, and counts as an attempt", async ({ expect }) => {
    const stack = await startProxiedStack({
      env: { REACTOR_RETRY_BASE: "200ms", REACTOR_RETRY_ATTEMPTS: "50" },
    });
    const { kube } = stack;
    const fault = stack.proxy.fail(/^GET .*\/automations\/gone/, 500);
    const annotations = {
      "reactor.robbeverhelst.com/baseline-replicas": "3",
      "reactor.robbeverhelst.com/claimed-by": `${stack.namespace}/gone`,
    };
    await kube.create(deployment("orphan", 0, { annotations }));
    await expect
      .poll(() => stack.logs().find(({ attempts }) => attempts === 2))
      .toMatchObject({ msg: "target failed" });
    expect((await stack.cli(["status"])).stdout).toMatch(/ReleaseFailed.*injected by the test/s);
    fault.end();
    expect(await released(kube, "orphan")).toBe(3);
  });

  test("when a resize meets conflicts without end", async ({ expect }) => {
    const stack = await startProxiedStack({ env: { REACTOR_RESIZE: "true" } });
    const lab = outage(stack, "web");
    stack.proxy.fail(/^PATCH .*\/automations\/web\?/, 409);
    await stack.kube.create(sized("web", 1));
    await lab.automate({ actions: [resizeTo("web", { requests: { cpu: "100m" } }, { timeoutSeconds: 1 })] });
    await lab.begin();
    await expect
      .poll(() => stack.logs().find(({ msg }) => msg === "resize failed"))
      .toMatchObject({ error: expect.stringContaining("keeps changing") });
    await stack.stop();
  });

  test("when any other job fails", async ({ expect }) => {
    const stack = await startProxiedStack();
    stack.proxy.fail(/^PATCH .*\/status/, 500);
    await outage(stack, "web").automate({ actions: [scaleTo("web", 0)] });
    await expect
      .poll(() => stack.logs().find(({ msg }) => msg === "a job failed"))
      .toMatchObject({ queue: "statuses", error: expect.stringContaining("injected by the test") });
  });
});
