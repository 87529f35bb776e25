import { mkdirSync, writeFileSync } from "node:fs";
import { beforeAll, describe, test } from "vitest";
import { stringify } from "yaml";
import {
  automation,
  cronJob,
  deployment,
  eventually,
  scaleTo,
  scratchFolder,
  startStack,
  when,
} from "../../support/index.ts";
import { automate, outputOf, post, snapshotOf } from "./support.ts";

let stack;
const id = (name: string) => `${stack.namespace}/${name}`;
const plan = (...state: string[]) => post(stack, "plan", { state });
const steps = ({ targets }) =>
  targets.map(
    ({ ref, change, from, to, afterSeconds }) =>
      `${ref.split("/").at(-1)} ${change} ${from}>${to} +${afterSeconds}`,
  );
const restart = (name: string) => ({ type: "kubernetes.restart", target: { kind: "Deployment", name } });

async function report(provider: string, state) {
  await stack.report(provider, state);
  const isStored = ({ name, state: stored }) =>
    name === provider && Object.entries(state).every(([key, value]) => stored[key] === value);
  await eventually(async () => (await snapshotOf(stack)).providers.some(isStored));
}

beforeAll(async () => {
  stack = await startStack({ env: { REACTOR_DETECT_HPA: "true", REACTOR_TRUSTED_NAMESPACES: "nobody" } });
});

