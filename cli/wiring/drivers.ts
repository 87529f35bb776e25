import { guardsOff } from "../../domain/holds/claim.ts";
import type { AdmissionDeps } from "../../handlers/admission/app.ts";
import { autoscalerFinder } from "../../infra/kubernetes/autoscalers.ts";
import { WorkQueue } from "../../infra/queues/work-queue.ts";
import { Outcomes } from "../../infra/redis/outcomes.ts";
import type { Services } from "../../infra/services.ts";
import type { WorkerSettings } from "../../infra/settings/settings.ts";
import type { RunningDriver } from "../../workers/holds/driver.ts";
import { LEVEL_FORMAT, LevelDriver } from "../../workers/holds/drivers/level/driver.ts";
import { levelWatch } from "../../workers/holds/drivers/level/watch.ts";

export interface Drivers {
  running: RunningDriver[];
  /** Resolves when the caches that only the drivers read are full. */
  synced: Promise<unknown>;
  heldWorkloadOf: AdmissionDeps["heldWorkloadOf"];
}

/** Builds the drivers that the settings switch on. What is off is neither loaded nor watched. */
export async function createDrivers(services: Services & { settings: WorkerSettings }): Promise<Drivers> {
  const { kube, automations, redis, queues, settings, log } = services;
  const { watchNamespace, dryRun } = settings;

  const guardInputs = settings.guards
    ? (await import("../../infra/kubernetes/guard-inputs.ts")).watchGuardInputs(services, watchNamespace)
    : undefined;
  const guards =
    guardInputs &&
    (await import("../../workers/holds/drivers/level/guards.ts")).levelGuards(services, guardInputs);
  const findAutoscalers = settings.detectHpa ? autoscalerFinder(kube) : undefined;
  const level = new LevelDriver({
    ...services,
    outcomes: new Outcomes(redis, log, LEVEL_FORMAT),
    watch: levelWatch({ ...services, findAutoscalers, watchGuards: guards?.watch, dryRun }),
    guard: guards?.guard ?? guardsOff,
    findAutoscalers,
  });
  const running: RunningDriver[] = [{ driver: level, queue: new WorkQueue(queues, "targets") }];
  if (!guardInputs || !settings.resize)
    return { running, synced: Promise.resolve(guardInputs?.synced), heldWorkloadOf: async () => undefined };

  const { watchResizeInputs } = await import("../../infra/kubernetes/resize-inputs.ts");
  const { ResizeDriver, RESIZE_FORMAT } = await import("../../workers/holds/drivers/resize/driver.ts");
  const { resizeWatch, heldWorkloadOf } = await import("../../workers/holds/drivers/resize/watch.ts");
  const inputs = watchResizeInputs(services, watchNamespace, guardInputs);
  const caches = { ...services, inputs };
  const outcomes = new Outcomes(redis, log, RESIZE_FORMAT);
  const resize = new ResizeDriver({ ...caches, outcomes, watch: resizeWatch(caches) });
  running.push({ driver: resize, queue: new WorkQueue(queues, "resizes") });

  let isSynced = false;
  const synced = Promise.all([inputs.synced, automations.synced]).then(() => {
    isSynced = true;
  });
  return {
    running,
    synced,
    heldWorkloadOf: async (namespace, pod) =>
      isSynced && (watchNamespace ?? namespace) === namespace
        ? heldWorkloadOf(caches, namespace, pod)
        : undefined,
  };
}
