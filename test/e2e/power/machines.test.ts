import { beforeAll, describe, test } from "vitest";
import { BOARDS } from "../../support/boards.ts";
import { deployment, eventually, scaleTo, startCluster } from "../../support/index.ts";
import { MACHINE_CLUSTER } from "../../support/machines.ts";
import { barrier } from "../../support/outage.ts";
import { leaningTo, powerOff, startScene } from "./scene.ts";

const PROTECTED = { "reactor.robbeverhelst.com/protected": "true" };
const MACHINES = {
  keeper: { way: false },
  whole: { board: BOARDS.idrac },
  budget: { way: "redfishRoot" },
  brief: {},
  lost: { way: "toggle", bootMs: 0 },
  woken: { way: "offAndWake", faults: { onsToLose: 2 } },
  again: { way: "pair" },
  "was-off": {},
  shared: {},
  invaded: {},
  refusing: { board: BOARDS.lenovo, faults: { refusesResets: true } },
  deleted: {},
  unplugged: {},
  "two-ways": { way: "redfishAndWake" },
  locked: {},
  exempt: {},
  guarded: {},
  swept: { way: "toggle" },
};

let scene, stack, kube;
beforeAll(async () => {
  const cluster = await startCluster({ ...MACHINE_CLUSTER, nodeGraceMs: 9_000 });
  // Only a pod that asks for a machine gets onto it, so that the tests can run at once.
  scene = await startScene(cluster, MACHINES, { workers: 2, env: { REACTOR_RESYNC_INTERVAL: "1h" } });
  ({ stack, kube } = scene);
});

/** Its pods go to this machine, and when that takes none, to the one that stays on. */
function workloadOn(name: string, replicas = 1) {
  const manifest = leaningTo(name, { machine: name }, replicas);
  const matchExpressions = [{ key: "machine", operator: "In", values: [name, "keeper"] }];
  manifest.spec.template.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution = {
    nodeSelectorTerms: [{ matchExpressions }],
  };
  return manifest;
}

/** Runs a pod on the machine that a disruption budget does not let go. */
async function pin(name: string) {
  const spec = { minAvailable: 1, selector: { matchLabels: { app: name } } };
  await kube.createAll(workloadOn(name), {
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata: { name },
    spec,
  });
  await eventually(async () => (await kube.get(`PodDisruptionBudget/${name}`)).status.currentHealthy === 1);
}

async function switchedOff(name: string, spec = {}) {
  const outage = scene.outageOf(name);
  await outage.automate(spec);
  await outage.begin();
  await outage.shows("off");
  return outage;
}

/** For all machines together: the metric names none. */
const requestsCounted = (direction: string, result: string) =>
  stack.metric("reactor_node_power_requests_total", { direction, result });

