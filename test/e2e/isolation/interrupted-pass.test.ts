import { describe, test } from "vitest";
import { startProxiedStack } from "../../support/api-proxy.ts";
import { connectRedis, deployment, scaleTo } from "../../support/index.ts";
import { outage } from "../../support/outage.ts";
import { resizeTo, sized } from "../../support/resize.ts";

const env = { REACTOR_RESIZE: "true", REACTOR_RETRY_BASE: "50ms" };
const PREFIX = "reactor.robbeverhelst.com/";
const SMALL = { requests: { cpu: "100m" } };

const resizedPod = (name, baseline) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: {
    name,
    labels: { [`${PREFIX}resized`]: "true" },
    annotations: { [`${PREFIX}baseline-resources`]: JSON.stringify({ app: baseline }) },
    ownerReferences: [
      { apiVersion: "apps/v1", kind: "StatefulSet", name: "gone", uid: "1", controller: true },
    ],
  },
  spec: { containers: [{ name: "app", image: "app", resources: { ...SMALL, limits: { cpu: "1" } } }] },
});

describe.concurrent("a pass that does not get through", () => {
  test.for([
    ["resize", resizeTo("web", SMALL)],
    ["level", scaleTo("web", 0)],
  ])("a %s that gave up in one stage does not strand the edge actions", async ([, action], { expect }) => {
    const stack = await startProxiedStack({ env });
    const { kube, proxy } = stack;
    const lab = outage(stack, "web");
    await kube.createAll(sized("web", 1), deployment("db", 2));
    const restart = { type: "kubernetes.restart", target: { kind: "Deployment", name: "db" } };
    const actions = [{ ...action, stage: 1 }, { ...scaleTo("db", 0), stage: 2 }, restart];
    await lab.automate({ stageTimeoutSeconds: 2, actions });
    await lab.reportCalm();
    proxy.fail(/^PATCH .*deployments\/web/, 500);
    await lab.begin();

    await expect
      .poll(async () => (await kube.status("web")).edgeActions)
      .toMatchObject([{ status: "Skipped", reason: expect.stringContaining("could not be set") }]);
    await stack.stop();
  });

  test("a change of the workload renews a resize's budget, though its first read fails", async ({
    expect,
  }) => {
    const stack = await startProxiedStack({
      env: { ...env, REACTOR_RETRY_BASE: "500ms", REACTOR_RETRY_ATTEMPTS: "3" },
    });
    const { kube, proxy } = stack;
    const lab = outage(stack, "web");
    await kube.create(sized("web", 1));
    await lab.automate({ actions: [resizeTo("web", SMALL)] });
    const writes = proxy.fail(/^PATCH .*deployments\/web/, 500);
    await lab.begin();
    await expect
      .poll(async () => (await kube.condition("web", "Applied"))?.reason)
      .toBe("RetryBudgetExhausted");
    writes.end();

    const reads = proxy.fail(/^GET .*deployments\/web$/, 500);
    await kube.scale("web", 2);
    await expect.poll(reads.hits).toBeGreaterThan(0);
    reads.end();
    await expect.poll(() => kube.annotations("web")).toHaveProperty("held-resources");
    await stack.stop();
  });

  test("a release that is throttled at one pod still evicts the others one at a time", async ({ expect }) => {
    const stack = await startProxiedStack({ workers: 1, env });
    const { kube, proxy, requests } = stack;
    await stack.worker.kill();
    // Only a new pod can lose a limit again.
    await kube.createAll(..."abc".split("").map((name) => resizedPod(name, { limits: { cpu: null } })));
    await kube.create(resizedPod("z", { requests: { cpu: "200m" } }));
    const throttled = proxy.fail(/^PATCH .*pods\/z/, 429);
    await stack.worker.restart();

    await expect.poll(throttled.hits).toBeGreaterThanOrEqual(3);
    expect(requests.filter((request) => request.includes("/eviction"))).toHaveLength(1);
    await stack.stop();
  });

  test("a target that is already held does not fail over a finalizer that cannot be put back", async ({
    expect,
  }) => {
    const stack = await startProxiedStack({ env });
    const { kube, proxy } = stack;
    await outage(stack, "web").shed();
    proxy.fail(/^PATCH .*automations\/web\?/, 403);
    await kube.patch("Automation/web", { metadata: { finalizers: null } });
    await kube.patch("Deployment/web", { spec: { minReadySeconds: 1 } });
    const { generation } = (await kube.get("Deployment/web")).metadata;

    const redis = connectRedis(stack.redis.url);
    const outcome = async () =>
      JSON.parse(await redis.hget("reactor:v1:outcomes", `Deployment/${kube.namespace}/web`));
    await expect.poll(outcome).toMatchObject({ seen: { generation } });
    expect((await outcome()).failure).toBeUndefined();
    await stack.stop();
  });
});
