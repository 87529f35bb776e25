import { beforeAll, describe, test } from "vitest";
import { connectRedis, deployment, scaleTo, startStack, when } from "../../support/index.ts";
import { automate, outputOf, post, snapshotOf } from "./support.ts";

let stack;

beforeAll(async () => {
  stack = await startStack({ env: { REACTOR_RESYNC_INTERVAL: "1s" } });
});

/** A Deployment of 3 that is shed while `<name>:power` is out. */
async function scene(name: string, spec = {}) {
  await stack.kube.create(deployment(name, 3));
  await automate(stack, name, { when: when(name, { power: "out" }), actions: [scaleTo(name, 0)], ...spec });
  return () => stack.kube.replicas(name);
}

const reported = async (provider: string) =>
  (await snapshotOf(stack)).providers.find(({ name }) => name === provider)?.state;

describe.concurrent("a drill", () => {
  test("sheds, shows itself everywhere, and ends with `state clear`", async ({ expect }) => {
    await stack.report("shown", { power: "on" });
    const replicas = await scene("shown");
    await expect.poll(() => reported("shown")).toEqual({ power: "on" });
    expect(await outputOf(stack, ["state", "set", "shown:power=out"])).toMatch(
      /shown:power is overridden to out \(reported: on\); that ends in 15m\.\n.*shown now matches/,
    );
    await expect.poll(replicas).toBe(0);
    expect(await outputOf(stack, ["status"])).toMatch(/power +out \(override\)/);

    expect(await outputOf(stack, ["state", "clear", "shown:power"])).toMatch(
      /no longer overridden.\n.*shown no longer matches/,
    );
    await expect.poll(replicas).toBe(3);
    for (const reason of ["StateEntered", "StateExited"]) {
      await expect.poll(async () => (await stack.kube.events("shown", reason))[0]?.note).toMatch(/override/);
    }
  });

  test("on a key that was never reported expires, and strands nothing", async ({ expect }) => {
    const replicas = await scene("unheard", { until: when("battery", { charge: "full" }) });
    await post(stack, "state/set", { state: ["unheard:power=out"], for: "1h" });
    await expect.poll(replicas).toBe(0);
    await post(stack, "state/set", { state: ["unheard:power=out"], for: "1s" });
    await expect.poll(replicas).toBe(3);
    await expect.poll(() => stack.kube.annotations("unheard")).toEqual({});
  });

  test("gives way to the report that came meanwhile", async ({ expect }) => {
    const replicas = await scene("masked");
    await post(stack, "state/set", { state: ["masked:power=on"] });
    await stack.report("masked", { power: "out" });
    await expect.poll(() => reported("masked")).toEqual({ power: "out" });
    expect((await snapshotOf(stack)).automations.find(({ id }) => id.endsWith("/masked")).matching).toBe(
      false,
    );
    await post(stack, "state/clear", { keys: ["masked:power"] });
    await expect.poll(replicas).toBe(0);
  });

  test("with a typo is refused, with the right values", async ({ expect }) => {
    expect(await stack.cli(["state", "set", "nut:ups=onbatery"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("online, on-battery"),
    });
  });
});

test("`state forget` takes a retired UPS out of the worst-of keys", async ({ expect }) => {
  await stack.webhook("/webhooks/nut", { ups: "old", event: "ONBATT" });
  await stack.webhook("/webhooks/nut", { ups: "new", event: "ONLINE" });
  await expect.poll(() => reported("nut")).toMatchObject({ ups: "on-battery", "unit.new": "online" });
  expect(await stack.cli(["state", "forget", "nut:unit.old", "nut:unit.never"])).toMatchObject({
    code: 1,
    stdout: "nut:unit.old is forgotten.\n",
    stderr: expect.stringContaining("Nothing is recorded for nut:unit.never"),
  });
  expect((await reported("nut")).ups).toBe("online");
});

test("a drill ends even if Redis is emptied midway: on time, or when it is cleared", async ({ expect }) => {
  const [timed, cleared] = await Promise.all([scene("timed"), scene("cleared")]);
  await post(stack, "state/set", { state: ["cleared:power=out", "timed:power=out"], for: "1h" });
  await expect.poll(() => Promise.all([timed(), cleared()])).toEqual([0, 0]);
  await expect
    .poll(async () => (await stack.kube.status("cleared")).drill && (await stack.kube.status("timed")).drill)
    .toBeDefined();
  await post(stack, "state/set", { state: ["timed:power=out"], for: "6s" });
  await expect
    .poll(async () => Date.parse((await stack.kube.status("timed")).drill?.expiresAt) > Date.now() + 60_000)
    .toBe(false);
  await connectRedis(stack.redis.url).flushall();
  const { targets } = await snapshotOf(stack);
  expect(targets.find(({ ref }) => ref.endsWith("/cleared"))).toMatchObject({ state: "held", baseline: 3 });

  await expect.poll(timed).toBe(3);
  expect(await cleared()).toBe(0);
  expect(await outputOf(stack, ["state", "clear"])).toContain("cleared no longer matches");
  await expect.poll(cleared).toBe(3);
});
