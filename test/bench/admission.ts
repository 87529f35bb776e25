import { Agent, request } from "node:https";
import { json } from "node:stream/consumers";
import { automation, eventually, when } from "../support/index.ts";
import { startKubelet } from "../support/kubelet.ts";
import { readyPods, resizeTo, sized, startResizeStack } from "../support/resize.ts";

const WARM_UP = 200;

/** The time from sending a real pod's AdmissionReview to having its patch, over one kept-alive TLS connection. */
export async function measureAdmission({ requests = 2_000 } = {}) {
  const { kube, report, admission } = await startResizeStack();
  await startKubelet(kube);
  const actions = [resizeTo("web", { requests: { cpu: "100m" }, limits: { cpu: "250m" } })];
  await kube.createAll(
    sized("web", 1),
    automation("slow", { when: when("nut", { ups: "on-battery" }), actions }),
  );
  const [object] = await readyPods(kube, "web", 1);
  await report("nut", { ups: "on-battery" });

  const agent = new Agent({ ca: admission.ca, keepAlive: true });
  const review = {
    uid: "bench",
    kind: { kind: "Pod" },
    operation: "CREATE",
    namespace: kube.namespace,
    object,
  };
  const body = JSON.stringify({
    apiVersion: "admission.k8s.io/v1",
    kind: "AdmissionReview",
    request: review,
  });
  async function admit() {
    const startedAt = performance.now();
    const { response } = await new Promise((resolve, reject) => {
      request(admission.url, { method: "POST", agent }, (answer) => resolve(json(answer)))
        .on("error", reject)
        .end(body);
    });
    if (!response.patch) throw new Error("The pod was admitted without a patch");
    return performance.now() - startedAt;
  }

  await eventually(admit);
  const times = [];
  for (let sent = 0; sent < WARM_UP + requests; sent++) times.push(await admit());
  agent.destroy();
  const sorted = times.slice(WARM_UP).sort((a, b) => a - b);
  return { requests, p50Ms: sorted[Math.floor(requests * 0.5)], p99Ms: sorted[Math.floor(requests * 0.99)] };
}
