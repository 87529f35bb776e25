import { beforeAll, describe, test } from "vitest";
import { scaleTo, statefulSet } from "../../support/index.ts";
import {
  FULL_SIZE,
  object,
  podsOf,
  resizeTo,
  sized,
  startResizeStack,
  strategy,
} from "../../support/resize.ts";
import { PREFIX, scene } from "./scene.ts";

const cpu = (value) => ({ requests: { cpu: value } });
const quick = strategy("quick", { safetyChecks: { resizeRetryInterval: "300ms" } });

const VPA_CRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: verticalpodautoscalers.autoscaling.k8s.io
  annotations: {api-approved.kubernetes.io: unapproved}
spec:
  group: autoscaling.k8s.io
  scope: Namespaced
  names: {kind: VerticalPodAutoscaler, plural: verticalpodautoscalers}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`;
const WEB = { apiVersion: "apps/v1", kind: "Deployment", name: "web" };

let stack;
let second;
beforeAll(async () => {
  stack = await startResizeStack({ env: { REACTOR_RETRY_BASE: "50ms", REACTOR_RESYNC_INTERVAL: "2s" } });
  // A second worker, so that one workload's passes move between processes.
  second = await stack.start("worker", {
    env: { REACTOR_ADMISSION_ADDR: undefined, REACTOR_ADMISSION_CERT_DIR: undefined },
  });
});

describe.concurrent("a resize", () => {
  test("throttles pods in place, reports it, and gives each its own size back", async ({ expect }) => {
    const floor = strategy("gentle", { enablement: { memory: { requests: { floor: "200Mi" } } } });
    const { kube, ...web } = await scene(stack, [sized("web", 2), floor]);
    const [first] = await podsOf(kube, "web");
    await kube.patch(
      first,
      [{ op: "add", path: "/spec/containers/0/resources/requests/cpu", value: "700m" }],
      "resize",
    );
    const [uids, template] = [await web.uids(), (await kube.get("Deployment/web")).spec.template];
    const sizes = { requests: { cpu: "0.1", memory: "128Mi" }, limits: { cpu: "250m" } };
    await web.automate("slow", [resizeTo("web", sizes)], { strategy: "gentle" });
    // A report that comes before the Automation is known is no reaction of it.
    await expect.poll(() => web.entry("slow")).toBeDefined();

    await web.on("slow");
    const small = { requests: { cpu: "100m", memory: "200Mi" }, limits: { cpu: "250m", memory: "512Mi" } };
    await expect.poll(web.sizes).toEqual([small, small]);
    await expect
      .poll(() => web.entry("slow"))
      .toMatchObject({
        ref: `Deployment/${kube.namespace}/web`,
        resize: {
          pods: 2,
          podsAtSize: 2,
          cells: [{}, { resource: "memory", desired: "128Mi", effective: "200Mi" }, {}],
        },
        appliedFilters: [{ name: "floor-clamped", metadata: { rule: "AutomationStrategy/gentle" } }],
      });
    expect(await web.applied("slow")).toBe("InEffect");
    expect((await web.held()).cells[0]).toMatchObject({
      value: "0.1",
      claimedBy: [`${kube.namespace}/slow`],
    });
    expect(JSON.parse((await kube.annotations(first))["baseline-resources"])).toEqual({
      app: { requests: { cpu: "700m", memory: "256Mi" }, limits: { cpu: "1" } },
    });
    expect(stack.logs()).toContainEqual(
      expect.objectContaining({
        msg: "rightsizing summary",
        pod: first.metadata.name,
        rightsizingResult: "RESIZED",
      }),
    );

    await web.annotate("Deployment/web", "pause-until", "infinite");
    await kube.delete("AutomationStrategy/gentle");
    await web.off("slow");
    await expect.poll(web.labelled).toBe(0);
    expect(await web.sizes()).toEqual([
      { ...FULL_SIZE, requests: { cpu: "700m", memory: "256Mi" } },
      FULL_SIZE,
    ]);
    expect([await web.held(), await web.uids()]).toEqual([null, uids]);
    expect((await kube.get("Deployment/web")).spec.template).toEqual(template);
    await expect
      .poll(() => stack.metric("reactor_reaction_latency_seconds_count", { provider: kube.namespace }))
      .toBe(2);
  });

  test("follows the lowest claim, rises to the next in spite of a pause, and is apart from a scale", async ({
    expect,
  }) => {
    const target = { kind: "StatefulSet", name: "web" };
    const { kube, ...web } = await scene(stack, [sized("web", 2, FULL_SIZE, statefulSet)]);
    await web.automate("deep", [resizeTo(target, cpu("100m"))]);
    await web.automate("mild", [resizeTo(target, cpu("300m")), scaleTo(target, 1)]);
    await web.on("deep", "mild");
    await expect.poll(web.cpu).toEqual(["100m"]);
    await expect
      .poll(async () => (await kube.status("mild")).targets)
      .toMatchObject([
        { effective: 1 },
        {
          deferredBy: [`${kube.namespace}/deep`],
          resize: { cells: [{ desired: "300m", effective: "100m" }] },
        },
      ]);

    await web.annotate(`Namespace/${kube.namespace}`, "pause-until", "infinite");
    await web.off("deep");
    await expect.poll(web.cpu).toEqual(["300m"]);
  });

  test("that is blocked has not failed, and goes ahead when the cause is gone", async ({ expect }) => {
    const { kube, kubelet, ...web } = await scene(stack, [sized("web", 1)]);
    const letBeReady = await kubelet.keepUnready("web");
    await web.annotate("Deployment/web", "pause-until", "infinite");
    await web.automate("slow", [resizeTo("web", cpu("100m"))]);
    await web.on("slow");
    await expect.poll(() => web.applied("slow")).toBe("PrecheckFailed");
    await expect
      .poll(web.held)
      .toMatchObject({ precheckSummary: [{ name: "pause-active", metadata: { scope: "pod" } }] });
    await expect
      .poll(() => kube.events("slow", "PrecheckFailed"))
      .toMatchObject([
        { type: "Warning", note: `Deployment/${kube.namespace}/web: pause-active: paused indefinitely` },
      ]);
    expect((await kube.condition("slow", "Ready")).status).toBe("True");

    await web.annotate("Deployment/web", "pause-until", new Date(Date.now() + 1_000).toISOString());
    await expect.poll(() => web.checks("slow")).toContain("min-ready-duration-not-met");
    expect(await web.cpu()).toEqual(["500m"]);
    await letBeReady();
    await expect.poll(web.cpu).toEqual(["100m"]);
  });

  test("writes nothing in a protected namespace", async ({ expect }) => {
    const web = await scene(stack, [sized("web", 1)], { namespace: "kube-extras" });
    await web.automate("slow", [resizeTo("web", cpu("100m"))]);
    await web.on("slow");
    await expect.poll(() => web.checks("slow")).toEqual(["namespace-protected"]);
    expect([await web.held(), await web.cpu()]).toEqual([null, ["500m"]]);
  });

  test("stays within a LimitRange and the room on the node", async ({ expect }) => {
    const range = object("v1", "LimitRange", "range", {
      limits: [{ type: "Container", min: { memory: "100Mi" } }],
    });
    const kubelet = { allocatable: { cpu: "1500m", memory: "8Gi" } };
    const web = await scene(stack, [range, sized("web", 2)], { kubelet });
    await web.automate("odd", [resizeTo("web", { requests: { cpu: "800m", memory: "64Mi" } })]);
    await web.on("odd");
    await expect
      .poll(() => web.filters("odd"))
      .toEqual(["limit-range-violated", "node-capacity-insufficient"]);
    expect(await web.applied("odd")).toBe("ActionsFiltered");
    expect(await web.cpu()).toEqual(["800m", "500m"]);
    expect((await web.held()).cells).toMatchObject([{ resource: "cpu" }]);
  });

  test("stops at a quota, and its release waits for one without evicting, even after deletion", async ({
    expect,
  }) => {
    const quota = object("v1", "ResourceQuota", "team", { hard: { "requests.cpu": "600m" } });
    const { kube, ...web } = await scene(stack, [quota, quick, sized("web", 1)]);
    const uids = await web.uids();
    const setQuota = (hard) => kube.patch(quota, { spec: { hard: { "requests.cpu": hard } } });
    await web.automate("grow", [resizeTo("web", cpu("900m"))]);
    await web.automate("slow", [resizeTo("web", cpu("100m"))], { strategy: "quick" });
    await web.on("grow");
    await expect.poll(() => web.checks("grow")).toEqual(["resource-quota-exceeded"]);
    await kube.delete("Automation/grow");

    await web.on("slow");
    await expect.poll(web.cpu).toEqual(["100m"]);
    await setQuota("200m");
    await expect.poll(async () => (await kube.get(quota)).status.hard["requests.cpu"]).toBe("200m");
    await web.off("slow");
    await expect.poll(() => web.applied("slow")).toBe("ReleasePending");
    expect((await kube.condition("slow", "Ready")).status).toBe("True");
    await kube.delete("Automation/slow");
    await expect.poll(() => kube.find("Automation/slow")).toBeUndefined();

    await setQuota("600m");
    await expect.poll(web.cpu).toEqual(["500m"]);
    expect(await web.uids()).toEqual(uids);
  });

  test("hands a resource back when an HPA comes to measure it", async ({ expect }) => {
    const { kube, ...web } = await scene(stack, [sized("web", 1)]);
    await web.automate("slow", [resizeTo("web", { requests: { cpu: "100m", memory: "128Mi" } })]);
    await web.on("slow");
    await expect.poll(web.cpu).toEqual(["100m"]);
    await kube.create(
      object("autoscaling/v2", "HorizontalPodAutoscaler", "web", { scaleTargetRef: WEB, maxReplicas: 3 }),
    );
    await expect.poll(web.sizes).toMatchObject([{ requests: { cpu: "500m", memory: "128Mi" } }]);
    await expect.poll(() => web.filters("slow")).toEqual(["hpa-resource-managed"]);
    await expect
      .poll(() => kube.events("web", "ActionFilteredByAutoscaler"))
      .toMatchObject([
        {
          type: "Normal",
          regarding: { kind: "Deployment" },
          note: expect.stringContaining("app requests.cpu"),
        },
      ]);
  });

  test("follows a VPA's recommendation, also when its CRD is installed later", async ({ expect }) => {
    const { kube, ...web } = await scene(stack, [sized("web", 1)]);
    await web.automate("fit", [resizeTo("web", {}, { resize: { fromVPA: "web" } })]);
    await web.on("fit");
    await expect.poll(() => web.filters("fit")).toEqual(["recommendation-unavailable"]);

    await kube.apply(VPA_CRD);
    const spec = { targetRef: WEB, updatePolicy: { updateMode: "Off" } };
    const recommendation = { containerRecommendations: [{ containerName: "app", target: { cpu: "150m" } }] };
    await kube.create({
      ...object("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "web", spec),
      status: { recommendation },
    });
    await expect.poll(web.cpu).toEqual(["150m"]);
  });

  test("of a container that does not exist fails five times, and says which there are", async ({
    expect,
  }) => {
    const { kube, ...web } = await scene(stack, [sized("web", 1)]);
    await web.automate("typo", [resizeTo("web", { name: "ap", ...cpu("100m") })]);
    await web.on("typo");
    await expect.poll(() => web.applied("typo")).toBe("RetryBudgetExhausted");
    expect((await kube.condition("typo", "Ready")).message).toContain(
      'no container "ap" to resize, only app',
    );
    expect([(await kube.status("typo")).lastExecution.attempts, await web.held()]).toEqual([5, null]);
  });

  test("with reversal None leaves the pods small and drops its records", async ({ expect }) => {
    const web = await scene(stack, [sized("web", 1)]);
    await web.automate("slow", [resizeTo("web", cpu("100m"))], { reversal: "None" });
    await web.on("slow");
    await expect.poll(web.cpu).toEqual(["100m"]);
    await web.kube.delete("Automation/slow");
    await expect.poll(web.labelled).toBe(0);
    expect([await web.held(), await web.cpu()]).toEqual([null, ["100m"]]);
  });

  test("finds its workloads by a selector, and restores a pod that leaves its workload", async ({
    expect,
  }) => {
    const { kube, ...web } = await scene(stack, [sized("web", 1)]);
    await web.automate("slow", [resizeTo({ kind: "Deployment", selector: {} }, cpu("100m"))]);
    await web.on("slow");
    await expect.poll(web.cpu).toEqual(["100m"]);
    await kube.patch((await podsOf(kube, "web"))[0], { metadata: { labels: { app: "debug" } } });
    await expect.poll(() => web.cpu("debug")).toEqual(["500m"]);
    await expect
      .poll(async () => (await podsOf(kube, "debug"))[0].metadata.labels)
      .not.toHaveProperty([`${PREFIX}resized`]);
  });

  test("in a dry run shows its sizes and changes nothing", async ({ expect }) => {
    const web = await scene(stack, [sized("web", 1)]);
    await web.automate("slow", [resizeTo("web", cpu("100m"))], { dryRun: true });
    await web.on("slow");
    await expect
      .poll(() => web.entry("slow"))
      .toMatchObject({ resize: { pods: 1, cells: [{ desired: "100m" }] } });
    expect([await web.held(), await web.cpu()]).toEqual([null, ["500m"]]);
  });
});

test("both workers have taken passes, and counted what they decided", async ({ expect }) => {
  const isSummary = ({ msg }) => msg === "rightsizing summary";
  expect([stack.worker, second].map(({ logs }) => logs().some(isSummary))).toEqual([true, true]);
  // Only a resize is outbid or released in this file.
  for (const outcome of ["claimed", "deferred", "released"])
    expect(await stack.metric("reactor_arbitrations_total", { outcome })).toBeGreaterThan(0);
});

test("reactor plan shows a resize and what would stop it, and writes nothing", async ({ expect }) => {
  const web = await scene(stack, [sized("web", 1)]);
  await web.annotate("Deployment/web", "pause-until", "infinite");
  await web.automate("slow", [resizeTo("web", cpu("100m"))]);
  await expect
    .poll(async () => (await stack.cli(["plan", `${web.kube.namespace}:slow=on`])).stdout)
    .toMatch(/100m[\s\S]*pause-active/);
  expect(await web.held()).toBeNull();
});

test("the uninstall sweep restores pods with neither Reactor nor Redis", async ({ expect }) => {
  const web = await scene(stack, [sized("web", 2)]);
  await web.automate("slow", [resizeTo("web", cpu("100m"))]);
  await web.on("slow");
  await expect.poll(web.cpu).toEqual(["100m", "100m"]);
  await stack.stop();
  expect(await stack.cli(["release"])).toMatchObject({ code: 0 });
  expect([await web.sizes(), await web.labelled(), await web.held()]).toEqual([
    [FULL_SIZE, FULL_SIZE],
    0,
    null,
  ]);
});
