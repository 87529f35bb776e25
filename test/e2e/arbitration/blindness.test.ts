import { beforeAll, expect, test } from "vitest";
import { automation, connectRedis, deployment, scaleTo, startStack, when } from "../../support/index.ts";
import { ANNOTATION_PREFIX } from "../../support/kube.ts";
import { barrier, outage, released, settled, watchReplicas } from "../../support/outage.ts";

let stack;
let kube;
beforeAll(async () => {
  stack = await startStack({ env: { REACTOR_RESYNC_INTERVAL: "500ms", SLOW_ONE_MAX_OBSERVATION_AGE: "1s" } });
  kube = stack.kube;
});

const readyReason = async (name) => (await kube.condition(name, "Ready"))?.reason;

test("a missing key holds, but a key that mismatches ends the condition whatever else is missing", async () => {
  await kube.createAll(
    deployment("two-keys", 2),
    automation("two-keys", { when: when("pair", { a: "1", b: "1" }), actions: [scaleTo("two-keys", 0)] }),
  );
  await expect.poll(() => readyReason("two-keys")).toBe("ProviderStateUnavailable");
  expect(await kube.status("two-keys")).not.toHaveProperty("matching");
  await stack.report("pair", { a: "1", b: "1" });
  await settled(kube, "two-keys", { matching: true });

  await stack.report("pair", { b: null });
  await expect.poll(() => kube.events("two-keys", "StateKeyUnavailable")).toHaveLength(1);
  expect((await kube.status("two-keys")).observedState).toEqual({ a: "1" });
  await kube.scale("two-keys", 1);
  await expect.poll(() => kube.replicas("two-keys")).toBe(0);

  await stack.report("pair", { a: "2" });
  expect(await released(kube, "two-keys")).toBe(2);
});

test("a reading past its maximum age changes Ready and nothing else", async () => {
  await kube.createAll(
    deployment("aged", 2),
    automation("aged", { when: when("slow-one", { power: "out" }), actions: [scaleTo("aged", 0)] }),
  );
  await stack.report("slow-one", { power: "out" });
  await expect.poll(() => kube.events("aged", "ObservationStale")).toHaveLength(1);
  expect(await kube.replicas("aged")).toBe(0);
  expect(await stack.metric("reactor_stale_decisions_total", { provider: "slow-one" })).toBeGreaterThan(0);
});

test("an emptied Redis keeps a claim until a report ends it", async () => {
  const lab = outage(stack, "flushed");
  await lab.shed(3);
  const history = await watchReplicas(kube, "flushed");
  await connectRedis(stack.redis.url).flushall();
  await expect.poll(() => readyReason("flushed")).toBe("ProviderStateUnavailable");
  await barrier(stack);
  expect(await history()).toEqual([0]);
  await lab.end();
  expect(await released(kube, "flushed")).toBe(3);
  expect(await kube.events("flushed", "StateEntered")).toHaveLength(1);
});

test.for([
  ["status", "rewound", false],
  ["only the target", "rewound-both", true],
])("Redis from before the outage releases nothing, when %s remembers it", async ([_, name, rewindStatus]) => {
  const lab = outage(stack, name);
  await kube.create(deployment(name, 3));
  await lab.automate();
  await lab.end();
  const statusBefore = await settled(kube, name, { matching: false });
  const before = await stack.redis.snapshot();
  await lab.begin();
  await settled(kube, name, { matching: true });
  const history = await watchReplicas(kube, name);

  await stack.worker.kill();
  await stack.redis.restart({ from: before });
  if (rewindStatus) {
    const status = { ...statusBefore, transition: null, lastTransition: null };
    await kube.patch(`Automation/${name}`, { status }, "status");
  }
  await stack.worker.restart();
  await expect.poll(() => readyReason(name)).toBe("StateKeyUnavailable");
  await barrier(stack);
  expect(await history()).toEqual([0]);
  expect((await kube.status(name)).matching).toBe(true);

  await lab.end();
  expect(await released(kube, name)).toBe(3);
});

test("a workload that UniFi Reactor v1.5.0 left held is taken over, and restored", async () => {
  const lab = outage(stack, "inherited");
  await stack.worker.kill();
  const hold = { "baseline-replicas": "4", "claimed-at": "2026-01-05T03:00:00Z", "claimed-by": lab.id };
  const annotations = Object.fromEntries(
    Object.entries(hold).map(([key, value]) => [ANNOTATION_PREFIX + key, value]),
  );
  await kube.create(deployment("inherited", 0, { annotations }));
  await lab.automate();
  await kube.patch(
    "Automation/inherited",
    { status: { matching: true, observedState: { inherited: "out" } } },
    "status",
  );
  await stack.worker.restart();

  await settled(kube, "inherited", { matching: true, reason: "InEffect" });
  expect(await kube.annotations("inherited")).toEqual(hold);
  await lab.end();
  expect(await released(kube, "inherited")).toBe(4);
  expect((await settled(kube, "inherited", { matching: false })).lastTransition).toMatchObject({
    from: "out",
    to: "ok",
  });
  expect(await kube.events("inherited", "StateEntered")).toEqual([]);
});

test("reports that queued up while no worker ran do not bring a workload back in passing", async () => {
  const own = await startStack({ workers: 2 });
  const lab = outage(own, "backlog");
  await lab.shed(3);
  const history = await watchReplicas(own.kube, "backlog");
  await Promise.all(own.workers.map((worker) => worker.kill()));
  await lab.end();
  for (let noise = 0; noise < 200; noise++) await own.report("lab", { noise: String(noise) });
  await lab.begin();
  await Promise.all(own.workers.map((worker) => worker.restart()));
  await barrier(own);
  expect(await history()).toEqual([0]);
});
