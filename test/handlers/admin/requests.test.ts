import { expect, test } from "vitest";
import { testApp } from "./app.ts";

test.each([
  [
    "state/set",
    { state: [" NUT : UPS = On-Battery "] },
    { state: [{ provider: "nut", key: "ups", value: "on-battery" }], for: 900_000 },
  ],
  [
    "state/set",
    { state: ["mine:A:b=x=Y"], for: " 1H30M" },
    { state: [{ provider: "mine", key: "A:b", value: "x=Y" }], for: 5_400_000 },
  ],
  ["state/clear", "", {}],
  ["state/forget/", '\uFEFF{"keys":["nut:stray"]}', { keys: [{ provider: "nut", key: "stray" }] }],
  ["retry", { ref: "deployments/media/web" }, { ref: "Deployment/media/web" }],
  ["retry", { ref: "deployment.apps/media/web" }, { ref: "Deployment/media/web" }],
  ["retry", { ref: "cronjobs.batch/media/scan" }, { ref: "CronJob/media/scan" }],
])("%s understands %j", async (route, body, understood) => {
  expect(await (await testApp().post(route, body)).json()).toEqual(understood);
});

test.each([
  ["state/set", { state: ["nut:ups=onbatery"] }, "Use one of: online, on-battery."],
  ["state/set", { state: ["nut:battery=low"] }, "Use one of: ups, ups.battery"],
  ["state/set", { state: ["ups=on-battery"] }, "is not PROVIDER:KEY=VALUE"],
  ["state/set", { state: ["nut:ups="] }, "is not PROVIDER:KEY=VALUE"],
  ["state/set", { state: ["mine:\u0000private=1"] }, "is not PROVIDER:KEY=VALUE"],
  ["state/set", { state: [`mine:key=${"x".repeat(1_025)}`] }, "at most"],
  ["state/set", { state: ["homeassistant:sensor.grid=unavailable"] }, "counts as no reading"],
  ["state/set", { state: ["nut:ups=online", "NUT:ups=on-battery"] }, "given twice"],
  ["state/set", { state: ["nut:ups=online"], for: "10" }, "not a duration such as"],
  ["state/set", { state: ["nut:ups=online"], for: "169h" }, "up to 168h"],
  // Neither may be taken for "clear everything".
  ["state/clear", { key: "nut:ups" }, '"key"'],
  ["state/clear", { keys: [] }, "keys"],
  ["state/clear", { keys: ["nut:ups=online"] }, "is not PROVIDER:KEY"],
  ["retry", { ref: "web" }, "such as Deployment/"],
  ["plan", "state=1", "not JSON"],
  ["plan", "null", "The body"],
])("%s refuses %j", async (route, body, error) => {
  const { post, calls } = testApp();
  const response = await post(route, body);
  expect([response.status, await response.json()]).toEqual([400, { error: expect.stringContaining(error) }]);
  expect(calls).toEqual([]);
});

test("a GET changes nothing, and a huge body is not read", async () => {
  const { app, post, calls } = testApp();
  expect((await app.request("/api/state/clear")).status).toBe(405);
  expect((await post("plan", " ".repeat(5 * 2 ** 20))).status).toBe(413);
  expect(calls).toEqual([]);
});

test("a worker that is not ready answers 503 with the reason, and does nothing", async () => {
  const { app, post, calls } = testApp({ whyNotReady: "the caches have not synced" });
  for (const response of [
    await post("retry", {}),
    await app.request("/api/status"),
    await app.request("/"),
  ]) {
    expect([response.status, await response.text()]).toEqual([
      503,
      expect.stringContaining("the caches have not synced"),
    ]);
  }
  expect(calls).toEqual([]);
});

test("an answer that never comes is a 503", async () => {
  const { app } = testApp({ status: () => new Promise(() => {}), patienceMs: 1 });
  expect((await app.request("/api/status")).status).toBe(503);
});
