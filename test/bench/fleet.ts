import { readFileSync } from "node:fs";
import { Agent } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { KEY_PREFIX } from "../../infra/redis/connection.ts";
import {
  automation,
  connectRedis,
  deployment,
  onCleanup,
  scaleTo,
  startCluster,
  startStack,
  when,
} from "../support/index.ts";
import { bareClient, inParallel, send, watchLevels } from "./bare-client.ts";

const QUEUES = ["state-changes", "targets", "statuses"];

export const percentile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];

export const residentMb = (pid: number) =>
  Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1_024;

export const namesOf = (prefix: string, count: number) =>
  Array.from({ length: count }, (_, at) => `${prefix}-${at}`);

/** Deployments that the key `prefix` sheds, `perAutomation` of them to an Automation. */
export async function populate(kube, prefix: string, count: number, perAutomation = 1) {
  const names = namesOf(prefix, count);
  await inParallel(names, 16, (name) => kube.create(deployment(name)));
  await inParallel(namesOf(prefix, count / perAutomation).entries(), 16, ([at, name]) => {
    const actions = names.slice(at * perAutomation, (at + 1) * perAutomation).map((each) => scaleTo(each, 0));
    return kube.create(automation(name, { when: when("bench", { [prefix]: "out" }), actions }));
  });
}

let cluster;

/** One cluster until the next `stopEverything`. It counts as shared, so each Reactor watches one namespace. */
export async function benchCluster() {
  if (!cluster) {
    onCleanup(() => {
      cluster = undefined;
    });
    cluster = { ...(await startCluster()), shared: true };
  }
  return cluster;
}

/** Reactor in one namespace, and the bare client in another, on the same API server. Both are watched alike. */
export async function startFleet({ watchesLevels = true, ...options }) {
  const stack = await startStack({ ...options, cluster: options.cluster ?? (await benchCluster()) });
  const redis = connectRedis(stack.redis.url);
  const agent = new Agent({ keepAlive: true });
  onCleanup(() => agent.destroy());
  const post = {
    method: "POST",
    agent,
    headers: { authorization: `Bearer ${stack.env.REACTOR_WEBHOOK_TOKEN}` },
  };
  const bareKube = await stack.cluster.namespace();
  if (watchesLevels) await watchLevels(bareKube);

  const jobsInHand = async () => {
    const lists = QUEUES.flatMap((queue) =>
      ["wait", "active"].map((list) => `${KEY_PREFIX}:${queue}:${list}`),
    );
    const lengths = await redis.multi(lists.map((list) => ["llen", list])).exec();
    return lengths.reduce((sum, [, length]) => sum + length, 0);
  };

  return {
    stack,
    redis,
    bareKube,
    bare: bareClient(bareKube),
    levels: watchesLevels && (await watchLevels(stack.kube)),
    report: (key: string, value: string) =>
      send(
        `${stack.ingest.ingestUrl}/webhooks/state/bench`,
        post,
        JSON.stringify({ state: { [key]: value } }),
      ),
    /** Until the queues have stayed empty for this long, so that no sample pays for the one before. */
    async idle(forMs = 150) {
      for (let quiet = 0; quiet < forMs; quiet = (await jobsInHand()) === 0 ? quiet + 10 : 0) await sleep(10);
    },
    /** How many requests the API server has served, watches aside. */
    async apiRequests() {
      const lines = (await stack.kube.request("GET", "/metrics")).split("\n");
      const ours = /^apiserver_request_total\{.*resource="(deployments|automations|events)"/;
      const counted = lines.filter((line) => ours.test(line) && !line.includes('verb="WATCH"'));
      return counted.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
    },
  };
}
