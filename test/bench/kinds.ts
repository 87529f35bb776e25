import { Agent } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { startProxiedStack } from "../support/api-proxy.ts";
import { automation, cronJob, daemonSet, deployment, onCleanup, pause, when } from "../support/index.ts";
import { ANNOTATION_PREFIX } from "../support/kube.ts";
import { clusterWithKinds, resource } from "../support/operators.ts";
import { inParallel, send, watchLevels } from "./bare-client.ts";
import { namesOf, percentile, populate, residentMb, startFleet } from "./fleet.ts";

const EVERY_KIND = { REACTOR_KINDS: "*" };
const REST_MS = 30_000;
/** A whole number of watches, each of which lasts 30 s. */
const WINDOW_MS = 90_000;
const BARE_CONCURRENCY = 16;

/** Two `serve` processes side by side, each with 20 Automations on Deployments: one with every kind on, one with none. */
export async function measureIdleKinds() {
  const cluster = await clusterWithKinds(EVERY_KIND);
  const stacks = await Promise.all(
    [EVERY_KIND, {}].map((env) =>
      startProxiedStack({ cluster, env, prepare: (kube) => populate(kube, "all", 20) }),
    ),
  );
  await Promise.all(stacks.map((stack) => stack.report("bench", { all: "ok" })));
  await sleep(REST_MS + 5_000);
  for (const { requests } of stacks) requests.length = 0;
  await sleep(WINDOW_MS);
  return stacks.map(({ requests, worker }) => ({ requests: requests.length, mb: residentMb(worker.pid()) }));
}

const field = (name: string, off: unknown, on: unknown) => ({
  patchFor: (isOff: boolean) => ({ spec: { [name]: isOff ? off : on } }),
  isDown: ({ spec }) => spec[name] === off,
});
const OFF_NODES = `${ANNOTATION_PREFIX}paused`;

/** The kinds of the mix, each with the write that a bare client makes. */
const MIX = {
  "apps/v1/deployments": {
    make: (name) => deployment(name),
    ...field("replicas", 0, 1),
    subresource: "/scale",
  },
  "batch/v1/cronjobs": { make: (name) => cronJob(name), ...field("suspend", true, false) },
  "apps/v1/daemonsets": {
    make: (name) => daemonSet(name),
    patchFor: (isOff) => ({
      spec: { template: { spec: { nodeSelector: isOff ? { [OFF_NODES]: "true" } : null } } },
    }),
    isDown: ({ spec }) => spec.template.spec.nodeSelector?.[OFF_NODES] !== undefined,
  },
  "postgresql.cnpg.io/v1/clusters": {
    make: (name) => resource("Cluster", name, { instances: 1 }),
    patchFor: (isOff) => ({ metadata: { annotations: { "cnpg.io/hibernation": isOff ? "on" : null } } }),
    isDown: ({ metadata }) => metadata.annotations?.["cnpg.io/hibernation"] === "on",
  },
  "monitoring.coreos.com/v1/prometheuses": {
    make: (name) => resource("Prometheus", name, { replicas: 1 }),
    ...field("replicas", 0, 1),
  },
  "velero.io/v1/schedules": {
    make: (name) => resource("Schedule", name, { ttl: "1h" }),
    ...field("paused", true, null),
  },
};

const collectionOf = (type: string, namespace: string) =>
  `/apis/${type.replace(/\/\w+$/, `/namespaces/${namespace}$&`)}`;

/** One report sheds objects of six kinds, which one `kind: "*"` finds: the medians of some rounds. */
export async function measureMixedKinds(count: number, rounds = 5) {
  const objects = Object.keys(MIX).flatMap((type) =>
    namesOf("mixed", count / Object.keys(MIX).length).map((name) => [type, name]),
  );
  const create = (kube) =>
    inParallel(objects, BARE_CONCURRENCY, ([type, name]) => kube.create(MIX[type].make(name)));
  const watchAll = (kube) =>
    Promise.all(
      Object.entries(MIX).map(([type, { isDown }]) =>
        watchLevels(kube, collectionOf(type, kube.namespace), isDown),
      ),
    );
  const fleet = await startFleet({
    workers: 1,
    env: EVERY_KIND,
    cluster: await clusterWithKinds(EVERY_KIND),
    watchesLevels: false,
  });
  const { stack, bareKube } = fleet;
  await Promise.all([create(stack.kube), create(bareKube)]);
  const [levels] = await Promise.all([watchAll(stack.kube), watchAll(bareKube)]);
  await stack.kube.create(
    automation("all", { when: when("bench", { all: "out" }), actions: [pause({ kind: "*", selector: {} })] }),
  );
  await fleet.report("all", "ok");
  await fleet.idle(2_500);

  const { url, ca, token } = bareKube.access;
  const agent = new Agent({ ca, keepAlive: true });
  onCleanup(() => agent.destroy());
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/merge-patch+json" };
  const write =
    (isOff: boolean) =>
    async ([type, name]) => {
      const patch = (end: string, body: object) =>
        send(
          `${url}${collectionOf(type, bareKube.namespace)}/${name}${end}`,
          { method: "PATCH", agent, headers },
          JSON.stringify(body),
        );
      const values = {
        "baseline-fields": JSON.stringify({ type, name }),
        "claimed-at": new Date().toISOString(),
        "claimed-by": "bench/all",
      };
      const annotations = Object.fromEntries(
        Object.entries(values).map(([key, value]) => [ANNOTATION_PREFIX + key, isOff ? value : null]),
      );
      await patch("", { metadata: { annotations } });
      await patch(MIX[type].subresource ?? "", MIX[type].patchFor(isOff));
    };

  const samples = [];
  while (samples.length < rounds) {
    const reportedAt = performance.now();
    const [shedAt] = await Promise.all([
      Promise.all(levels.map((each) => each.untilDown(count / levels.length))),
      fleet.report("all", "out"),
    ]);
    await fleet.idle();
    await Promise.all([...levels.map((each) => each.untilAllUp()), fleet.report("all", "ok")]);
    await fleet.idle(1_000);
    const from = performance.now();
    await inParallel(objects, BARE_CONCURRENCY, write(true));
    samples.push({ reactor: Math.max(...shedAt) - reportedAt, bare: performance.now() - from });
    await inParallel(objects, BARE_CONCURRENCY, write(false));
  }
  const median = (name: string) =>
    percentile(
      samples.map((each) => each[name]),
      0.5,
    );
  return { reactor: median("reactor"), bare: median("bare"), first: samples[0].reactor };
}
