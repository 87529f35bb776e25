import { describe, test } from "vitest";
import { runReactor, startStack } from "../../support/index.ts";

const STACK_FRAME = /^\s+at /m;

describe.concurrent("exit status", () => {
  test("SIGTERM ends each role with 0, even while Redis is away and the metrics say so", async ({
    expect,
  }) => {
    const stack = await startStack({ workers: 2 });
    const [first, second] = stack.workers;
    await stack.report("nut", { ups: "online" });
    expect(await first.kill("SIGTERM")).toEqual({ code: 0, signal: null });

    const readiness = async () => {
      const pages = [stack.ingest, second].map(async ({ adminUrl }) =>
        (await fetch(new URL("/metrics", adminUrl))).text(),
      );
      return (await Promise.all(pages)).join("").match(/(?<=^reactor_ready).*/gm);
    };
    expect(await readiness()).toEqual(['{role="ingest"} 1', '{role="worker"} 1']);
    await stack.redis.kill();
    expect(await readiness()).toEqual(['{role="ingest"} 0', '{role="worker"} 0']);
    const exits = await Promise.all([stack.ingest.kill("SIGTERM"), second.kill("SIGTERM")]);
    expect(exits.map(({ code }) => code)).toEqual([0, 0]);
  });

  test("wrong settings are all listed at once, with 2", async ({ expect }) => {
    const env = {
      REDIS_URL: "localhost",
      REACTOR_RETRY_BASE: "soon",
      REACTOR_DRY_RUN: "maybe",
      LOG_LEVEL: "loud",
    };
    const { code, stderr } = await runReactor(["worker"], { env });
    for (const name of Object.keys(env)) expect(stderr).toContain(name);
    expect(stderr).not.toMatch(STACK_FRAME);
    expect(code).toBe(2);
  });

  test.for([["sreve"], ["validate"], ["serve", "--nonsense"]])(
    "wrong usage is 2: %s",
    async (args, { expect }) => {
      expect(await runReactor(args)).toMatchObject({ code: 2, stderr: expect.stringContaining("error") });
    },
  );

  test("a port that is taken is named, with 1", async ({ expect }) => {
    const stack = await startStack({ workers: 0 });
    const taken = new URL(stack.ingest.ingestUrl).host;
    const env = { REACTOR_INGEST_ADDR: taken, REACTOR_ADMIN_ADDR: new URL(stack.ingest.adminUrl).host };
    const { code, stderr } = await stack.cli(["ingest"], { env });
    expect(stderr).toMatch(/REACTOR_(INGEST|ADMIN)_ADDR/);
    expect(stderr).not.toMatch(STACK_FRAME);
    expect(code).toBe(1);
  });
});
