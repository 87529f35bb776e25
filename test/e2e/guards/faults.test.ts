import { beforeAll, describe, test } from "vitest";
import { connectRedis, eventually, freePort, scaleTo } from "../../support/index.ts";
import {
  FULL_SIZE,
  object,
  podsOf,
  resizeTo,
  sized,
  startResizeStack,
  strategy,
} from "../../support/resize.ts";
import { scene } from "./scene.ts";

const SLOW = [resizeTo("web", { requests: { cpu: "100m" } })];

let stack;
beforeAll(async () => {
  const env = {
    REACTOR_RETRY_BASE: "50ms",
    REACTOR_RELEASE_RETRY_INTERVAL: "500ms",
    REACTOR_TRUSTED_NAMESPACES: "ops",
  };
  stack = await startResizeStack({ env: { ...env, REACTOR_RESYNC_INTERVAL: "2s" } });
});

async function throttled(expect) {
  const web = await scene(stack, [sized("web", 1)]);
  await web.automate("slow", SLOW);
  await web.on("slow");
  await expect
    .poll(async () => (await web.entry("slow"))?.resize)
    .toMatchObject({ podsAtSize: 1, cells: [{}] });
  return web;
}

describe.concurrent("a resize", () => {
  test("undoes drift at once, and then once in each resync", async ({ expect }) => {
    const web = await throttled(expect);
    const [pod] = await podsOf(web.kube, "web");
    const grow = [{ op: "add", path: "/spec/containers/0/resources/requests/cpu", value: "800m" }];
    for (const _round of [1, 2]) {
      await web.kube.patch(pod, grow, "resize");
      await expect.poll(web.cpu).toEqual(["100m"]);
    }
    const writes = () =>
      stack.logs().filter((line) => line.rightsizingResult === "RESIZED" && line.pod === pod.metadata.name);
    await expect.poll(writes).toHaveLength(3);
    const [, first, second] = writes().map(({ time }) => Date.parse(time));
    expect(second - first).toBeGreaterThan(1_000);
    await web.off("slow");
    await expect.poll(web.sizes).toEqual([FULL_SIZE]);
  });

  test("puts back a record that was dropped, and removes one that was revived", async ({ expect }) => {
    const web = await throttled(expect);
    const held = await web.held();
    await web.annotate("Deployment/web", "held-resources", null);
    await expect.poll(web.held).toEqual(held);

    await web.off("slow");
    await expect.poll(() => web.kube.events("slow", "TargetReleased")).toHaveLength(1);
    await web.annotate("Deployment/web", "held-resources", JSON.stringify(held));
    await expect.poll(web.held).toBeNull();
    expect([await web.cpu(), (await web.kube.status("slow")).matching]).toEqual([["500m"], false]);
  });

  test("restores its pods although the workload refuses writes, and keeps trying for the record", async ({
    expect,
  }) => {
    const web = await throttled(expect);
    const { allow } = await web.kube.refuseWrites("web", { only: "object" });
    await web.off("slow");
    await expect.poll(web.cpu).toEqual(["500m"]);
    await expect.poll(() => web.kube.events("slow", "RetryBudgetExhausted")).not.toEqual([]);
    await allow();
    await expect.poll(web.held).toBeNull();
    await expect.poll(() => web.applied("slow")).toBe("InEffect");
  });

  test("waits for a LimitRange that refuses one resource, and restores the other meanwhile", async ({
    expect,
  }) => {
    const range = object("v1", "LimitRange", "range", {
      limits: [{ type: "Container", max: { cpu: "600m" } }],
    });
    const quick = strategy("quick", { safetyChecks: { resizeRetryInterval: "300ms" } });
    const web = await scene(stack, [quick, sized("web", 1)]);
    const uids = await web.uids();
    await web.automate("slow", [resizeTo("web", { limits: { cpu: "500m", memory: "300Mi" } })], {
      strategy: "quick",
    });
    await web.on("slow");
    await expect.poll(web.sizes).toMatchObject([{ limits: { cpu: "500m" } }]);
    await web.kube.create(range);
    // The API server's admission learns of a LimitRange from a watch of its own.
    const tooLarge = object("v1", "Pod", "probe", sized("probe", 1).spec.template.spec);
    await expect
      .poll(() => web.kube.create(tooLarge, { dryRun: true }).catch(({ status }) => status))
      .toBe(403);

    await web.off("slow");
    await expect.poll(() => web.checks("slow")).toEqual(["limit-range-violated"]);
    expect(await web.applied("slow")).toBe("ReleasePending");
    expect(await web.sizes()).toMatchObject([{ limits: { cpu: "500m", memory: "512Mi" } }]);
    await web.kube.delete(range);
    await expect.poll(web.sizes).toEqual([FULL_SIZE]);
    expect(await web.uids()).toEqual(uids);
  });

  test("is blocked, and has not failed, when only the API server knows that a quota is full", async ({
    expect,
  }) => {
    const scoped = object("v1", "ResourceQuota", "team", {
      hard: { "requests.cpu": "600m" },
      scopes: ["NotTerminating"],
    });
    const web = await scene(stack, [scoped, sized("web", 1)]);
    await web.quotaUsed("requests.cpu", "500m");
    await web.automate("grow", [resizeTo("web", { requests: { cpu: "900m" } })]);
    await web.on("grow");
    await expect
      .poll(() => web.entry("grow"))
      .toMatchObject({ failedChecks: [{ name: "resource-quota-exceeded", metadata: { name: "team" } }] });
    expect((await web.kube.condition("grow", "Ready")).status).toBe("True");
  });

  test("evicts a pod whose node finds the size infeasible", async ({ expect }) => {
    const web = await scene(stack, [sized("web", 1)]);
    const [pod] = await podsOf(web.kube, "web");
    await web.kubelet.ignore("web");
    await web.automate("grow", [resizeTo("web", { requests: { cpu: "900m" } })]);
    await web.on("grow");
    await expect.poll(web.cpu).toEqual(["900m"]);
    const value = { type: "PodResizePending", status: "True", reason: "Infeasible" };
    await web.kube.patch(pod, [{ op: "add", path: "/status/conditions/-", value }], "status");
    await expect.poll(web.uids).not.toContain(pod.metadata.uid);
    await expect.poll(web.cpu).toEqual(["900m"]);
  });

  test("fails while its workload is missing, and begins when that appears", async ({ expect }) => {
    const web = await scene(stack, []);
    await web.automate("slow", SLOW);
    await web.on("slow");
    await expect.poll(() => web.applied("slow")).toBe("RetryBudgetExhausted");
    await web.kube.create(sized("web", 1));
    await expect.poll(web.cpu).toEqual(["100m"]);
  });

  test("rests quietly once its budget is spent, and starts again when its strategy gives other sizes", async ({
    expect,
  }) => {
    const range = object("v1", "LimitRange", "range", {
      limits: [{ type: "Container", min: { cpu: "200m" } }],
    });
    const bold = strategy("bold", { safetyChecks: { enableLimitRangeFilter: false } });
    const web = await scene(stack, [range, bold, sized("web", 2)]);
    await web.automate("slow", SLOW, { strategy: "bold" });
    const [pod] = await podsOf(web.kube, "web");
    await web.annotate(pod, "pause-until", new Date(Date.now() + 4_000).toISOString());
    await web.on("slow");
    await expect.poll(() => web.applied("slow")).toBe("RetryBudgetExhausted");
    const redis = connectRedis(stack.redis.url);
    // A timer that stayed on record after the pause would make every resync add a job.
    const outcome = () => redis.hget("reactor:v1:resize-outcomes", `Deployment/${web.kube.namespace}/web`);
    await expect.poll(outcome).not.toContain("wakeAt");

    await web.kube.patch(bold, { spec: { enablement: { cpu: { requests: { floor: "300m" } } } } });
    await expect.poll(web.cpu).toEqual(["300m", "300m"]);
  });

  test("that awaits its stage keeps the pods that another hands over as small as they are", async ({
    expect,
  }) => {
    const web = await scene(stack, [sized("web", 1), sized("app", 1)]);
    const deeper = resizeTo("web", { requests: { cpu: "50m" } }, { stage: 1 });
    await web.automate("slow", SLOW);
    await web.automate("heir", [scaleTo("app", 0), deeper]);
    await web.on("slow");
    await expect.poll(web.cpu).toEqual(["100m"]);
    const letGo = await web.kubelet.keepTerminating("app");

    await stack.report(web.kube.namespace, { slow: "off", heir: "on" });
    await expect
      .poll(web.held)
      .toMatchObject({ cells: [{ value: "100m", claimedBy: [`${web.kube.namespace}/heir`] }] });
    await expect.poll(() => web.applied("heir")).toBe("WaitingForStage");
    expect(await web.cpu()).toEqual(["100m"]);
    await letGo();
    await expect.poll(web.cpu).toEqual(["50m"]);
    await web.off("heir");
    await expect.poll(web.sizes).toEqual([FULL_SIZE]);
  });

  test("reaches another namespace only from a trusted one", async ({ expect }) => {
    const [web, stranger, ops] = await Promise.all([
      scene(stack, [sized("web", 1)]),
      scene(stack, []),
      scene(stack, [], { namespace: "ops" }),
    ]);
    const target = { kind: "Deployment", name: "web", namespace: web.kube.namespace };
    await stranger.automate("slow", [resizeTo(target, { requests: { cpu: "10m" } })]);
    await stranger.on("slow");
    await expect.poll(() => stranger.kube.status("slow")).toMatchObject({ matching: true });
    await ops.automate("slow", [resizeTo(target, { requests: { cpu: "200m" } })]);
    await ops.on("slow");
    await expect.poll(web.cpu).toEqual(["200m"]);
    expect((await stranger.kube.condition("slow", "Ready")).reason).toBe("NamespaceNotTrusted");
  });
});

