import type { Redis } from "ioredis";
import { Automations } from "../infra/kubernetes/automations.ts";
import { autoscalerFinder, type FindAutoscalers } from "../infra/kubernetes/autoscalers.ts";
import { Availability } from "../infra/kubernetes/availability.ts";
import type { KubeClient } from "../infra/kubernetes/client.ts";
import { eventRecorder, type RecordEvent } from "../infra/kubernetes/events.ts";
import type { WatchDeps } from "../infra/kubernetes/informer.ts";
import { Targets } from "../infra/kubernetes/targets.ts";
import type { Log } from "../infra/log.ts";
import type { Metrics } from "../infra/metrics.ts";
import { Queues } from "../infra/queues/queues.ts";
import { StateChanges } from "../infra/queues/state-changes.ts";
import { WorkQueue } from "../infra/queues/work-queue.ts";
import type { Clock } from "../infra/redis/clock.ts";
import { Ledger } from "../infra/redis/ledger.ts";
import { LossWatch } from "../infra/redis/loss-watch.ts";
import { Outcomes } from "../infra/redis/outcomes.ts";
import type { WorkerSettings } from "../infra/settings/settings.ts";
import { Participants } from "./participants.ts";
import { Verdicts } from "./verdicts/verdicts.ts";

/** The outside world, as every part of a worker sees it. It serves as an informer's dependencies too. */
export interface WorkerBase extends WatchDeps {
  settings: WorkerSettings;
  metrics: Metrics;
  clock: Clock;
  /** Commands wait while Redis is away. Name keys with `redisKey`. */
  redis: Redis;
  queues: Queues;
  stateChanges: StateChanges;
  work: Record<"targets" | "resizes" | "stages" | "statuses", WorkQueue>;
  ledger: Ledger;
  outcomes: Outcomes;
  lossWatch: LossWatch;
  automations: Automations;
  targets: Targets;
  findAutoscalers: FindAutoscalers;
  recordEvent: RecordEvent;
}

export interface WorkerContext extends WorkerBase {
  verdicts: Verdicts;
  participants: Participants;
  /** Resolves when the clock is set and the caches of Automations and targets are full. Decide nothing before. */
  synced: Promise<unknown>;
}

export interface Connections {
  settings: WorkerSettings;
  kube: KubeClient;
  redis: Redis;
  clock: Clock;
  log: Log;
  metrics: Metrics;
  /** Aborts when the process begins to shut down. */
  signal: AbortSignal;
}

export function createContext(connections: Connections): WorkerContext {
  const { settings, kube, redis, clock, log, signal } = connections;
  const availability = new Availability(kube, log, signal);
  const watchDeps = { kube, availability, log, signal, resyncMs: settings.resyncMs };
  const queues = new Queues(redis, clock, log);
  const base: WorkerBase = {
    ...connections,
    ...watchDeps,
    queues,
    stateChanges: new StateChanges(queues, redis, clock),
    work: {
      targets: new WorkQueue(queues, "targets"),
      resizes: new WorkQueue(queues, "resizes"),
      stages: new WorkQueue(queues, "stages"),
      statuses: new WorkQueue(queues, "statuses"),
    },
    ledger: new Ledger(redis),
    outcomes: new Outcomes(redis, log),
    lossWatch: new LossWatch(redis, clock, signal),
    automations: new Automations(watchDeps, settings.watchNamespace),
    targets: new Targets(watchDeps, settings),
    findAutoscalers: autoscalerFinder(kube),
    recordEvent: eventRecorder(kube, log),
  };
  const verdicts = new Verdicts(base);
  const synced = Promise.all([clock.started, base.automations.synced, base.targets.synced]);
  return { ...base, verdicts, participants: new Participants(base, verdicts), synced };
}
