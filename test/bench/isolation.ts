import { Pool } from "undici";
import { startProxiedStack } from "../support/api-proxy.ts";
import {
  automation,
  cronJob,
  deployment,
  eventually,
  scaleTo,
  startCluster,
  startStack,
  when,
} from "../support/index.ts";
import { outage, settled } from "../support/outage.ts";

const CONNECTIONS = 32;
const SENT_BEFORE = 8_000;
const OBJECTS = 200;
const CLOSELY = { timeout: 120_000, interval: 5 };

async function withWorkload(stack) {
  await outage(stack, "web").shed(3);
  await outage(stack, "web").end();
  await settled(stack.kube, "web", { matching: false });
  return stack;
}

/** Milliseconds from the report until this Deployment is at 0. */
async function timeShed(stack, name = "web") {
  const from = performance.now();
  await outage(stack, "web").begin();
  await eventually(async () => (await stack.kube.replicas(name)) === 0, CLOSELY);
  const took = performance.now() - from;
  await stack.stop();
  return took;
}

/** A power cut in the midst of a flood of changing values, which an Automation may name. */
export async function measureFlood({ named }: { named: boolean }) {
  const stack = await withWorkload(await startStack({ workers: 2 }));
  const spec = { when: when("noisy", { value: "never" }), actions: [scaleTo("web", 1)] };
  if (named) await stack.kube.create(automation("noisy", spec)).then(() => settled(stack.kube, "noisy", {}));
  const pool = new Pool(stack.ingest.ingestUrl, { connections: CONNECTIONS });
  const headers = { "x-reactor-token": stack.env.REACTOR_WEBHOOK_TOKEN };
  let [sent, flooding] = [0, true];
  const lanes = Array.from({ length: CONNECTIONS }, async () => {
    while (flooding) {
      const body = JSON.stringify({ state: { value: String(sent++) } });
      await pool.request({ method: "POST", path: "/webhooks/state/noisy", headers, body }).then(
        (answer) => answer.body.dump(),
        () => {},
      );
    }
  });
  await eventually(() => sent >= SENT_BEFORE, CLOSELY);
  const took = await timeShed(stack);
  flooding = false;
  await Promise.all(lanes);
  return took;
}

/** A Deployment's shed just after that of CronJobs whose every write hangs. */
export async function measureHungKind() {
  const stack = await withWorkload(await startProxiedStack());
  await stack.kube.createAll(...Array.from({ length: OBJECTS }, (_, index) => cronJob(`job-${index}`)));
  const jobs = outage(stack, "jobs");
  await jobs.automate({
    actions: [{ type: "kubernetes.cronjob.suspend", target: { kind: "CronJob", selector: {} } }],
  });
  await eventually(async () => (await settled(stack.kube, "jobs", {})).targetCount === OBJECTS);
  const fault = stack.proxy.fail(/^PATCH .*\/cronjobs\//, "hang");
  await jobs.begin();
  await eventually(() => fault.hits() > 0, CLOSELY);
  return timeShed(stack);
}

/** From the last write of a stage of many workloads, none of which has pods, until the next stage is written. */
export async function measureStageWait() {
  const stack = await startStack({ cluster: await startCluster() });
  const { kube } = stack;
  const labels = { tier: "app" };
  await kube.create(deployment("db"));
  for (let index = 0; index < OBJECTS; index++) {
    await kube.create(deployment(`app-${index}`, 1, { labels }));
    // No controller runs, so this says ahead of time that it has seen the shed.
    await kube.patch(`Deployment/app-${index}`, { status: { observedGeneration: 9 } }, "status");
  }
  const lab = outage(stack, "web");
  await lab.automate({
    actions: [
      scaleTo({ kind: "Deployment", selector: { matchLabels: labels } }, 0),
      scaleTo("db", 0, { stage: 1 }),
    ],
  });
  await eventually(async () => (await settled(kube, "web", {})).targetCount === OBJECTS + 1);
  await lab.begin();
  const writes = () => stack.logs().filter(({ msg }) => msg === "target written");
  await eventually(() => writes().length > OBJECTS, { ...CLOSELY, interval: 200 });
  await stack.stop();
  const [lastApp, db] = writes()
    .slice(-2)
    .map(({ time }) => Date.parse(time));
  return db - lastApp;
}