test("an empty Redis ends no resize, and the next report does", async ({ expect }) => {
  const web = await throttled(expect);
  await stack.redis.restart({ empty: true });
  await expect
    .poll(async () => (await web.kube.condition("slow", "Ready")).reason)
    .toBe("ProviderStateUnavailable");
  await expect.poll(() => web.applied("slow")).toBe("InEffect");
  expect(await web.cpu()).toEqual(["100m"]);
  await web.off("slow");
  await expect.poll(web.cpu).toEqual(["500m"]);
});

test("a holder that went while Redis was lost is not bound by a bystander's reversal None", async ({
  expect,
}) => {
  const web = await throttled(expect);
  await stack.worker.kill();
  await web.automate("bystander", SLOW, { reversal: "None" });
  await web.kube.patch("Automation/slow", { metadata: { finalizers: null } });
  await web.kube.delete("Automation/slow");
  await stack.redis.restart({ empty: true });
  await stack.worker.restart();
  await expect.poll(web.labelled).toBe(0);
  expect(await web.cpu()).toEqual(["500m"]);
});

test("VPAs that cannot be listed hold up neither a start nor a release", async ({ expect }) => {
  const web = await throttled(expect);
  const group = "autoscaling.k8s.io";
  const version = (name, storage) => ({
    name,
    storage,
    served: true,
    schema: { openAPIV3Schema: { type: "object" } },
  });
  const clientConfig = { url: `https://127.0.0.1:${await freePort()}` };
  const crd = object(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    `verticalpodautoscalers.${group}`,
    {
      group,
      scope: "Namespaced",
      names: { kind: "VerticalPodAutoscaler", plural: "verticalpodautoscalers" },
      versions: [version("v1", false), version("v1beta2", true)],
    },
  );
  crd.metadata.annotations = { "api-approved.kubernetes.io": "unapproved" };
  await stack.worker.kill();
  const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions`;
  await web.kube.request("POST", path, crd);
  const vpas = (version) =>
    `/apis/${group}/${version}/namespaces/${web.kube.namespace}/verticalpodautoscalers`;
  await eventually(() =>
    web.kube.request("POST", vpas("v1beta2"), object(`${group}/v1beta2`, "VerticalPodAutoscaler", "web")),
  );
  const conversion = { strategy: "Webhook", webhook: { clientConfig, conversionReviewVersions: ["v1"] } };
  await web.kube.patch(crd, { spec: { conversion } });
  await expect
    .poll(() => web.kube.request("GET", vpas("v1")).catch(({ status }) => status))
    .toBeOneOf([429, 500]);

  await stack.worker.restart();
  await web.off("slow");
  await expect.poll(web.cpu).toEqual(["500m"]);
  await web.kube.patch(crd, { spec: { conversion: { strategy: "None", webhook: null } } });
});

test("an install-wide dry run reports the fold and neither resizes nor patches", async ({ expect }) => {
  const held = await throttled(expect);
  await stack.worker.restart({ env: { REACTOR_DRY_RUN: "true" } });
  const web = await scene(stack, [sized("web", 1)]);
  await web.automate("slow", SLOW);
  await web.on("slow");
  await expect
    .poll(() => web.entry("slow"))
    .toMatchObject({ resize: { podsAtSize: 0, cells: [{ effective: "100m" }] } });
  expect([await web.held(), await web.cpu()]).toEqual([null, ["500m"]]);
  await held.kube.scale("web", 2);
  await expect.poll(async () => (await held.cpu()).sort()).toEqual(["100m", "500m"]);
});