describe.concurrent("a machine", () => {
  test("is drained and shut down, and is Ready and uncordoned before the stage before it returns", async ({
    expect,
  }) => {
    await kube.createAll(
      workloadOn("whole", 2),
      deployment("first", 1, {
        spec: { template: workloadOn("keeper").spec.template, selector: { matchLabels: { app: "keeper" } } },
      }),
    );
    await scene.runs("whole", 2);
    const bootId = scene.machines.whole.bootId();
    const outage = await switchedOff("whole", {
      actions: [scaleTo("first", 0), powerOff("whole", { stage: 1 })],
    });
    const { machine } = outage;

    expect(machine.shutdowns).toEqual([{ pods: [] }]);
    await expect.poll(async () => (await kube.get("Deployment/whole")).status.readyReplicas).toBe(2);
    expect(await scene.marksOn("whole")).toMatchObject({
      cordoned: true,
      tainted: true,
      annotations: {
        "baseline-power": "on",
        "baseline-boot-id": bootId,
        "claimed-by": outage.id,
        "baseline-unschedulable": "false",
      },
    });
    expect(await stack.metric("reactor_node_power_state", { node: "whole", state: "off" })).toBeGreaterThan(
      0,
    );
    expect((await stack.cli(["status"])).stdout).toMatch(/Node\/whole +held +off +on/);
    expect((await stack.cli(["plan", "lab:whole=ok"])).stdout).toMatch(/Node\/whole +be released +off → on/);

    const finishBoot = machine.holdBoot();
    await outage.end();
    await outage.shows("booting");
    await barrier(stack);
    expect(await scene.marksOn("whole")).toMatchObject({ cordoned: true, tainted: true });
    expect(await kube.replicas("first")).toBe(0);

    finishBoot();
    await expect.poll(() => kube.replicas("first")).toBe(1);
    expect(await scene.marksOn("whole")).toEqual({ cordoned: false, tainted: false, annotations: {} });
    expect(machine.requests).toEqual(["GracefulShutdown", "On"]);
    for (const direction of ["off", "on"])
      expect(await requestsCounted(direction, "success")).toBeGreaterThan(0);
    const { managedFields } = (await kube.get("Node/whole")).metadata;
    expect(managedFields.map(({ manager }) => manager)).not.toContain("reactor");
    await expect
      .poll(async () => (await outage.reasons()).filter((reason) => /^Machine(?!NotBack)/.test(reason)))
      .toEqual(["MachineDraining", "MachineShuttingDown", "MachineOff", "MachineSwitchedOn", "MachineBack"]);
  });

  test("honours a disruption budget until its drain times out, and then warns and shuts down", async ({
    expect,
  }) => {
    await pin("budget");
    const outage = await switchedOff("budget", { actions: [powerOff("budget", { drainTimeoutSeconds: 2 })] });
    expect(outage.machine.shutdowns).toEqual([{ pods: [expect.stringContaining("/budget-")] }]);
    await expect.poll(outage.reasons).toContain("DrainTimedOut");
  });

  test("is only uncordoned if the power returns during its drain", async ({ expect }) => {
    await pin("brief");
    const outage = scene.outageOf("brief");
    await outage.automate();
    await outage.begin();
    await expect.poll(async () => (await outage.shows("draining")).power.podsLeft).toBe(1);
    await outage.end();
    await scene.unmarked("brief");
    expect(outage.machine.requests).toEqual([]);
  });

  test("is not taken for back while it is shutting down, and its one button is pressed once each way", async ({
    expect,
  }) => {
    const outage = scene.outageOf("lost");
    const finishShutdown = outage.machine.holdShutdown();
    await outage.automate();
    await outage.begin();
    await outage.shows("shutting down");
    await outage.end();
    expect(await outage.says("ReleasePending")).toBe("Node/lost is still shutting down");
    expect(await scene.marksOn("lost")).toMatchObject({ cordoned: true, tainted: true });

    finishShutdown();
    await scene.unmarked("lost");
    expect(outage.machine.state()).toBe("on");
    expect(outage.machine.requests).toEqual(["button", "button"]);
  });

  test("is woken again until it comes", async ({ expect }) => {
    const outage = await switchedOff("woken");
    await outage.end();
    await scene.unmarked("woken");
    expect(outage.machine.requests.slice(0, 4)).toEqual(["off", "wake", "wake", "wake"]);
    expect(outage.machine.state()).toBe("on");
  });

  test("that is booting when the power fails again is shut down once it is up, and still comes back", async ({
    expect,
  }) => {
    const outage = await switchedOff("again");
    const { machine } = outage;
    const finishBoot = machine.holdBoot();
    await outage.end();
    await expect.poll(machine.state).toBe("booting");
    await outage.begin();
    await outage.says("InEffect");
    finishBoot();
    await expect.poll(() => machine.shutdowns.length).toBe(2);
    expect((await outage.shows("off")).power.baseline).toBe("on");

    await outage.end();
    await scene.unmarked("again");
    expect(machine.requests).toEqual(["off", "on", "off", "on"]);
  });

  test("that was off stays off", async ({ expect }) => {
    const machine = scene.machines["was-off"];
    machine.byHand.shutDown();
    await expect.poll(machine.readiness).toBe("Unknown");
    const outage = await switchedOff("was-off");
    expect((await outage.shows("off")).power.baseline).toBe("off");
    await outage.end();
    await scene.unmarked("was-off");
    expect([machine.state(), machine.requests]).toEqual(["off", []]);
  });

  test("stays off until its last claim ends, and cordoned until a cordon's does", async ({ expect }) => {
    const [second, cordon] = ["shared-too", "shared-cordon"].map(scene.outageOf);
    await second.automate({ actions: [powerOff({ selector: { matchLabels: { machine: "shared" } } })] });
    await cordon.automate({
      actions: [{ type: "kubernetes.cordon", target: { kind: "Node", name: "shared" } }],
    });
    await Promise.all([second.begin(), cordon.begin()]);
    const first = await switchedOff("shared");
    await first.end();
    expect(await first.says("DeferredToOtherAutomation")).toBe(`Node/shared held by ${second.id}`);
    expect(first.machine.state()).toBe("off");

    await second.end();
    await expect
      .poll(() => scene.marksOn("shared"))
      .toMatchObject({ tainted: false, cordoned: true, annotations: { "claimed-by": cordon.id } });
    await cordon.end();
    await scene.unmarked("shared");
    expect(first.machine.requests).toEqual(["GracefulShutdown", "On"]);
  });

  test("is let go if Redis lands on it during its drain, and called back if that happens once it is off", async ({
    expect,
  }) => {
    const redis = {
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: "redis", labels: PROTECTED },
      spec: { ...deployment("redis").spec.template.spec, nodeName: "invaded" },
    };
    await pin("invaded");
    const outage = scene.outageOf("invaded");
    await outage.automate();
    await outage.begin();
    await outage.shows("draining");
    await kube.create(redis);
    expect(await outage.says("TargetProtected")).toBe(
      `Node/invaded: it runs the protected pod ${kube.namespace}/redis`,
    );
    await scene.unmarked("invaded");
    expect(outage.machine.requests).toEqual([]);

    await kube.delete("PodDisruptionBudget/invaded");
    await kube.delete("Pod/redis");
    await outage.shows("off");
    await expect.poll(outage.machine.readiness).toBe("Unknown");
    await kube.create(redis);
    await scene.unmarked("invaded");
    expect(outage.machine.requests).toEqual(["GracefulShutdown", "On"]);
    await outage.end();
  });

  test("that loses its power during its drain is switched on afterwards", async ({ expect }) => {
    await pin("unplugged");
    const outage = scene.outageOf("unplugged");
    await outage.automate();
    await outage.begin();
    await outage.shows("draining");
    outage.machine.byHand.pullPlug();
    await outage.end();
    await scene.unmarked("unplugged");
    expect([outage.machine.state(), outage.machine.requests]).toEqual(["on", ["On"]]);
  });

  test("whose board has died is woken all the same", async ({ expect }) => {
    const outage = await switchedOff("two-ways");
    await outage.machine.setReachable(false);
    await outage.end();
    await scene.unmarked("two-ways");
    expect(outage.machine.requests.slice(0, 2)).toEqual(["GracefulShutdown", "wake"]);
  });

  test("is switched on even while a policy refuses every write to its Node", async ({ expect }) => {
    const outage = await switchedOff("locked");
    const { allow } = await kube.refuseWrites("Node/locked");
    await outage.end();
    await expect.poll(outage.machine.state).toBe("on");
    await allow();
    await stack.cli(["retry", "Node/locked"]);
    await scene.unmarked("locked");
  });

  test("comes back for an exemption, and stays off for good once its baseline is set to off", async ({
    expect,
  }) => {
    const outage = await switchedOff("exempt");
    await stack.cli(["exempt", "Node/exempt", "--for", "1h"]);
    await expect.poll(() => scene.marksOn("exempt")).toMatchObject({ cordoned: false, tainted: false });
    expect(outage.machine.state()).toBe("on");

    await stack.cli(["exempt", "Node/exempt", "--clear"]);
    await expect.poll(() => outage.machine.shutdowns.length).toBe(2);
    await outage.shows("off");
    await kube.kubectl([
      "annotate",
      "--overwrite",
      "node/exempt",
      "reactor.robbeverhelst.com/baseline-power=off",
    ]);
    await outage.end();
    await scene.unmarked("exempt");
    expect(outage.machine.state()).toBe("off");
  });

  test("is not touched while a guard blocks its claim", async ({ expect }) => {
    const outage = scene.outageOf("guarded");
    await outage.automate({ strategyRef: { name: "absent" } });
    await outage.begin();
    expect(await outage.says("PrecheckFailed")).toContain("Node/guarded: strategy-unavailable");
    expect(await scene.marksOn("guarded")).toEqual({ cordoned: false, tainted: false, annotations: {} });
    await outage.end();
  });

  test("whose board refuses the shutdown gets five attempts, and is uncordoned as soon as the claim ends", async ({
    expect,
  }) => {
    const outage = scene.outageOf("refusing");
    await outage.automate();
    await outage.begin();
    expect(await outage.says("RetryBudgetExhausted")).toContain("refuses GracefulShutdown");
    await outage.shows("draining");
    await outage.end();
    await scene.unmarked("refusing");
    expect(outage.machine.shutdowns).toEqual([]);
    expect(await requestsCounted("off", "error")).toBeGreaterThanOrEqual(5);
  });

  test("comes back though its Node loses every annotation, and its Automation is deleted", async ({
    expect,
  }) => {
    const outage = await switchedOff("deleted");
    await kube.patch("Node/deleted", { metadata: { annotations: null } });
    await expect.poll(async () => (await scene.marksOn("deleted")).annotations["baseline-power"]).toBe("on");
    await kube.delete("Automation/deleted");
    await scene.unmarked("deleted");
    expect(outage.machine.state()).toBe("on");
  });
});

test("`reactor release` switches machines on with no worker and no Redis, and says which are not back", async ({
  expect,
}) => {
  const { machine } = await switchedOff("swept");
  await stack.stop();
  const finishBoot = machine.holdBoot();
  expect((await stack.cli(["release", "--dry-run"])).stdout).toContain("Node/swept: would be switched on");
  const elsewhere = await stack.cli(["release"], { env: { WATCH_NAMESPACE: "default" } });
  expect(elsewhere.stdout).toContain(`Node/swept: left to ${kube.namespace}/swept`);
  expect([machine.state(), (await scene.marksOn("swept")).tainted]).toEqual(["off", true]);

  const { stdout } = await stack.cli(["release", "--wait", "1s"]);
  expect(stdout).toContain("Node/swept: skipped: the machine is not back: it is still booting after 1s");
  expect(await scene.marksOn("swept")).toMatchObject({
    cordoned: false,
    tainted: false,
    annotations: { "baseline-power": "on" },
  });

  finishBoot();
  expect((await stack.cli(["release"])).stdout).toContain("Node/swept: switched on, and Ready");
  for (const name of ["swept", "budget"]) await scene.unmarked(name);
  expect([machine.requests, scene.machines.budget.state()]).toEqual([["button", "button"], "on"]);
});
