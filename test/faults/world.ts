import { startReactor } from "../../infra/sandbox/reactor.ts";
import { startApiProxy } from "../support/api-proxy.ts";
import { eventually, onCleanup, PROGRAM, scratchFolder, startCluster } from "../support/index.ts";
import { startReceiver } from "../support/receiver.ts";
import { startAdmission } from "./admission.ts";
import { Checker } from "./checker.ts";
import { History } from "./history.ts";
import {
  describeSighting,
  Model,
  NAMESPACE,
  type Rule,
  ruleManifest,
  sightingOf,
  targetManifest,
} from "./model.ts";
import type { Random } from "./random.ts";
import { startRedisGroup } from "./redis-group.ts";
import { Reporter, TOKEN } from "./reporter.ts";
import { GAPLESS_WATCH_FLAG, watchTargets } from "./target-watch.ts";

/** Five attempts take 0.1 + 0.2 + 0.4 + 0.8 s with these settings. */
export const RETRY_BUDGET_MS = 1_500;
const SHORT_WAITS = {
  REACTOR_RETRY_BASE: "100ms",
  REACTOR_RESYNC_INTERVAL: "2s",
  REACTOR_RELEASE_RETRY_INTERVAL: "2s",
};

export interface WorldOptions {
  targets: number;
  automations: number;
  sentinel: boolean;
  dropPrecondition: boolean;
}

export type World = Awaited<ReturnType<typeof startWorld>>;

/** Three workers and two ingests as built, on a real API server and Redis, with the checker looking on. */
export async function startWorld(random: Random, options: WorldOptions) {
  const model = new Model(random, options);
  const checker = new Checker(model);
  const history = new History();
  const [cluster, redis] = await Promise.all([
    startCluster({ flags: [GAPLESS_WATCH_FLAG] }),
    startRedisGroup(options),
  ]);
  const kube = await cluster.namespace(NAMESPACE);
  const admission = await startAdmission(kube);

  // It answers late, so that a fault can fall between a send and its record.
  const receiver = await startReceiver(({ body }) => {
    history.note(`received: ${body}`);
    if (body) checker.sawSend(body);
    return new Promise((resolve) => setTimeout(resolve, 200, 200));
  });
  onCleanup(receiver.stop);

  /** Waits out the API server's own faults. */
  const insist = (call: () => Promise<unknown>) => eventually(call, { timeout: 180_000, interval: 200 });
  const applyRule = (rule: Rule) =>
    insist(() => kube.apply(JSON.stringify(ruleManifest(model, rule, receiver.url))));
  await kube.createAll(...[...model.targets.values()].map(targetManifest));
  for (const rule of model.rules.values()) await applyRule(rule);
  await watchTargets(
    kube,
    (object) => {
      const seen = sightingOf(object);
      history.note(`${seen.name} at version ${seen.version}: ${describeSighting(seen)}`);
      checker.sawTarget(seen);
    },
    (why) => checker.fail("the checker sees every version", [], why),
  );

  const env = {
    ...redis.env,
    ...SHORT_WAITS,
    HOME: scratchFolder(),
    NODE_OPTIONS: "--max-old-space-size=256",
    LOG_FORMAT: "json",
    REACTOR_WEBHOOK_TOKEN: TOKEN,
    REACTOR_ACTION_ALLOWED_DESTINATIONS: receiver.url,
  };
  async function start(role: "ingest" | "worker", number: number) {
    const name = `${role}-${number}`;
    const onWrite = (summary: string) => history.note(`${name} writes ${summary}`);
    const proxy =
      role === "worker" ? await startApiProxy(cluster.access, { ...options, onWrite }) : undefined;
    const reactor = await startReactor({
      program: PROGRAM,
      role,
      env: { ...env, KUBECONFIG: proxy?.kubeconfig },
    });
    onCleanup(() => reactor.kill());
    return { ...reactor, name, proxy };
  }
  const [workers, ingests] = await Promise.all([
    Promise.all([1, 2, 3].map((number) => start("worker", number))),
    Promise.all([1, 2].map((number) => start("ingest", number))),
  ]);

  const reporter = new Reporter({ model, checker, history, ingests });
  const processes = [...workers, ...ingests];
  return {
    model,
    checker,
    history,
    reporter,
    cluster,
    kube,
    redis,
    admission,
    workers,
    ingests,
    processes,
    insist,
    applyRule,
  };
}
