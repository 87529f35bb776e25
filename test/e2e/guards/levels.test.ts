import { beforeAll, describe, test } from "vitest";
import {
  automation,
  cronJob,
  deployment,
  node,
  scaleTo,
  startCluster,
  startStack,
  when,
} from "../../support/index.ts";
import { POD_CONTROLLERS } from "../../support/kubelet.ts";
import { globalConfiguration, object, resizeTo, strategy } from "../../support/resize.ts";
import { scene } from "./scene.ts";

const guarded = { strategy: "gentle" };

let stack;
beforeAll(async () => {
  const cluster = await startCluster({ controllers: POD_CONTROLLERS });
  // With no resync to lean on, every reaction below comes from a watch or a timer.
  stack = await startStack({ cluster, env: { REACTOR_GUARDS: "true", REACTOR_RESYNC_INTERVAL: "1h" } });
});

describe.concurrent("with guards on", () => {
  test("a floor keeps a replica, and follows an edit of the strategy", async ({ expect }) => {
    const floor = strategy("gentle", { enablement: { replicas: { floor: 2 } } });
    const { kube, ...web } = await scene(stack, [deployment("web", 3), floor]);
    await web.automate("shed", [scaleTo("web", 0)], guarded);
    await web.on("shed");
    await expect
      .poll(() => web.entry("shed"))
      .toMatchObject({
        effective: 2,
        appliedFilters: [
          { name: "floor-clamped", metadata: { originalDesired: "0" }, targets: [{ resource: "replicas" }] },
        ],
      });
    expect([await kube.replicas("web"), await web.applied("shed")]).toEqual([2, "InEffect"]);
    await kube.patch(floor, { spec: { enablement: { replicas: { floor: 1 } } } });
    await expect.poll(() => kube.replicas("web")).toBe(1);
  });

  test("a pause stops only claims that name a strategy, ends on time, and never stops a release", async ({
    expect,
  }) => {
    const { kube, ...web } = await scene(stack, [
      deployment("web", 1),
      deployment("plain", 1),
      strategy("gentle"),
    ]);
    const pause = (until) => web.annotate(`Namespace/${kube.namespace}`, "pause-until", until);
    await pause("infinite");
    await web.automate("shed", [scaleTo("web", 0)], guarded);
    await web.automate("plain", [scaleTo("plain", 0)]);
    await web.on("shed", "plain");
    await expect.poll(() => kube.replicas("plain")).toBe(0);
    await expect.poll(() => web.checks("shed")).toEqual(["pause-active"]);
    expect([await kube.replicas("web"), await kube.annotations("web")]).toEqual([1, {}]);
    expect([await web.applied("shed"), (await kube.condition("shed", "Ready")).status]).toEqual([
      "PrecheckFailed",
      "True",
    ]);

    await pause(new Date(Date.now() + 1_500).toISOString());
    await expect.poll(() => kube.replicas("web")).toBe(0);
    await pause("infinite");
    await expect.poll(() => web.checks("shed")).toEqual(["pause-active"]);
    expect(await kube.replicas("web")).toBe(0);
    await web.off("shed");
    await expect.poll(() => kube.replicas("web")).toBe(1);
  });

  test("a strategy that is missing or invalid blocks a suspend until it is put right", async ({ expect }) => {
    const { kube, ...jobs } = await scene(stack, [cronJob("backup")]);
    await jobs.automate(
      "shed",
      [{ type: "kubernetes.cronjob.suspend", target: { kind: "CronJob", name: "backup" } }],
      guarded,
    );
    await jobs.on("shed");
    const message = async () => (await jobs.entry("shed"))?.failedChecks?.[0].message;
    await expect.poll(message).toBe("AutomationStrategy/gentle does not exist");
    await kube.create(
      strategy("gentle", { scheduling: { inclusionWindows: [{ timezone: "Europe/Brusels" }] } }),
    );
    await expect.poll(message).toContain("must be an IANA time zone");
    await kube.patch("AutomationStrategy/gentle", { spec: { scheduling: null } });
    await expect.poll(async () => (await kube.get("CronJob/backup")).spec.suspend).toBe(true);
  });

  test("a closed window keeps a node schedulable and says when it opens", async ({ expect }) => {
    const opens = new Date(Date.now() + 2 * 86_400_000);
    const weekdays = [opens.toLocaleDateString("en-US", { weekday: "short", timeZone: "UTC" })];
    const later = strategy("gentle", { scheduling: { inclusionWindows: [{ weekdays }] } });
    const { kube, ...nodes } = await scene(stack, [node("gpu-box"), later]);
    await nodes.automate(
      "shed",
      [{ type: "kubernetes.cordon", target: { kind: "Node", name: "gpu-box" } }],
      guarded,
    );
    await nodes.on("shed");
    const nextAllowedAt = `${opens.toISOString().slice(0, 10)}T00:00:00Z`;
    await expect
      .poll(() => nodes.entry("shed"))
      .toMatchObject({ failedChecks: [{ metadata: { nextAllowedAt } }] });
    expect((await kube.get("Node/gpu-box")).spec.unschedulable).toBeUndefined();
  });

  test("a quota blocks scaling up until it has room", async ({ expect }) => {
    const quota = object("v1", "ResourceQuota", "team", { hard: { pods: "2" } });
    const { kube, ...web } = await scene(stack, [quota, deployment("web", 1), strategy("gentle")]);
    await web.quotaUsed("pods", "1");
    await web.automate("grow", [scaleTo("web", 3)], guarded);
    await web.on("grow");
    await expect.poll(() => web.checks("grow")).toEqual(["resource-quota-exceeded"]);
    await kube.patch(quota, { spec: { hard: { pods: "3" } } });
    await expect.poll(() => kube.replicas("web")).toBe(3);
  });

  test("the defaults protect kube-* until a configuration says otherwise", async ({ expect }) => {
    const { kube, ...web } = await scene(stack, [deployment("web", 1), strategy("gentle")], {
      namespace: "kube-extras",
    });
    await web.automate("shed", [scaleTo("web", 0)], guarded);
    await web.on("shed");
    await expect.poll(() => web.checks("shed")).toEqual(["namespace-protected"]);
    await expect(kube.create({ ...globalConfiguration(), metadata: { name: "mine" } })).rejects.toThrow(
      "global-config",
    );
    await kube.create(globalConfiguration({ protectedNamespacePatterns: ["kube-system"] }));
    await expect.poll(() => kube.replicas("web")).toBe(0);
  });
});

test("with both switched off, an Automation that needs one names the setting", async ({ expect }) => {
  const { kube, report } = await startStack();
  const onBattery = when("nut", { ups: "on-battery" });
  await kube.createAll(
    deployment("web", 2),
    automation("guarded", { when: onBattery, actions: [scaleTo("web", 0)], strategyRef: { name: "gentle" } }),
    automation("resized", { when: onBattery, actions: [resizeTo("web", { requests: { cpu: "100m" } })] }),
  );
  await report("nut", { ups: "on-battery" });
  const conditions = async (name) => JSON.stringify((await kube.status(name)).conditions ?? []);
  await expect.poll(() => conditions("guarded")).toContain("REACTOR_GUARDS");
  await expect.poll(() => conditions("resized")).toContain("REACTOR_RESIZE");
  expect(await kube.replicas("web")).toBe(2);
});
