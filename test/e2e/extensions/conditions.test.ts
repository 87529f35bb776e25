import { beforeAll, describe, test } from "vitest";
import { automation, connectRedis, deployment, scaleTo, startStack, when } from "../../support/index.ts";
import { barrier, outage, released, settled, watchReplicas } from "../../support/outage.ts";

let stack;
let kube;
beforeAll(async () => {
  // With no resync in sight, only a timer can end a wait.
  stack = await startStack({ env: { REACTOR_RESYNC_INTERVAL: "1h" } });
  kube = stack.kube;
});

const pending = async (name) => (await kube.status(name)).pending;

describe.concurrent("conditions", () => {
  test("a blip sheds nothing", async ({ expect }) => {
    const lab = outage(stack, "blip");
    const { metadata } = await kube.create(deployment("blip", 2));
    await lab.reportCalm();
    await lab.automate({ when: { ...lab.when, for: "30m" } });
    await lab.begin();
    await expect.poll(() => pending("blip")).toEqual({ matching: true, at: expect.any(String) });
    await lab.end();
    await expect.poll(() => pending("blip")).toBeUndefined();
    await barrier(stack);
    expect((await kube.get("Deployment/blip")).metadata.resourceVersion).toBe(metadata.resourceVersion);
    expect(await kube.events("blip")).toEqual([]);
  });

  test("a hold-off ends by itself, no sooner than it should, and names what began it", async ({ expect }) => {
    const lab = outage(stack, "patient");
    await kube.create(deployment("patient", 2));
    await lab.automate({ when: { ...lab.when, for: "2s" } });
    await lab.end();
    await settled(kube, "patient", { matching: false });
    const beganAt = Date.now();
    await lab.begin();
    const { lastTransition } = await settled(kube, "patient", { matching: true });
    expect(Date.now() - beganAt).toBeGreaterThanOrEqual(2_000);
    expect(lastTransition).toMatchObject({ key: "patient", from: "ok", to: "out" });
    expect(await kube.replicas("patient")).toBe(0);
  });

  test("a flicker of mains restores nothing", async ({ expect }) => {
    const lab = outage(stack, "flicker");
    await lab.shed(2, { when: { ...lab.when, clearFor: "30m" } });
    const history = await watchReplicas(kube, "flicker");
    await lab.end();
    await expect.poll(() => pending("flicker")).toMatchObject({ matching: false });
    await lab.begin();
    await expect.poll(() => pending("flicker")).toBeUndefined();
    expect(await history()).toEqual([0]);
  });

  test("until keeps a match, holds while unknown, and never starts one", async ({ expect }) => {
    const lab = outage(stack, "charging");
    await lab.shed(2, { until: { provider: "meter", match: [{ key: "charge", above: 80 }] } });
    await lab.end();
    await expect
      .poll(() => pending("charging"))
      .toEqual({ matching: false, waitingFor: "meter:charge is above 80" });
    expect(await kube.condition("charging", "Ready")).toMatchObject({ reason: "StateKeyUnavailable" });

    await stack.report("meter", { charge: "80" });
    await expect
      .poll(async () => (await kube.status("charging")).observedState)
      .toEqual({ charging: "ok", "meter:charge": "80" });
    expect(await kube.replicas("charging")).toBe(0);
    await stack.report("meter", { charge: "80.5" });
    expect(await released(kube, "charging")).toBe(2);

    await stack.report("meter", { charge: "10" });
    await barrier(stack);
    expect(await kube.replicas("charging")).toBe(2);
  });

  test("and needs every provider, and in follows a key through its values", async ({ expect }) => {
    const condition = {
      provider: "nut",
      match: [{ key: "ups.battery", in: ["low", "critical"] }],
      and: [when("homeassistant", { "binary_sensor.generator": "off" })],
    };
    await kube.createAll(
      deployment("both", 2),
      automation("both", { when: condition, actions: [scaleTo("both", 0)] }),
    );
    await stack.report("homeassistant", { "binary_sensor.generator": "on" });
    await stack.report("nut", { "ups.battery": "low" });
    await settled(kube, "both", { matching: false });
    await stack.report("homeassistant", { "binary_sensor.generator": "off" });
    await stack.report("nut", { "ups.battery": "critical" });
    await barrier(stack);
    expect((await settled(kube, "both", { matching: true })).observedState).toEqual({
      "ups.battery": "critical",
      "homeassistant:binary_sensor.generator": "off",
    });
    expect(await kube.replicas("both")).toBe(0);
  });
});

test.for([
  ["a restart", "restarted", () => stack.worker.kill().then(() => stack.worker.restart())],
  ["an emptied Redis", "emptied", () => connectRedis(stack.redis.url).flushall()],
])("%s in the middle of a wait strands nothing", async ([_, name, disturb], { expect }) => {
  const lab = outage(stack, name);
  await lab.shed(2, { when: { ...lab.when, clearFor: "4s" } });
  await lab.end();
  await expect.poll(() => pending(name)).toBeDefined();
  await disturb();
  expect(await released(kube, name)).toBe(2);
});
