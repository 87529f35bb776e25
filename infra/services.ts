import { Automations } from "./kubernetes/automations.ts";
import { Availability } from "./kubernetes/availability.ts";
import { KubeClient } from "./kubernetes/client.ts";
import { eventRecorder } from "./kubernetes/events.ts";
import { Targets } from "./kubernetes/targets.ts";
import type { Log } from "./log.ts";
import type { Metrics } from "./metrics.ts";
import { Queues } from "./queues/queues.ts";
import { Slots } from "./queues/slots.ts";
import { StateChanges } from "./queues/state-changes.ts";
import { WorkQueue } from "./queues/work-queue.ts";
import type { Clock } from "./redis/clock.ts";
import { connectRedis } from "./redis/connection.ts";
import { Ledger } from "./redis/ledger.ts";
import { LossWatch } from "./redis/loss-watch.ts";
import { Notices } from "./redis/notices.ts";
import { Samples } from "./redis/samples.ts";
import { Sends } from "./redis/sends.ts";
import type { RedisSettings } from "./settings/redis.ts";
import type { WorkerSettings } from "./settings/settings.ts";

/** The services that one part of a worker names. It can reach no other: only `cli/wiring/` has them all. */
export type Uses<Name extends keyof Services> = Pick<Services, Name>;

export type Services = ReturnType<typeof connectServices>;

/** A worker's caches of the cluster, its stores in Redis, and the queues that every driver feeds. */
export function connectServices(
  settings: WorkerSettings,
  redisSettings: RedisSettings,
  { log, metrics, signal, clock }: { log: Log; metrics: Metrics; signal: AbortSignal; clock: Clock },
) {
  const kube = new KubeClient(settings.kubeconfig);
  const availability = new Availability(kube, log, signal);
  const watching = { kube, availability, log, signal, resyncMs: settings.resyncMs };
  const redis = connectRedis(redisSettings, "patient", log.child({}, { level: "silent" }));
  const queues = new Queues(redis, clock, log);
  const stateChanges = new StateChanges(queues, redis, clock);
  return {
    ...watching,
    metrics,
    clock,
    trustedNamespaces: settings.trustedNamespaces,
    automations: new Automations(watching, settings.watchNamespace),
    targets: new Targets(watching, settings),
    recordEvent: eventRecorder(kube, log),
    redis,
    ledger: new Ledger(redis),
    notices: new Notices(redis),
    samples: new Samples(redis),
    sends: new Sends(redis),
    lossWatch: new LossWatch(redis, clock, signal),
    queues,
    stateChanges,
    lanes: stateChanges.lanes,
    stageQueue: new WorkQueue(queues, "stages"),
    statusQueue: new WorkQueue(queues, "statuses"),
    /** The level passes that are at work. Other work stands back for them, since they shed the load. */
    levelWrites: new Slots(settings.concurrency),
  };
}
