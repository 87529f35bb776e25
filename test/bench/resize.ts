import { automation, deployment, eventually, scaleTo, when } from "../support/index.ts";
import { startKubelet } from "../support/kubelet.ts";
import { readyPods, resizeTo, sized, startResizeStack } from "../support/resize.ts";

const IDLE_SAMPLES = 30;

const median = (times: number[]) => times.toSorted((a, b) => a - b)[times.length >> 1];

/** The time from a report to its scale being readable: first on a quiet cluster, then while many pods are resized. */
export async function measureScaleDuringResize({ pods = 200 } = {}) {
  const { kube, report, logs } = await startResizeStack();
  await startKubelet(kube);
  await kube.createAll(
    sized("many", pods),
    // Paused, so that scaling it starts no pods of its own.
    deployment("web", 1, { spec: { paused: true } }),
    automation("shed", { when: when("bench", { shed: "on" }), actions: [scaleTo("web", 0)] }),
    automation("slow", {
      when: when("bench", { slow: "on" }),
      actions: [resizeTo("many", { requests: { cpu: "100m" } })],
    }),
  );
  await readyPods(kube, "many", pods);

  let replicas = 1;
  async function flip() {
    replicas = 1 - replicas;
    const startedAt = performance.now();
    await report("bench", { shed: replicas === 0 ? "on" : "off" });
    await eventually(async () => (await kube.replicas("web")) === replicas, { interval: 1 });
    return performance.now() - startedAt;
  }

  const [idle, busy] = [[], []];
  while (idle.length < IDLE_SAMPLES) idle.push(await flip());
  const resized = () => logs().filter(({ rightsizingResult }) => rightsizingResult === "RESIZED").length;
  const startedAt = performance.now();
  await report("bench", { slow: "on" });
  await eventually(async () => busy.push(await flip()) > 0 && resized() >= pods, {
    timeout: 300_000,
    interval: 20,
  });
  return {
    pods,
    resizeMs: performance.now() - startedAt,
    idleP50Ms: median(idle),
    busyP50Ms: median(busy),
    busyMaxMs: Math.max(...busy),
    scalesDuringResize: busy.length,
  };
}
