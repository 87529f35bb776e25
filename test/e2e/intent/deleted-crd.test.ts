import { beforeAll, expect, test } from "vitest";
import { startProxiedStack } from "../../support/api-proxy.ts";
import { eventually, runReactor, startCluster } from "../../support/index.ts";
import { outage, released } from "../../support/outage.ts";

const CRD = "CustomResourceDefinition/automations.reactor.robbeverhelst.com";

let stack;
let kube;
beforeAll(async () => {
  stack = await startProxiedStack({ cluster: await startCluster() });
  kube = stack.kube;
});

async function deleteCrd(name) {
  await kube.delete(CRD);
  await eventually(() => kube.patch(`Automation/${name}`, { metadata: { finalizers: null } }));
  await eventually(async () => !(await kube.find(CRD)));
}

const reinstall = async () => kube.apply((await runReactor(["crds"])).stdout);

test.for([
  ["is still starting", "starting", /^GET \/(readyz|apis\/reactor)/],
  ["still serves the kind", "serving", /^GET .*\/automations/],
])("a 404 from an API server that %s releases nothing", async ([_, name, pattern]) => {
  await outage(stack, name).shed(3);
  await stack.worker.kill();
  const fault = stack.proxy.fail(pattern, 404);
  await stack.worker.restart({ ready: false });
  const lists = () => stack.requests.filter((line) => line.includes("/automations?")).length;
  const before = lists();
  await eventually(() => lists() >= before + 4);
  expect(await kube.replicas(name)).toBe(0);
  fault.end();
  await outage(stack, name).end();
  expect(await released(kube, name)).toBe(3);
  await kube.delete(`Automation/${name}`);
  await eventually(async () => !(await kube.find(`Automation/${name}`)));
});

test("a Reactor that was paused while the CRD was deleted releases what it held", async () => {
  await outage(stack, "paused").shed(3);
  stack.worker.freeze();
  stack.proxy.silenceWatches();
  stack.proxy.cutOff(true);
  await deleteCrd("paused");
  stack.proxy.cutOff(false);
  stack.worker.thaw();
  expect(await released(kube, "paused")).toBe(3);
});

test("one that starts with no CRD and an empty Redis does too, and works once the CRD is back", async () => {
  await reinstall();
  await outage(stack, "down").shed(3);
  await stack.worker.kill();
  await deleteCrd("down");
  await stack.redis.restart({ empty: true });
  await stack.worker.restart({ ready: false });
  expect(await released(kube, "down")).toBe(3);

  await reinstall();
  await outage(stack, "again").shed(3);
  expect(await kube.replicas("again")).toBe(0);
});

test("so does `reactor release`", async () => {
  await stack.worker.kill();
  await deleteCrd("again");
  expect(await stack.cli(["release"])).toMatchObject({ code: 0 });
  expect(await kube.replicas("again")).toBe(3);
});
