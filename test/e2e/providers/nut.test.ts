import { test } from "vitest";
import { automation, deployment, scaleTo, startStack, when } from "../../support/index.ts";
import { startNut } from "../../support/nut.ts";
import { watchState } from "../../support/watch-state.ts";

async function shedOnBattery(env) {
  const stack = await startStack({ env });
  const spec = { when: when("nut", { ups: "on-battery" }), actions: [scaleTo("web", 0)] };
  await stack.kube.createAll(deployment("web", 3), automation("shed", spec));
  return { stack, replicas: () => stack.kube.replicas("web"), ...watchState(stack, "nut") };
}

test.concurrent("upsmon and the shipped script shed a Deployment and bring it back", async ({ expect }) => {
  const [nut, { stack, replicas, state }] = await Promise.all([startNut(), shedOnBattery({})]);
  const upsmon = nut.startUpsmon(
    "rack",
    `${stack.ingest.ingestUrl}/webhooks/nut`,
    stack.env.REACTOR_WEBHOOK_TOKEN,
  );

  await nut.set("rack", { "battery.charge": "25", "ups.status": "OB DISCHRG" });
  await expect.poll(replicas).toBe(0);
  expect(await state()).toMatchObject({
    "unit.rack": "on-battery",
    "ups.battery": "low",
    "ups.runtime": "ample",
  });
  await nut.set("rack", { "ups.status": "OL CHRG" });
  await expect.poll(replicas).toBe(3);

  await nut.set("rack", { "ups.status": "OB LB" });
  await expect.poll(state).toMatchObject({ ups: "on-battery", "ups.battery": "critical" });
  await expect.poll(replicas).toBe(0);

  // The blackout takes upsmon's host down, so no ONLINE will ever come.
  await upsmon.stop();
  await nut.set("rack", { "ups.status": "OL CHRG" });
  expect(await upsmon.runFromCron()).toMatchObject({ code: 0, stderr: "" });
  await expect.poll(replicas).toBe(3);

  await nut.stopUpsd();
  await upsmon.runFromCron();
  await expect.poll(state).toMatchObject({ ups: "online", "ups.comms": "lost" });
});

test.concurrent("polls alone see a cut and its end, and hold while contact is lost", async ({ expect }) => {
  const nut = await startNut(["rack", "desk"]);
  const { stack, replicas, state } = await shedOnBattery({
    NUT_SERVERS: nut.server,
    NUT_POLL_INTERVAL: "250ms",
  });
  await expect.poll(state).toMatchObject({ ups: "online", "unit.desk": "online", "ups.load": "normal" });

  await nut.set("rack", { "battery.runtime": "100", "ups.status": "OB LB" });
  await expect.poll(replicas).toBe(0);
  await expect
    .poll(state)
    .toMatchObject({ "ups.battery": "critical", "ups.runtime": "critical", "unit.desk": "online" });

  await nut.set("rack", { "ups.status": "OL" });
  await expect.poll(replicas).toBe(3);

  await nut.set("desk", { "ups.status": "OB" });
  await expect.poll(replicas).toBe(0);
  await nut.killDriver("desk");
  await expect
    .poll(state)
    .toMatchObject({ ups: "on-battery", "unit.desk.comms": "lost", "unit.rack.comms": "ok" });
  await expect.poll(() => JSON.stringify(stack.logs())).toContain("DRIVER-NOT-CONNECTED");

  // This comes last, since dummy-ups 2.8.0 can die when it is set after a restart of upsd.
  await nut.stopUpsd();
  await expect.poll(state).toMatchObject({ ups: "on-battery", "unit.rack.comms": "lost" });
  await nut.startUpsd();
  await expect.poll(state).toMatchObject({ ups: "on-battery", "unit.rack.comms": "ok" });
  expect(await replicas()).toBe(0);
});

test.concurrent("a webhook about a polled UPS sets state only when the poll cannot", async ({ expect }) => {
  const nut = await startNut();
  const env = { NUT_SERVERS: `main=rack@${nut.server}`, NUT_POLL_INTERVAL: "1h" };
  const { stack, replicas, state, settled } = await shedOnBattery(env);
  const send = (event) => stack.webhook("/webhooks/nut", { event, ups: "rack@localhost" });
  await expect.poll(state).toMatchObject({ "unit.main": "online" });

  await nut.set("rack", { "ups.status": "OB CAL" });
  await send("ONBATT");
  await settled();
  expect(await state()).toMatchObject({ ups: "online" });

  await nut.set("rack", { "ups.status": "OB" });
  await send("REPLBATT");
  await expect.poll(replicas).toBe(0);

  nut.signalUpsd("SIGSTOP");
  await send("ONLINE");
  await expect.poll(replicas).toBe(3);

  await nut.stopUpsd();
  await send("ONBATT");
  await expect.poll(replicas).toBe(0);
  expect(await state()).toMatchObject({ "unit.main": "on-battery", "ups.comms": "lost" });
  expect(await state()).not.toHaveProperty(["unit.rack"]);
});
