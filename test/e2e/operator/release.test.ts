import { describe, expect, test } from "vitest";
import {
  automation,
  cronJob,
  deployment,
  eventually,
  freePort,
  runReactor,
  scaleTo,
  sharedCluster,
  TestKube,
  when,
} from "../../support/index.ts";
import { ANNOTATION_PREFIX } from "../../support/kube.ts";
import { resizeTo } from "../../support/resize.ts";

const FINALIZER = `${ANNOTATION_PREFIX}release-claims`;

/** Metadata as UniFi Reactor v1.5.0 leaves it on a target that it holds. */
const heldBy = (holders: string[], baseline: string, field = "replicas") => ({
  annotations: {
    [`${ANNOTATION_PREFIX}baseline-${field}`]: baseline,
    [`${ANNOTATION_PREFIX}claimed-at`]: "2025-01-01T03:00:00Z",
    [`${ANNOTATION_PREFIX}claimed-by`]: holders.join(","),
  },
});

const shedding = (name: string, actions, spec = {}, finalizers = [FINALIZER]) =>
  automation(name, { when: when("unifi", { ups: "on-battery" }), actions, ...spec }, { finalizers });

async function setUp() {
  const kube = await (await sharedCluster()).namespace();
  const release = (env = {}, ...args: string[]) =>
    runReactor(["release", ...args], {
      env: { KUBECONFIG: kube.kubeconfig, WATCH_NAMESPACE: kube.namespace, ...env },
    });
  return { kube, release, id: (name: string) => `${kube.namespace}/${name}` };
}

