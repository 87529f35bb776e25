import { beforeAll, expect, test } from "vitest";
import { failure, success } from "../../../infra/sandbox/unifi-console/access.ts";
import { automation, deployment, eventually, scaleTo, startStack, when } from "../../support/index.ts";
import { answer, startConsole } from "../../support/unifi.ts";

let fake;
let stack;

const shed = (name, state) => [
  deployment(name, 2),
  automation(name, { when: when("unifi", state), actions: [scaleTo(name, 0)] }),
];
const transitions = (key) => stack.metric("reactor_state_transitions_total", { provider: "unifi", key });
const observations = async (result) =>
  (await stack.metric("reactor_observations_total", { provider: "unifi", result })) ?? 0;

/** The next polls find these statuses of the internet. It resolves once the last has been fetched. */
function playInternet(...statuses) {
  return new Promise((resolve) =>
    answer(fake, /stat\/health/, () => {
      const status = statuses.shift();
      return status ? success([{ subsystem: "www", status }]) : resolve();
    }),
  );
}

// A classic controller: no API key and no alarms, so all rests on one login and the schedule.
beforeAll(async () => {
  fake = await startConsole({ classic: true });
  stack = await startStack({
    env: { ...fake.env, UNIFI_POLL_INTERVAL: "300ms" },
    prepare: (kube) =>
      kube.createAll(...shed("sync", { internet: "down" }), ...shed("batch", { ups: "on-battery" })),
  });
  await eventually(async () => (await stack.kube.status("sync"))?.observedState?.internet === "ok");
});

test("the internet is down only after three polls in a row say so", async () => {
  const before = await transitions("internet");
  await playInternet("error", "error", "ok", "error", "error", "ok", "ok");
  expect(await transitions("internet")).toBe(before);
  expect(await stack.kube.replicas("sync")).toBe(2);

  fake.site.health.www.status = "error";
  await expect.poll(() => stack.kube.replicas("sync")).toBe(0);
  expect(await transitions("internet")).toBe((before ?? 0) + 1);
});

test("a claim holds while the console answers in part or not at all, and ends when it says so", async () => {
  const battery = fake.site.ups.vbms_table;
  battery.is_battery_mode = true;
  await expect.poll(() => stack.kube.replicas("batch")).toBe(0);

  answer(fake, /stat\/device/, () => failure(500, "api.err.ServerBusy"));
  const read = await observations("success");
  await expect.poll(() => observations("success")).toBeGreaterThan(read + 2);
  await fake.stop();
  await expect.poll(() => observations("error")).toBeGreaterThan(1);
  expect(await stack.kube.replicas("batch")).toBe(0);

  battery.is_battery_mode = false;
  fake.intercept = undefined;
  fake.sessions.clear();
  await fake.start();
  await expect.poll(() => stack.kube.replicas("batch")).toBe(2);
  expect(fake.logins).toHaveLength(2);
});
