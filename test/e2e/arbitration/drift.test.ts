import { beforeAll, describe, test } from "vitest";
import { deployment, eventually, startCluster, startStack } from "../../support/index.ts";
import { barrier, outage, released, settled } from "../../support/outage.ts";

let stack;
let kube;
beforeAll(async () => {
  const cluster = await startCluster({ controllers: ["deployment", "replicaset"] });
  stack = await startStack({ cluster, workers: 2, env: { REACTOR_RESYNC_INTERVAL: "2s" } });
  kube = stack.kube;
});

/** Rolls out a new revision, once the controller has copied the present annotations to the old one. */
async function rollOut(name, tag) {
  const caughtUp = async () => {
    const { metadata, status } = await kube.get(`Deployment/${name}`);
    return status.observedGeneration === metadata.generation;
  };
  await eventually(caughtUp);
  await kube.kubectl(["set", "image", `deployment/${name}`, `app=registry.k8s.io/pause:${tag}`]);
  await eventually(caughtUp);
}

describe.concurrent("a held target that someone else changes", () => {
  test("is put back at once, then once per resync, and the other writer is named", async ({ expect }) => {
    const lab = outage(stack, "fought");
    await lab.shed(3);
    const undo = async () => {
      await kube.kubectl([
        "patch",
        "deployment/fought",
        "--field-manager=argocd-controller",
        '-p={"spec":{"replicas":3}}',
      ]);
      await expect.poll(() => kube.replicas("fought")).toBe(0);
    };
    await undo();
    expect((await kube.status("fought")).targets[0].contestedBy).toBeUndefined();
    await undo();
    await undo();

    const writes = () =>
      stack.logs().filter(({ msg, target }) => msg === "target written" && target === lab.ref);
    await expect.poll(writes).toHaveLength(4);
    const times = writes()
      .map(({ time }) => Date.parse(time))
      .sort();
    expect(times[3] - times[1]).toBeGreaterThan(3_000);
    expect((await kube.status("fought")).targets[0].contestedBy).toBe("argocd-controller");
    await expect
      .poll(() => kube.events("fought", "TargetContested"))
      .toMatchObject([{ type: "Warning", note: expect.stringContaining("RespectIgnoreDifferences=true") }]);

    await lab.end();
    expect((await settled(kube, "fought", { matching: false })).targets[0].contestedBy).toBeUndefined();
    expect(await kube.replicas("fought")).toBe(3);
  });

  test.for([0, 5])(
    "keeps its baseline through kubectl replace with %i replicas",
    async (replicas, { expect }) => {
      const name = `replaced-${replicas}`;
      const lab = outage(stack, name);
      await lab.shed(3);
      const before = await kube.annotations(name);
      await eventually(() =>
        kube.kubectl(["replace", "-f", "-"], { input: JSON.stringify(deployment(name, replicas)) }),
      );
      await expect.poll(() => kube.annotations(name)).toEqual(before);
      await expect.poll(() => kube.replicas(name)).toBe(0);
      await lab.end();
      expect(await released(kube, name)).toBe(3);
    },
  );

  test("keeps its baseline through a rollback to before the claim", async ({ expect }) => {
    const lab = outage(stack, "rolled");
    await kube.create(deployment("rolled", 3));
    await rollOut("rolled", "3.9");
    await lab.automate();
    await lab.begin();
    await settled(kube, "rolled", { matching: true });
    await kube.kubectl(["rollout", "undo", "deployment/rolled"]);
    await expect.poll(() => kube.annotations("rolled")).toMatchObject({ "baseline-replicas": "3" });
    await lab.end();
    expect(await released(kube, "rolled")).toBe(3);
  });

  test("is not touched by the annotations that a rollback revives afterwards", async ({ expect }) => {
    const lab = outage(stack, "revived");
    await lab.shed(3);
    await rollOut("revived", "3.9");
    await lab.end();
    await released(kube, "revived");
    await kube.scale("revived", 7);
    await kube.kubectl(["rollout", "undo", "deployment/revived"]);

    const cleanUps = () =>
      stack.logs().filter(({ target, result }) => target === lab.ref && /already ended/.test(result));
    await expect.poll(cleanUps).toHaveLength(1);
    await barrier(stack);
    expect(await released(kube, "revived")).toBe(7);
    expect((await kube.status("revived")).matching).toBe(false);
  });
});
