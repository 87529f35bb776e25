import { Queue } from "bullmq";
import { describe, test } from "vitest";
import {
  automation,
  connectRedis,
  deployment,
  eventually,
  scaleTo,
  startStack,
  when,
} from "../../support/index.ts";
import { outage, released, settled, watchReplicas } from "../../support/outage.ts";
import { watchState } from "../../support/watch-state.ts";

/** A stack whose worker is stopped, so that reports pile up. */
async function piling(prepare = async (_stack) => {}) {
  const stack = await startStack({ workers: 1 });
  await prepare(stack);
  await watchState(stack, "lab").settled();
  await stack.worker.kill("SIGTERM");
  const connection = connectRedis(stack.redis.url);
  const queue = new Queue("state-changes", { connection, prefix: "reactor:v1" });
  const waiting = () => queue.getJobCountByTypes("wait", "prioritized");
  const send = async (count, report) => {
    for (let index = 0; index < count; index++) await stack.report(...report(index));
  };
  return { ...stack, queue, connection, waiting, send };
}

const watching = (provider) =>
  automation(provider, { when: when(provider, { door: "open" }), actions: [scaleTo("web", 0)] });

describe.concurrent("a power cut is handled before the flood that came first", () => {
  test.for([
    ["changing values that an Automation names", (index) => ["noisy", { door: String(index) }]],
    ["new providers", (index) => [`site-${index}`, { door: "shut" }]],
    ["new keys of its own provider", (index) => ["lab", { [`sensor-${index}`]: "1" }]],
  ])("of %s", async ([_, report], { expect }) => {
    const stack = await piling(async (stack) => {
      await stack.kube.createAll(deployment("web", 3), watching("noisy"));
      await outage(stack, "web").automate();
      await outage(stack, "web").reportCalm();
    });
    await stack.send(300, report);
    const { id } = await outage(stack, "web").begin();
    await stack.worker.restart();
    await watchState(stack, "lab").settled();

    const { processedOn } = await stack.queue.getJob(id);
    const flood = (await stack.queue.getCompleted()).filter((job) => Number(job.id) < Number(id));
    expect(flood.filter((job) => job.processedOn >= processedOn).length).toBeGreaterThan(280);
    await expect.poll(() => stack.kube.replicas("web")).toBe(0);
  });
});

test.concurrent("behind a queue, unnamed values and repeats share a job, and the last report still wins", async ({
  expect,
}) => {
  const stack = await piling((stack) => outage(stack, "web").shed(3));
  await stack.send(100, (index) => ["lab", { temperature: String(index) }]);
  await stack.report("lab", { web: "ok", temperature: "stale" });
  await stack.send(100, (index) => ["lab", { temperature: String(100 + index) }]);
  await stack.send(100, () => ["lab", { web: "ok" }]);
  expect(await stack.waiting()).toBeLessThan(15);

  await stack.worker.restart();
  const { settled, state } = watchState(stack, "lab");
  await settled();
  expect(await state()).toMatchObject({ temperature: "199", web: "ok" });
  expect(await released(stack.kube, "web")).toBe(3);
});

test.concurrent("a release waits for an earlier report however long that takes, and a shed does not", async ({
  expect,
}) => {
  const stack = await piling(async (stack) => {
    await outage(stack, "web").shed(3, { actions: [scaleTo("web", 1)] });
    await stack.kube.create(watching("slow"));
    await outage(stack, "deeper").automate({ actions: [scaleTo("web", 0)] });
    await settled(stack.kube, "slow", { matching: undefined });
  });
  const history = await watchReplicas(stack.kube, "web");
  // This report is in the hands of a worker that is alive, and takes its time.
  const { id } = await stack.report("slow", { door: "open" });
  await stack.connection
    .multi()
    .lmove("reactor:v1:state-changes:wait", "reactor:v1:state-changes:active", "RIGHT", "LEFT")
    .set(`reactor:v1:state-changes:${id}:lock`, "another worker")
    .exec();
  await outage(stack, "web").end();
  const endedAt = Date.now();
  await stack.worker.restart();

  // The first release let go after ten seconds.
  await eventually(() => Date.now() > endedAt + 13_000);
  expect((await stack.kube.status("web")).matching).toBe(false);
  expect(await stack.kube.replicas("web")).toBe(1);
  await outage(stack, "deeper").begin();
  await expect.poll(() => stack.kube.replicas("web")).toBe(0);
  await outage(stack, "deeper").end();
  await stack.connection.del(`reactor:v1:state-changes:${id}:lock`);
  await settled(stack.kube, "slow", { matching: true });
  expect(await history()).toEqual([1, 0]);
});

test.concurrent("tables that junk has filled still take what an Automation names", async ({ expect }) => {
  const stack = await startStack();
  for (let index = 0; index < 101; index++)
    await stack.report(index < 100 ? `site-${index}` : "late", { door: "shut" });
  for (let batch = 0; batch < 10; batch++) {
    await stack.report(
      "site-0",
      Object.fromEntries(Array.from({ length: 1_000 }, (_, index) => [`k${batch}-${index}`, "1"])),
    );
  }
  await watchState(stack, "late").settled();
  expect(await watchState(stack, "late").state()).toEqual({});

  // A key is named only once a worker has seen the Automation, so each report waits for a status.
  const lab = outage(stack, "cache");
  await stack.kube.create(deployment("cache", 3));
  await lab.automate();
  await settled(stack.kube, "cache", { matching: undefined });
  await lab.begin();
  await settled(stack.kube, "cache", { matching: true });
  expect(await stack.kube.replicas("cache")).toBe(0);
  await lab.end();
  await settled(stack.kube, "cache", { matching: false });

  const spec = { when: when("site-0", { power: "out" }), actions: [scaleTo("web", 0)] };
  await stack.kube.createAll(deployment("web", 3), automation("full", spec));
  await settled(stack.kube, "full", { matching: undefined });
  await stack.report("site-0", { power: "out", junk: "1" });
  await expect.poll(() => stack.kube.replicas("web")).toBe(0);
  expect(await watchState(stack, "site-0").state()).not.toHaveProperty("junk");
});