describe.concurrent("reactor plan", () => {
  test("foretells what then happens, in both directions, and writes nothing", async ({ expect }) => {
    const { kube } = stack;
    const optional = { kind: "Deployment", selector: { matchLabels: { tier: "optional" } } };
    await kube.createAll(
      deployment("a-web", 3, { labels: { tier: "optional" } }),
      deployment("a-api", 4),
      cronJob("a-job"),
    );
    await report("nut", { ups: "online" });
    await automate(stack, "a", {
      when: when("nut", { ups: "on-battery" }),
      actions: [
        scaleTo(optional, 0),
        scaleTo("a-api", 1),
        { type: "kubernetes.cronjob.suspend", target: { kind: "CronJob", name: "a-job" } },
      ],
      onExit: [scaleTo("a-api", 2), restart("a-web")],
    });
    const version = async () => (await kube.get("Deployment/a-web")).metadata.resourceVersion;
    const before = await version();

    const table = await outputOf(stack, ["plan", " NUT:UPS=On-Battery "]);
    expect(table).toContain("If nut:ups were on-battery (now online)");
    expect(table).toMatch(/a-web +be held +3 replicas → 0 replicas +at once/);
    expect(table).toMatch(/a-job +be held +running → suspended/);
    const missedRun = /a-job will, on release, start a run that was missed.*startingDeadlineSeconds/;
    expect(table).toMatch(missedRun);
    expect(await version()).toBe(before);
    expect((await snapshotOf(stack)).automations.find((each) => each.id === id("a")).matching).toBe(false);

    await report("nut", { ups: "on-battery" });
    const levels = () => Promise.all([kube.replicas("a-api"), kube.replicas("a-web")]);
    await expect.poll(levels).toEqual([1, 0]);
    const own = (each) => each.startsWith("a-");
    await expect
      .poll(async () => steps(await plan("nut:ups=online")).filter(own))
      .toEqual(["a-job release 0>1 +0", "a-api release 1>2 +0", "a-web release 0>3 +0"]);
    const { edgeActions, warnings } = JSON.parse(
      await outputOf(stack, ["plan", "nut:ups=online", "-o", "json"]),
    );
    expect(warnings).toContainEqual(expect.stringMatching(missedRun));
    expect(edgeActions).toContainEqual({
      automation: id("a"),
      type: "kubernetes.restart",
      onExit: true,
      afterSeconds: 0,
      subject: `Deployment/${id("a-web")}`,
    });
    await report("nut", { ups: "online" });
    await expect.poll(levels).toEqual([2, 3]);
  });

  test("puts hold-offs and stages in their order", async ({ expect }) => {
    await stack.kube.createAll(deployment("b-web", 3), deployment("b-db", 1));
    const out = when("b", { power: "out" });
    await automate(stack, "b-trim", { when: out, actions: [scaleTo("b-web", 1)] });
    await automate(stack, "b-stop", {
      when: { ...out, for: "30s" },
      actions: [scaleTo("b-db", 0, { stage: 2 }), scaleTo("b-web", 0, { stage: 1 })],
    });
    expect(await outputOf(stack, ["plan", "b:power=out"])).toMatch(
      /b-web .*3 replicas → 1 replica +at once[\s\S]*b-web .*1 replica → 0 replicas +after 30s, stage 1[\s\S]*b-db .*after 30s, stage 2/,
    );
  });

  test("holds on until `until`, and then releases the last stage first", async ({ expect }) => {
    await stack.kube.createAll(deployment("c-app", 3), deployment("c-db", 1));
    await report("c", { power: "out", charge: "20" });
    await automate(stack, "c", {
      when: { ...when("c", { power: "out" }), clearFor: "2m" },
      until: { provider: "c", match: [{ key: "charge", above: 80 }] },
      actions: [scaleTo("c-app", 0), scaleTo("c-db", 0, { stage: 1 })],
      stageTimeoutSeconds: 1,
    });
    await expect.poll(() => stack.kube.replicas("c-db")).toBe(0);
    const waiting = await plan("c:power=back");
    expect(waiting.automations).toMatchObject([{ wouldMatch: true, waitingFor: "c:charge is above 80" }]);
    expect(waiting.targets).toEqual([]);
    expect(steps(await plan("c:power=back", "c:charge=95"))).toEqual([
      "c-db release 0>1 +120",
      "c-app release 0>3 +120",
    ]);
  });

  test("says what would stand in the way", async ({ expect }) => {
    const scaleTargetRef = { apiVersion: "apps/v1", kind: "Deployment", name: "d-scaled" };
    await stack.kube.createAll(
      ...["d-scaled", "d-guarded", "d-rehearsed"].map((name) => deployment(name, 2)),
      deployment("d-dns", 2, { labels: { "k8s-app": "kube-dns" } }),
      {
        apiVersion: "autoscaling/v2",
        kind: "HorizontalPodAutoscaler",
        metadata: { name: "d" },
        spec: { scaleTargetRef, maxReplicas: 5 },
      },
    );
    const on = when("d", { alarm: "on" });
    await automate(stack, "d", {
      when: on,
      actions: [scaleTo("d-scaled", 0), scaleTo("d-dns", 0), scaleTo("d-missing", 0), restart("d-dns")],
    });
    await automate(stack, "d-guarded", {
      when: on,
      actions: [scaleTo("d-guarded", 0)],
      strategyRef: { name: "careful" },
    });
    await automate(stack, "d-dry", {
      when: on,
      actions: [scaleTo("d-rehearsed", 1), restart("d-dns")],
      dryRun: true,
    });
    await automate(stack, "d-far", {
      when: on,
      actions: [scaleTo({ kind: "Deployment", namespace: "default", name: "d-far" }, 0)],
    });

    const answer = await plan("d:alarm=on", "d:alarn=on");
    expect(answer.targets.filter(({ ref }) => ref.includes("/d-"))).toMatchObject([
      { change: "none", protected: true },
      { change: "none", failedChecks: [{ name: "strategy-unavailable" }] },
      { change: "none", error: "it does not exist" },
      { change: "none", previews: [{ id: id("d-dry"), wants: 1 }] },
      { change: "none", managedBy: `HorizontalPodAutoscaler/${id("d")}` },
    ]);
    expect(answer.automations.find((each) => each.id === id("d-far")).obstacle).toContain(
      "REACTOR_TRUSTED_NAMESPACES",
    );
    expect(answer.edgeActions).toMatchObject([
      { automation: id("d"), skipped: expect.stringContaining("d-missing could not be set") },
    ]);
    expect(answer.warnings).toEqual(["No Automation reads d:alarn; did you mean d:alarm?"]);
  });

  test("-f adds and replaces Automations, and refuses a file with a fault", async ({ expect }) => {
    await stack.kube.createAll(deployment("e-old", 2), deployment("e-new", 3), deployment("e-more", 4));
    await report("e", { wan: "backup" });
    const scaling = (name: string, replicas = 0) => ({
      when: when("e", { wan: "backup" }),
      actions: [scaleTo(name, replicas)],
    });
    await automate(stack, "e", scaling("e-old"));
    await expect.poll(() => stack.kube.replicas("e-old")).toBe(0);

    const input = [automation("e", scaling("e-new")), automation("e-added", scaling("e-more", 1))]
      .map((each) => stringify(each))
      .join("---\n");
    const folder = scratchFolder();
    mkdirSync(`${folder}/apps`);
    writeFileSync(`${folder}/apps/shed.yaml`, input);
    writeFileSync(`${folder}/README.md`, "Not a manifest.");
    const answer = JSON.parse(await outputOf(stack, ["plan", "-f", folder, "-o", "json"]));
    expect(answer.automations.filter(({ source }) => source).map(({ source }) => source)).toEqual([
      "replaced",
      "added",
    ]);
    expect(steps(answer).filter((step) => step.startsWith("e-"))).toEqual([
      "e-more hold 4>1 +0",
      "e-new hold 3>0 +0",
      "e-old release 0>2 +0",
    ]);
    expect(await stack.kube.replicas("e-new")).toBe(3);

    const faulty = await stack.cli(["plan", "-f", "-"], {
      input: stringify(automation("e", scaling("e-new", -1))),
    });
    expect(faulty).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/-:\d+: spec.actions\[0\].replicas/),
    });
  });
});
