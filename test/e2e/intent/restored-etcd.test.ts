import { expect, test } from "vitest";
import { startProxiedStack } from "../../support/api-proxy.ts";
import { connectRedis, eventually, scaleTo, startCluster, startStack } from "../../support/index.ts";
import { barrier, outage, released, settled } from "../../support/outage.ts";

test("a restore of etcd from the outage brings back no claim that has ended since", async () => {
  const stack = await startStack({ cluster: await startCluster(), env: { REACTOR_RESYNC_INTERVAL: "1s" } });
  const { kube, cluster } = stack;
  const [over, lasting, joined, deleted] = ["over", "lasting", "joined", "deleted"].map((name) =>
    outage(stack, name),
  );
  await Promise.all([over.shed(3), lasting.shed(3), deleted.shed(3)]);
  await joined.automate({ actions: [scaleTo("lasting", 0)] });
  await joined.begin();
  await settled(kube, "joined", { matching: true });
  await cluster.etcd.backUp();
  const redis = connectRedis(stack.redis.url);
  const beatAt = async () => JSON.parse(await redis.get("reactor:v1:clock")).now;
  async function beatsPass(ms) {
    const from = await beatAt();
    await eventually(async () => (await beatAt()) > from + ms);
  }
  // Status dates a flip to the second, so a report within that second cannot be shown to be newer.
  await beatsPass(1_500);

  await stack.report("lab", { over: "ok", joined: "ok", deleted: "ok" });
  await kube.delete("Automation/deleted");
  await barrier(stack);
  await Promise.all([released(kube, "over"), released(kube, "deleted")]);
  await settled(kube, "joined", { matching: false });
  // A connection that drops after all that is what makes a worker suspect Redis of having gone back.
  await beatsPass(2_500);
  await stack.redis.restart();
  await cluster.etcd.restore();

  expect([await released(kube, "over"), await released(kube, "deleted")]).toEqual([3, 3]);
  await expect.poll(() => kube.annotations("lasting")).toMatchObject({ "claimed-by": lasting.id });
  for (const name of ["over", "joined", "deleted"]) await settled(kube, name, { matching: false });
  expect(await kube.replicas("lasting")).toBe(0);
});

test("a restore of etcd from between two levels of a hold strands nothing, though its release was cut short", async () => {
  const stack = await startProxiedStack({
    cluster: await startCluster(),
    env: { REACTOR_RESYNC_INTERVAL: "1s", REACTOR_RETRY_BASE: "500ms" },
  });
  const { kube, cluster, proxy } = stack;
  const [deep, shallow] = [outage(stack, "web"), outage(stack, "shallow")];
  await deep.shed(4);
  await shallow.automate({ actions: [scaleTo("web", 1)] });
  await shallow.begin();
  await settled(kube, "shallow", { matching: true });

  // The copy shows a level of 0 under a holder that asks for 1.
  const levelRefusal = proxy.fail(/^PATCH .*deployments\/web\/scale/, 500);
  await deep.end();
  await eventually(() => levelRefusal.hits() > 0);
  await cluster.etcd.backUp();
  levelRefusal.end();
  await expect.poll(() => kube.replicas("web")).toBe(1);

  const removalRefusal = proxy.fail(/^PATCH .*deployments\/web\?/, 500);
  await shallow.end();
  await eventually(() => removalRefusal.hits() > 0);
  await cluster.etcd.restore();
  removalRefusal.end();
  expect(await released(kube, "web")).toBe(4);
});