describe.concurrent("reactor release", () => {
  test("leaves the record of a resize outside WATCH_NAMESPACE, whose pods it would not restore", async () => {
    const [{ kube, release }, { kube: other }] = [await setUp(), await setUp()];
    await other.create(
      deployment("far", 1, { annotations: { [`${ANNOTATION_PREFIX}held-resources`]: "{}" } }),
    );
    const target = { kind: "Deployment", name: "far", namespace: other.namespace };
    await kube.create(shedding("a", [resizeTo("far", { requests: { cpu: "100m" } }, { target })]));

    expect((await release()).code).toBe(0);
    expect(await other.annotations("far")).toHaveProperty("held-resources");
  });

  test("gives back whatever carries the annotations, with no Redis and no worker", async () => {
    const { kube, release, id } = await setUp();
    const optional = { kind: "Deployment", selector: { matchLabels: { tier: "optional" } } };
    await kube.createAll(
      deployment("plain", 0, heldBy([id("a")], "3")),
      deployment("shared", 0, heldBy([id("a"), id("b")], "5")),
      deployment("selected", 0, { ...heldBy([id("b")], "4"), labels: { tier: "optional" } }),
      deployment("unnamed", 0, heldBy([id("gone")], "2")),
      deployment("stays-down", 0, heldBy([id("none")], "2")),
      deployment("mangled", 1, heldBy([id("a")], "many")),
      deployment("never-held", 7),
      cronJob("backup", true, heldBy([id("gone")], "false", "suspend")),
      shedding(
        "a",
        ["plain", "shared", "mangled", "never-held"].map((name) => scaleTo(name, 0)),
        { onExit: [scaleTo("never-held", 1)] },
      ),
      shedding(
        "b",
        [scaleTo("shared", 0), scaleTo(optional, 0)],
        { onExit: [scaleTo("shared", 2), scaleTo(optional, 1)] },
        [FINALIZER, "example.com/keep"],
      ),
      shedding("none", [scaleTo("stays-down", 0)], { reversal: "None" }),
      shedding("rehearsal", [scaleTo("plain", 0)], { dryRun: true, onExit: [scaleTo("plain", 0)] }),
    );

    const rehearsed = await release({}, "--dry-run");
    expect(rehearsed.stdout).toContain(`Deployment/${id("plain")}: would be released to 3 replicas`);
    expect(await kube.replicas("plain")).toBe(0);

    const { code, stdout } = await release();
    expect(code).toBe(0);
    expect(stdout).toContain(`Deployment/${id("shared")}: released to 2 replicas`);
    const expected = {
      plain: 3,
      shared: 2,
      selected: 1,
      unnamed: 2,
      "stays-down": 0,
      mangled: 1,
      "never-held": 7,
    };
    for (const [name, replicas] of Object.entries(expected)) {
      expect([name, await kube.replicas(name), await kube.annotations(name)]).toEqual([name, replicas, {}]);
    }
    expect((await kube.get("CronJob/backup")).spec.suspend).toBe(false);
    expect((await kube.get("Automation/a")).metadata.finalizers).toBeUndefined();
    expect((await kube.get("Automation/b")).metadata.finalizers).toEqual(["example.com/keep"]);
    expect((await release()).stdout).toBe("Nothing was held.\n");
  });

  test("keeps to its namespace, and takes no reversal from one that is not trusted", async () => {
    const [{ kube, release, id }, other] = await Promise.all([setUp(), setUp()]);
    const elsewhere = (name: string) => ({ kind: "Deployment", name, namespace: other.kube.namespace });
    await other.kube.createAll(
      deployment("unrelated", 0, heldBy([other.id("theirs")], "3")),
      deployment("reached", 0, heldBy([id("holder")], "3")),
    );
    await kube.createAll(
      deployment("both", 0, heldBy([id("holder"), other.id("theirs")], "3")),
      shedding("holder", [scaleTo(elsewhere("reached"), 0)]),
      shedding("bystander", [scaleTo(elsewhere("reached"), 0)], {
        onExit: [scaleTo(elsewhere("reached"), 0)],
      }),
    );
    await release({ REACTOR_TRUSTED_NAMESPACES: "nobody" });
    expect(await other.kube.replicas("reached")).toBe(3);
    expect(await other.kube.replicas("unrelated")).toBe(0);
    expect(await kube.replicas("both")).toBe(0);
    expect((await kube.annotations("both"))["claimed-by"]).toBe(other.id("theirs"));
  });

  test("reports a target that refuses, keeps its baseline, and goes on", async () => {
    const { kube, release, id } = await setUp();
    await kube.createAll(
      deployment("refusing", 0, heldBy([id("a")], "3")),
      deployment("willing", 0, heldBy([id("a")], "2")),
      shedding("a", [scaleTo("refusing", 0), scaleTo("willing", 0)]),
    );
    await kube.refuseWrites("refusing", { only: "scale" });
    const { code, stdout } = await release();
    expect(code).toBe(0);
    expect(stdout).toMatch(/refusing: skipped: .*refused by the test's policy[\s\S]*Finished with 1 error/);
    expect((await kube.annotations("refusing"))["baseline-replicas"]).toBe("3");
    expect(await kube.replicas("willing")).toBe(2);
    expect((await kube.get("Automation/a")).metadata.finalizers).toBeUndefined();
  });

  test("waits for the workers to stop before it releases", async () => {
    const { kube, release, id } = await setUp();
    await kube.createAll(deployment("reactor", 2), deployment("web", 0, heldBy([id("a")], "3")));
    await kube.patch("Deployment/reactor", { status: { replicas: 2 } }, "status");
    const running = release({ MANAGER_NAMESPACE: kube.namespace, MANAGER_DEPLOYMENT: "reactor" });
    await eventually(async () => (await kube.replicas("reactor")) === 0);
    const stopped = await kube.patch("Deployment/reactor", { status: { replicas: 0 } }, "status");

    expect((await running).stdout).toMatch(/reactor: stopped\n.*web: released to 3 replicas/);
    const released = await kube.get("Deployment/web");
    expect(Number(released.metadata.resourceVersion)).toBeGreaterThan(
      Number(stopped.metadata.resourceVersion),
    );
  });

  test("fails when Automations cannot be listed", async () => {
    const { kube, release } = await setUp();
    const unreachable = new TestKube({ ...kube.access, url: `https://127.0.0.1:${await freePort()}` });
    const { code, stderr } = await release({ KUBECONFIG: unreachable.kubeconfig });
    expect(code).toBe(1);
    expect(stderr).toMatch(
      /^reactor: Cannot list Automations \(cannot reach the API server .*check KUBECONFIG.*\n$/,
    );
  });
});
