import { beforeAll, describe, test } from "vitest";
import { cronJob, deployment, scaleTo, startStack, statefulSet } from "../../support/index.ts";
import { ANNOTATION_PREFIX } from "../../support/kube.ts";
import { outage, released, settled } from "../../support/outage.ts";

let stack;
let kube;
beforeAll(async () => {
  stack = await startStack();
  kube = stack.kube;
});

const withPolicy = (name, replicas, whenScaled) =>
  statefulSet(name, replicas, { spec: { persistentVolumeClaimRetentionPolicy: { whenScaled } } });
const scaleSet = (name, replicas) => scaleTo({ kind: "StatefulSet", name }, replicas);

describe.concurrent("a StatefulSet that deletes its volumes when scaled", () => {
  test("is declined, as plan and doctor foretell, until its owner allows the loss", async ({ expect }) => {
    const lab = outage(stack, "db");
    await kube.createAll(withPolicy("db", 3, "Delete"), withPolicy("kept", 3, "Retain"));
    await lab.automate({ actions: [scaleSet("db", 1), scaleSet("kept", 0)] });
    await lab.reportCalm();
    for (const command of [["plan", "lab:db=out"], ["doctor"]]) {
      expect((await stack.cli(command)).stdout).toMatch(/TargetWouldLoseData.*whenScaled/s);
    }

    await lab.begin();
    await settled(kube, "db", { matching: true, reason: "TargetWouldLoseData" });
    expect(await kube.condition("db", "Applied")).toMatchObject({
      status: "False",
      message: expect.stringContaining("persistentVolumeClaimRetentionPolicy.whenScaled"),
    });
    expect([await kube.replicas("StatefulSet/db"), await kube.replicas("StatefulSet/kept")]).toEqual([3, 0]);

    await kube.patch("StatefulSet/db", {
      metadata: { annotations: { [`${ANNOTATION_PREFIX}allow-data-loss`]: "true" } },
    });
    await expect.poll(() => kube.replicas("StatefulSet/db")).toBe(1);
    await lab.end();
    expect(await released(kube, "StatefulSet/db")).toBe(3);
  });

  test("is not scaled down by a release either", async ({ expect }) => {
    const lab = outage(stack, "spare");
    await kube.create(withPolicy("spare", 1, "Delete"));
    await lab.automate({ actions: [scaleSet("spare", 2)] });
    await lab.begin();
    await expect.poll(() => kube.replicas("StatefulSet/spare")).toBe(2);
    await lab.end();
    expect(await released(kube, "StatefulSet/spare")).toBe(2);
    await expect
      .poll(() => kube.events("spare", "TargetReleased"))
      .toMatchObject([{ note: expect.stringContaining("whenScaled") }]);
  });
});

describe.concurrent("a parked workload", () => {
  test.for([
    ["stays parked under a selector", "selected", {}, {}, [0, 1], [0, 3]],
    ["stays parked when onExit declares a level", "declared", {}, { replicas: 5 }, [0, 1], [0, 5]],
    ["starts under a selector with onlyLower: false", "raised", { onlyLower: false }, {}, [1, 1], [0, 3]],
  ])("%s", async ([_, name, claim, exit, during, after], { expect }) => {
    const lab = outage(stack, name);
    const labels = { group: name };
    const names = [`${name}-parked`, `${name}-running`];
    await kube.createAll(deployment(names[0], 0, { labels }), deployment(names[1], 3, { labels }));
    const target = { kind: "Deployment", selector: { matchLabels: labels } };
    const onExit = exit.replicas && [scaleTo(target, exit.replicas)];
    await lab.automate({ actions: [scaleTo(target, 1, claim)], onExit });
    await lab.begin();
    await expect
      .poll(async () => (await settled(kube, name, { matching: true, reason: "InEffect" })).targetCount)
      .toBe(2);
    await expect.poll(() => Promise.all(names.map((each) => kube.replicas(each)))).toEqual(during);
    await lab.end();
    expect(await Promise.all(names.map((each) => released(kube, each)))).toEqual(after);
  });

  test.for([
    ["starts when it is named, as a fallback", "fallback", {}, 1],
    ["stays parked when it is named with onlyLower", "named", { onlyLower: true }, 0],
  ])("%s", async ([_, name, claim, during], { expect }) => {
    const lab = outage(stack, name);
    await lab.shed(0, { actions: [scaleTo(name, 1, claim)] });
    expect(await kube.replicas(name)).toBe(during);
    await lab.end();
    expect(await released(kube, name)).toBe(0);
  });

  test("that is a suspended CronJob is not resumed by a selector", async ({ expect }) => {
    const lab = outage(stack, "nightly");
    await kube.create(cronJob("nightly", true));
    const target = { kind: "CronJob", selector: {} };
    await lab.automate({ actions: [{ type: "kubernetes.cronjob.suspend", target, suspended: false }] });
    await lab.begin();
    await expect
      .poll(() => kube.annotations("CronJob/nightly"))
      .toMatchObject({ "baseline-suspend": "true" });
    await settled(kube, "nightly", { matching: true, reason: "InEffect" });
    expect((await kube.get("CronJob/nightly")).spec.suspend).toBe(true);
  });
});
