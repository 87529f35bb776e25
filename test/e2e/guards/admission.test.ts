import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:tls";
import { beforeAll, describe, test } from "vitest";
import { eventually } from "../../support/index.ts";
import {
  FULL_SIZE,
  globalConfiguration,
  object,
  podsOf,
  readyPods,
  resizeTo,
  sized,
  startResizeStack,
  strategy,
  writeCertificate,
} from "../../support/resize.ts";
import { scene } from "./scene.ts";

const cpu = (value) => ({ requests: { cpu: value } });
const GUARANTEED = { requests: FULL_SIZE.limits, limits: FULL_SIZE.limits };
const quick = strategy("quick", { safetyChecks: { resizeRetryInterval: "300ms" } });

/** What the API server, and so the webhook, makes of one more pod of the workload. It is not stored. */
async function admitAnother(kube, resources = FULL_SIZE) {
  const [{ metadata, spec }] = await podsOf(kube, "web");
  const pod = {
    ...object("v1", "Pod", undefined, { containers: [{ ...spec.containers[0], resources }] }),
    metadata: { generateName: "web-", ownerReferences: metadata.ownerReferences },
  };
  return (await kube.create(pod, { dryRun: true })).spec.containers[0].resources;
}

async function throttled(objects, sizes = cpu("100m"), spec = {}) {
  const web = await scene(stack, objects);
  await web.automate("slow", [resizeTo("web", sizes)], spec);
  await web.on("slow");
  await eventually(async () => (await web.held()) !== null);
  return web;
}

let stack;
beforeAll(async () => {
  stack = await startResizeStack({ configured: false });
});

test("until there is a configuration, no pod is patched or evicted", async ({ expect }) => {
  const web = await throttled([sized("web", 1, GUARANTEED)]);
  await expect.poll(() => web.checks("slow")).toEqual(["common-resize-method"]);
  expect(await admitAnother(web.kube)).toEqual(FULL_SIZE);
  expect((await stack.admin("/readyz")).status).toBe(200);

  await stack.kube.create(globalConfiguration());
  await expect.poll(web.cpu).toEqual(["100m"]);
});

describe.concurrent("with a configuration", () => {
  test("a new pod starts at the held size, and goes back to the size that it came with", async ({
    expect,
  }) => {
    const { kube, kubelet, ...web } = await throttled([sized("web", 1)]);
    await expect.poll(() => admitAnother(kube)).toMatchObject(cpu("100m"));
    await expect.poll(web.cpu).toEqual(["100m"]);
    // A pod that never runs is never resized in place, so its size can only come from admission.
    await kubelet.ignore("web");
    await kube.scale("web", 2);
    await expect.poll(web.cpu).toEqual(["100m", "100m"]);
    expect(await web.labelled()).toBe(2);

    await web.off("slow");
    await expect.poll(web.sizes).toEqual([FULL_SIZE, FULL_SIZE]);
  });

  test("a pod that the held size would make invalid is admitted as it came", async ({ expect }) => {
    const { kube } = await throttled([sized("web", 1)], cpu("800m"));
    await expect.poll(() => admitAnother(kube)).toMatchObject(cpu("800m"));
    const tight = { requests: { cpu: "500m" }, limits: { cpu: "600m" } };
    expect(await admitAnother(kube, tight)).toEqual(tight);
  });

  test("a change of QoS class evicts, within the disruption budget, there and back", async ({ expect }) => {
    const selector = { matchLabels: { app: "web" } };
    const budget = object("policy/v1", "PodDisruptionBudget", "web", { selector, maxUnavailable: 0 });
    const allow = (maxUnavailable) => web.kube.patch(budget, { spec: { maxUnavailable } });
    const web = await throttled([budget, quick, sized("web", 2, GUARANTEED)], cpu("100m"), {
      strategy: "quick",
    });
    await expect.poll(() => web.checks("slow")).toEqual(["too-many-requests"]);
    expect(await web.cpu()).toEqual(["1", "1"]);
    await allow(1);
    await expect.poll(web.cpu).toEqual(["100m", "100m"]);
    await readyPods(web.kube, "web", 2);

    await allow(0);
    await web.off("slow");
    await expect.poll(() => web.applied("slow")).toBe("ReleasePending");
    await allow(1);
    await expect.poll(web.sizes).toEqual([GUARANTEED, GUARANTEED]);
    await expect.poll(() => web.applied("slow")).toBe("InEffect");
  });

  test("a limit that was added is undone by eviction, one pod in each interval", async ({ expect }) => {
    const requests = { cpu: "100m", memory: "64Mi" };
    const slow = strategy("slow", { safetyChecks: { resizeRetryInterval: "2s" } });
    const web = await throttled(
      [slow, sized("web", 2, { requests })],
      { limits: { memory: "128Mi" } },
      { strategy: "slow" },
    );
    await expect.poll(web.sizes).toMatchObject(Array(2).fill({ limits: { memory: "128Mi" } }));
    await web.kubelet.keepUnready("web");
    await web.off("slow");
    await expect.poll(web.sizes).toEqual([{ requests }, { requests }]);

    const evictions = () =>
      stack
        .logs()
        .filter((line) => line.rightsizingResult === "EVICTED" && line.target.includes(web.kube.namespace));
    await expect.poll(evictions).toHaveLength(2);
    const [first, second] = evictions().map(({ time }) => Date.parse(time));
    expect(second - first).toBeGreaterThan(1_000);
  });

  test("a pod that the API server will not resize is evicted instead", async ({ expect }) => {
    const web = await scene(stack, [sized("web", 1)]);
    const [pod] = await podsOf(web.kube, "web");
    const resume = await web.kubelet.ignore("web");
    await web.kube.patch(pod, [{ op: "remove", path: "/status/containerStatuses/0/resources" }], "status");
    await web.automate("slow", [resizeTo("web", cpu("100m"))]);
    await web.on("slow");
    await expect.poll(web.uids).not.toContain(pod.metadata.uid);
    await resume();
    await expect.poll(web.cpu).toEqual(["100m"]);
  });
});

test("a renewed certificate is served without a restart", async ({ expect }) => {
  const { certDir, port } = stack.admission;
  const ca = await writeCertificate(certDir);
  const served = await eventually(async () => {
    const socket = connect({ host: "127.0.0.1", port, ca });
    await once(socket, "secureConnect");
    const { fingerprint256 } = socket.getPeerCertificate();
    socket.end();
    return fingerprint256;
  });
  expect(served).toBe(new X509Certificate(ca).fingerprint256);
});

test("a dead webhook blocks no pod, and what was missed is put right at the next start", async ({
  expect,
}) => {
  const [kept, dropped] = await Promise.all([throttled([sized("web", 1)]), throttled([sized("web", 1)])]);
  await expect.poll(async () => [await kept.cpu(), await dropped.cpu()]).toEqual([["100m"], ["100m"]]);
  await stack.worker.kill();
  await kept.kube.scale("web", 2);
  await readyPods(kept.kube, "web", 2);
  expect((await kept.cpu()).sort()).toEqual(["100m", "500m"]);
  await dropped.kube.patch("Automation/slow", { metadata: { finalizers: null } });
  await dropped.kube.delete("Automation/slow");

  await stack.worker.restart();
  await expect.poll(kept.cpu).toEqual(["100m", "100m"]);
  await expect.poll(dropped.sizes).toEqual([FULL_SIZE]);
  expect(await dropped.held()).toBeNull();
});
