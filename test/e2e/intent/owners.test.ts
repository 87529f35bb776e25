import { beforeAll, describe, test } from "vitest";
import { cronJob, deployment, eventually, scaleTo, startStack } from "../../support/index.ts";
import { barrier, outage, released, settled } from "../../support/outage.ts";

let stack;
let kube;
beforeAll(async () => {
  stack = await startStack({ workers: 1, env: { REACTOR_RESYNC_INTERVAL: "1s" } });
  kube = stack.kube;
});

const apply = (object, ...flags) =>
  kube.kubectl(["apply", ...flags, "-f", "-"], { input: JSON.stringify(object) });
const patchAs = (manager) => (name, replicas) =>
  kube.kubectl([
    "patch",
    `deployment/${name}`,
    `--field-manager=${manager}`,
    "-p",
    JSON.stringify({ spec: { replicas } }),
  ]);
const clientSide = (name, replicas) => apply(deployment(name, replicas));
const serverSide = (name, replicas) => apply(deployment(name, replicas), "--server-side");
const baselineOf = async (name) => (await kube.annotations(name))["baseline-replicas"];

async function hold(name, create = clientSide, level = 0) {
  const lab = outage(stack, name);
  await create(name, 3);
  await lab.automate({ actions: [scaleTo(name, level)] });
  await lab.begin();
  await settled(kube, name, { matching: true, reason: "InEffect" });
  return lab;
}

describe.concurrent("what an owner declares during a hold comes back afterwards", () => {
  test.for([
    ["kubectl apply", "client", clientSide, clientSide, 5],
    ["kubectl apply --server-side", "server", serverSide, serverSide, 5],
    ["Helm 3", "helm", clientSide, patchAs("helm"), 5],
    ["Argo CD", "argo", clientSide, patchAs("argocd-controller"), 5],
    ["kubectl apply of the held level itself", "client-parks", clientSide, clientSide, 0],
    ["a server-side apply of the held level itself", "server-parks", serverSide, serverSide, 0],
  ])("%s", async ([_, name, create, declare, replicas], { expect }) => {
    const lab = await hold(name, create);
    await declare(name, replicas);
    await expect
      .poll(async () => [await baselineOf(name), await kube.replicas(name)])
      .toEqual([`${replicas}`, 0]);
    await expect
      .poll(() => kube.events(name, "BaselineChanged"))
      .toMatchObject([{ note: expect.stringContaining(`return to ${replicas} replicas, not 3 replicas`) }]);
    await lab.end();
    expect(await released(kube, name)).toBe(replicas);
  });

  test.for(["--server-side", "--server-side=false"])(
    "but not the held level that Argo CD echoes, with %s",
    async (flag, { expect }) => {
      const name = `echo-${flag.length}`;
      const sync = (_name, replicas) =>
        apply(deployment(name, replicas), flag, "--field-manager=argocd-controller");
      const lab = await hold(name, sync);
      await sync(name, 0);
      await barrier(stack);
      await lab.end();
      expect(await released(kube, name)).toBe(3);
    },
  );

  test("also after a copy from earlier in the hold is put back", async ({ expect }) => {
    const lab = await hold("copied");
    const copy = JSON.parse(await kube.kubectl(["get", "deployment/copied", "-o", "json"]));
    await clientSide("copied", 5);
    await expect
      .poll(async () => [await baselineOf("copied"), await kube.replicas("copied")])
      .toEqual(["5", 0]);
    copy.metadata.resourceVersion = undefined;
    await eventually(() => kube.kubectl(["replace", "-f", "-"], { input: JSON.stringify(copy) }));
    await lab.end();
    expect(await released(kube, "copied")).toBe(5);
  });
});

test.concurrent.for([
  ["kubectl scale", "scaled", (name) => kube.kubectl(["scale", `deployment/${name}`, "--replicas=5"])],
  ["kubectl patch", "patched", (name) => patchAs("kubectl-patch")(name, 5)],
  ["kubectl edit", "edited", (name) => patchAs("kubectl-edit")(name, 5)],
])("%s during a hold is drift", async ([_, name, change], { expect }) => {
  const lab = await hold(name);
  await change(name);
  await expect.poll(() => kube.replicas(name)).toBe(0);
  await lab.end();
  expect(await released(kube, name)).toBe(3);
});

describe.concurrent("after a release Reactor owns no field", () => {
  const managersOf = async (ref) =>
    (await kube.get(ref)).metadata.managedFields.map(({ manager }) => manager);

  test("so a server-side apply of another count does not conflict", async ({ expect }) => {
    const lab = await hold("handed-back", serverSide, 1);
    await lab.end();
    await released(kube, "handed-back");
    expect(await managersOf("Deployment/handed-back")).toEqual(["kubectl"]);
    await serverSide("handed-back", 4);
    expect(await kube.replicas("handed-back")).toBe(4);
  });

  test("of a CronJob either", async ({ expect }) => {
    const lab = outage(stack, "cron");
    await apply(cronJob("cron"), "--server-side");
    await lab.automate({
      actions: [{ type: "kubernetes.cronjob.suspend", target: { kind: "CronJob", name: "cron" } }],
    });
    await lab.begin();
    await settled(kube, "cron", { matching: true });
    await lab.end();
    await released(kube, "CronJob/cron");
    expect(await managersOf("CronJob/cron")).toEqual(["kubectl"]);
  });
});

test("an apply while Reactor is down counts, though the outage ends before it is back", async ({
  expect,
}) => {
  const lab = await hold("unseen", serverSide);
  await stack.worker.kill();
  await serverSide("unseen", 5);
  await lab.end();
  await stack.worker.restart();
  await barrier(stack);
  expect(await released(kube, "unseen")).toBe(5);
});
