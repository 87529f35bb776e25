import { beforeAll, describe, test } from "vitest";
import { deployment, freePort, scaleTo, startStack, when } from "../../support/index.ts";
import { automate, outputOf, snapshotOf } from "./support.ts";

let stack;
const id = (name: string) => `${stack.namespace}/${name}`;
const targetNamed = async (name: string) =>
  (await snapshotOf(stack)).targets.find(({ ref }) => ref === `Deployment/${id(name)}`);

beforeAll(async () => {
  stack = await startStack({
    workers: 1,
    env: {
      REACTOR_RETRY_BASE: "10ms",
      REACTOR_RETRY_ATTEMPTS: "2",
      NUT_SERVERS: `127.0.0.1:${await freePort()}`,
    },
  });
});

describe.concurrent("reactor status", () => {
  test("shows who holds a target, who is outvoted, and what is being waited for", async ({ expect }) => {
    await stack.kube.createAll(deployment("web", 3), deployment("db", 1));
    await stack.report("site", { power: "out" });
    const out = when("site", { power: "out" });
    await automate(stack, "stop", { when: out, actions: [scaleTo("web", 0)] });
    await automate(stack, "trim", { when: out, actions: [scaleTo("web", 1)] });
    await automate(stack, "later", { when: { ...out, for: "1h" }, actions: [scaleTo("db", 0)] });
    await expect.poll(() => targetNamed("web")).toMatchObject({ heldBy: [id("stop"), id("trim")], level: 0 });

    const [table, json] = await Promise.all([
      outputOf(stack, ["status"]),
      outputOf(stack, ["status", "-o", "json"]),
    ]);
    expect(table).toMatch(
      /web +held +0 replicas +3 replicas +\S+\/stop +\S.*\n {2}└ \S+\/trim is outvoted by \S+\/stop: it wants 1 replica/,
    );
    expect(table).toMatch(/later +waiting .*site:power is out\n {2}└ starts in (59m|1h)/);
    expect(table).toMatch(/^site +(just now|\w+ ago) +power +out$/m);
    const { providers, targets } = JSON.parse(json);
    expect(providers).toContainEqual(
      expect.objectContaining({ name: "site", state: { power: "out" }, ageSeconds: expect.any(Number) }),
    );
    expect(targets).toContainEqual(
      expect.objectContaining({ state: "held", baseline: 3, outvoted: [{ id: id("trim"), wants: 1 }] }),
    );
    expect(targets.map(({ ref }) => ref)).not.toContain(`Deployment/${id("db")}`);
  });

  test("lets no reported value drive the terminal", async ({ expect }) => {
    const value = "a\u001b[2Jb\u009b1m\u202ec";
    await stack.report("sensor", { note: value });
    await expect.poll(async () => JSON.stringify(await snapshotOf(stack))).toContain("note");
    const [table, json] = await Promise.all([
      outputOf(stack, ["status"]),
      outputOf(stack, ["status", "-o", "json"]),
    ]);
    expect(table).toContain("a\\u001b[2Jb\\u009b1m\\u202ec");
    expect((table + json).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
    expect(JSON.parse(json).providers.find(({ name }) => name === "sensor").state.note).toBe(value);
  });

  test("names the setting to change when it cannot get in", async ({ expect }) => {
    const cases = [
      [
        { REACTOR_ADMIN_URL: `127.0.0.1:${await freePort()}` },
        1,
        /Cannot reach Reactor at .*ECONNREFUSED.*REACTOR_ADMIN_URL/,
      ],
      [{ REACTOR_ADMIN_PASSWORD: "wrong" }, 1, /refused the password; set REACTOR_ADMIN_PASSWORD/],
      [{ REACTOR_ADMIN_URL: stack.ingest.adminUrl }, 1, /admin port of a worker, not of ingest/],
    ];
    for (const [env, code, message] of cases) {
      const result = await stack.cli(["status"], { env });
      expect(result).toMatchObject({ code, stdout: "", stderr: expect.stringMatching(message) });
      expect(result.stderr.trimEnd()).not.toContain("\n");
    }
  });
});

test("reactor retry gives a target that has given up a fresh budget", async ({ expect }) => {
  await stack.kube.create(deployment("stubborn", 2));
  const refusal = await stack.kube.refuseWrites("stubborn");
  await stack.report("rack", { heat: "high" });
  await automate(stack, "cool", { when: when("rack", { heat: "high" }), actions: [scaleTo("stubborn", 0)] });
  await expect
    .poll(() => targetNamed("stubborn"))
    .toMatchObject({ failure: { attempts: 2, attemptsLeft: 0 } });
  const { problems, targets, automations } = await snapshotOf(stack);
  expect(problems.filter(({ severity }) => severity === "error")).toMatchObject([
    { severity: "error", reason: "RetryBudgetExhausted", subjects: [`Deployment/${id("stubborn")}`] },
  ]);
  expect([targets[0].ref, automations[0].id]).toEqual([`Deployment/${id("stubborn")}`, id("cool")]);

  await refusal.allow();
  expect(await stack.kube.replicas("stubborn")).toBe(2);
  expect(await outputOf(stack, ["retry", `deployments/${id("stubborn")}`])).toContain(
    "stubborn is being tried again",
  );
  await expect.poll(() => stack.kube.replicas("stubborn")).toBe(0);
});

test("a polled provider that never answers is a warning, and one that only pushes may be quiet", async ({
  expect,
}) => {
  await expect
    .poll(async () => (await snapshotOf(stack)).problems)
    .toMatchObject([{ reason: "ProviderSilent", subjects: ["nut"] }]);
});

test("while Redis is away a command says so, and leaves nothing to happen later", async ({ expect }) => {
  await stack.redis.kill();
  const { code, stderr } = await stack.cli(["state", "set", "site:power=back"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("Redis does not answer")]);
  await stack.redis.restart();
  await expect.poll(async () => (await snapshotOf(stack)).overrides).toEqual([]);
});
