import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { Redis } from "ioredis";
import { describe, test } from "vitest";
import {
  automation,
  deployment,
  eventually,
  findProgram,
  freePort,
  scaleTo,
  startStack,
  when,
} from "../../support/index.ts";
import { stillRunning } from "../../support/processes.ts";

/** With `installsRedis` it is not told where redis-server is, so it fetches one into its empty home. */
async function serveDuringOutage({ installsRedis = false } = {}) {
  const KUBEBUILDER_ASSETS = installsRedis ? undefined : dirname(await findProgram("redis-server"));
  const stack = await startStack({ env: { REDIS_URL: undefined, KUBEBUILDER_ASSETS } });
  await stack.kube.createAll(
    deployment("web", 2),
    automation("shed", { when: when("nut", { ups: "on-battery" }), actions: [scaleTo("web", 0)] }),
  );
  await stack.report("nut", { ups: "on-battery" });
  await eventually(async () => (await stack.kube.replicas("web")) === 0);
  return {
    ...stack,
    dataDir: stack.env.REACTOR_DATA_DIR,
    redisPid: () => stack.logs().findLast(({ msg }) => /^Started .* private Redis/.test(msg)).pid,
  };
}

describe.concurrent("reactor serve without REDIS_URL", () => {
  test("keeps its state through SIGKILL, and its Redis never outlives it", async ({ expect }) => {
    const stack = await serveDuringOutage({ installsRedis: true });
    await stack.report("solar", { output: "none" });
    const first = stack.redisPid();

    await stack.worker.restart();
    expect(await stillRunning([first])).toEqual([]);
    await stack.kube.createAll(
      deployment("heater"),
      automation("at-night", { when: when("solar", { output: "none" }), actions: [scaleTo("heater", 0)] }),
    );
    await expect.poll(() => stack.kube.replicas("heater")).toBe(0);

    const second = stack.redisPid();
    expect((await stack.worker.kill("SIGTERM")).code).toBe(0);
    expect(await stillRunning([second])).toEqual([]);
  });

  test("shares its Redis with nobody, and starts it again when it dies", async ({ expect }) => {
    const stack = await serveDuringOutage();
    const configPath = `${stack.dataDir}/redis.conf`;
    const [, port] = /^port (\d+)/m.exec(readFileSync(configPath, "utf8"));
    expect(statSync(configPath).mode & 0o077).toBe(0);
    const stranger = new Redis(Number(port), "127.0.0.1", { retryStrategy: null }).on(
      "error",
      () => undefined,
    );
    await expect(stranger.get("anything")).rejects.toThrow("NOAUTH");
    stranger.disconnect();

    const env = {
      REACTOR_INGEST_ADDR: `127.0.0.1:${await freePort()}`,
      REACTOR_ADMIN_ADDR: `127.0.0.1:${await freePort()}`,
    };
    const rival = await stack.cli(["serve"], { env });
    expect(rival).toMatchObject({ code: 1, stderr: expect.stringContaining("Another Reactor is using") });

    process.kill(stack.redisPid(), "SIGKILL");
    await eventually(() => stack.report("nut", { ups: "online" }));
    await expect.poll(() => stack.kube.replicas("web")).toBe(2);
  });

  test("sets a mangled file aside, and still restores afterwards", async ({ expect }) => {
    const stack = await serveDuringOutage();
    await stack.worker.kill("SIGTERM");
    const folder = `${stack.dataDir}/appendonlydir`;
    writeFileSync(
      `${folder}/${readdirSync(folder).find((name) => name.endsWith(".incr.aof"))}`,
      Buffer.alloc(4096),
    );

    await stack.worker.restart();

    expect(readdirSync(stack.dataDir)).toContainEqual(expect.stringMatching(/^appendonlydir\.unreadable-/));
    expect(await stack.kube.replicas("web")).toBe(0);
    await stack.report("nut", { ups: "online" });
    await expect.poll(() => stack.kube.replicas("web")).toBe(2);
  });
});
