import { beforeAll, expect, test } from "vitest";
import { startProxiedStack } from "../../support/api-proxy.ts";
import { API_VERSION, connectRedis, deployment, eventually, scaleTo, when } from "../../support/index.ts";
import { automate, outputOf, post } from "./support.ts";

let stack;
let firstVersion;
const outages = async () => (await (await stack.admin("/api/history")).json()).outages;
const pageOf = async ({ startedAt }) => (await stack.admin(`/outages/${startedAt}`)).text();
const settled = (state: string, amount = 1) =>
  eventually(async () => {
    const all = await outages();
    return all.length === amount && all[0].state === state && all[0].shedAt !== undefined && all[0];
  });
const report = (ups: string, charge: number, seconds: number, watts: number) =>
  stack.report("nut", {
    ups,
    "ups.charge": `${charge}`,
    "ups.runtime.seconds": `${seconds}`,
    "ups.power.watts": `${watts}`,
  });

beforeAll(async () => {
  stack = await startProxiedStack({ env: { REACTOR_RETRY_ATTEMPTS: "1" } });
  await stack.kube.createAll(deployment("web", 3), deployment("api", 2));
  await report("online", 100, 660, 310);
  const onBattery = when("nut", { ups: "on-battery" });
  await automate(stack, "shed", { when: onBattery, actions: [scaleTo("web", 0), scaleTo("api", 0)] });
  await automate(stack, "trim", { when: onBattery, actions: [scaleTo("web", 1), scaleTo("gone", 1)] });
  firstVersion = (await stack.kube.get("Automation/shed")).metadata.resourceVersion;
});

test("an outage is recorded with what failed and what it bought", async () => {
  expect(await outputOf(stack, ["history"])).toContain("No outage is recorded yet.");
  await report("on-battery", 100, 660, 310);
  await settled("ongoing");
  for (const charge of [90, 80, 70]) await report("on-battery", charge, 2_100, 140);
  await report("online", 61, 2_040, 140);
  const outage = await settled("over");
  expect(outage).toMatchObject({
    cause: "nut:ups is on-battery",
    automations: [`${stack.namespace}/shed`, `${stack.namespace}/trim`],
    targets: 3,
    notShed: 1,
    failed: [`Deployment/${stack.namespace}/gone`],
    readings: { "ups.charge": { start: 100, end: 61 } },
  });
  expect(JSON.parse(await outputOf(stack, ["history", "-o", "json"])).outages).toEqual([outage]);
  expect(await outputOf(stack, ["history"])).toMatch(
    /nut:ups is on-battery +3 .*\n.*\n.*failed: Deployment\/.*\/gone\n.*charge 100 → 61 %, runtime 11 → 34 min, load 310 → 140 W/,
  );
  const page = await pageOf(outage);
  expect(page).toContain("load 310 → 140 W, runtime 11 → 34 min");
  expect(page.match(/class="curve"/g)).toHaveLength(3);
});

test("it costs no request: no status is written for history alone, and reading it asks nothing", async () => {
  const query = `watch=1&timeoutSeconds=1&resourceVersion=${firstVersion}&fieldSelector=metadata.name=shed`;
  const url = `/apis/${API_VERSION}/namespaces/${stack.namespace}/automations?${query}`;
  const watched = await stack.kube.kubectl(["get", "--raw", url]);
  const statuses = watched
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).object.status);
  expect(statuses.at(-1).history[0].restoredAt).toBeDefined();
  const rests = statuses.map(({ history, ...rest }) => rest);
  for (const [index, rest] of rests.entries()) expect(rest).not.toEqual(rests[index - 1]);

  const asked = () =>
    stack.requests.filter((line) => /^GET .*\/automations/.test(line) && !line.includes("watch"));
  const before = asked();
  await pageOf((await outages())[0]);
  expect(asked()).toEqual(before);
});

test("losing Redis loses only the curves, and a drill is told apart", async () => {
  const [before] = await outages();
  await connectRedis(stack.redis.url).flushall();
  const page = await pageOf(before);
  expect(page).toContain("load 310 → 140 W");
  expect(page.match(/class="curve dashed"/g)).toHaveLength(3);

  await report("online", 61, 2_040, 140);
  await post(stack, "state/set", { state: ["nut:ups=on-battery"] });
  await eventually(async () => (await outages())[0].drill === true);
  expect((await outages()).at(-1)).toEqual(before);
});

test.each(["2001-01-01T00:00:00Z", "yesterday"])("/outages/%s says that there is none", async (time) => {
  const response = await stack.admin(`/outages/${time}`);
  expect([response.status, await response.text()]).toEqual([
    404,
    expect.stringContaining("No outage is recorded"),
  ]);
});
