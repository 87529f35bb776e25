import { describe, expect, test } from "vitest";
import { connectRedis, deployment, sharedCluster, startRedis } from "../../support/index.ts";

describe.concurrent("the sandbox", () => {
  test("Redis comes back with its data, with older data or with none", async () => {
    const redis = await startRedis();
    const client = connectRedis(redis.url);
    await client.set("wan", "primary");
    const older = await redis.snapshot();
    await client.set("wan", "backup");

    await redis.restart();
    expect(await client.get("wan")).toBe("backup");
    await redis.restart({ from: older });
    expect(await client.get("wan")).toBe("primary");
    await redis.restart({ empty: true });
    expect(await client.get("wan")).toBeNull();
  });

  test("a policy makes one target refuse writes, and no other", async () => {
    const kube = await (await sharedCluster()).namespace();
    await kube.createAll(deployment("stubborn", 2), deployment("willing", 2));
    const policy = await kube.refuseWrites("stubborn");

    await expect(kube.scale("stubborn", 0)).rejects.toThrow("refused by the test's policy");
    await kube.kubectl(["scale", "deployment/willing", "--replicas=0"]);
    expect(await kube.replicas("willing")).toBe(0);

    await policy.allow();
    await kube.scale("stubborn", 1);
    expect(await kube.replicas("stubborn")).toBe(1);
  });
});
