import { workerRoutes } from "../../handlers/admin/worker-routes.ts";
import { clusterServices } from "../../infra/actions/cluster.ts";
import { createSenders } from "../../infra/actions/senders.ts";
import { messageOf } from "../../infra/log.ts";
import { exposeErrorCounts } from "../../infra/metrics.ts";
import { createOutbound } from "../../infra/outbound/client.ts";
import { WorkQueue } from "../../infra/queues/work-queue.ts";
import { connectServices } from "../../infra/services.ts";
import { readActionSettings } from "../../infra/settings/actions.ts";
import type { SettingsReader } from "../../infra/settings/reader.ts";
import { readAdmissionSettings, readWorkerSettings } from "../../infra/settings/settings.ts";
import { repeating } from "../../infra/timing.ts";
import { createUnifiWriter } from "../../infra/unifi/writes.ts";
import { startActions } from "../../workers/actions/actions.ts";
import { stateOperations } from "../../workers/admin/drills.ts";
import { exempt } from "../../workers/admin/exempt.ts";
import { registerGauges } from "../../workers/admin/gauges.ts";
import { readHistory, readOutage } from "../../workers/admin/history.ts";
import { makePlan } from "../../workers/admin/plan.ts";
import { takeSnapshot } from "../../workers/admin/snapshot.ts";
import { Holds } from "../../workers/holds/holds.ts";
import { startPasses } from "../../workers/holds/pass.ts";
import { Reader } from "../../workers/holds/reader.ts";
import { Resync } from "../../workers/holds/resync.ts";
import { WatchedKinds } from "../../workers/holds/watched-kinds.ts";
import { readPolled, startPolls } from "../../workers/polls/polls.ts";
import { startReports } from "../../workers/state/reports.ts";
import { startStages } from "../../workers/state/stages.ts";
import { VerdictStep } from "../../workers/state/step.ts";
import { Verdicts } from "../../workers/state/verdicts.ts";
import { factGatherer } from "../../workers/status/facts.ts";
import { Statuses } from "../../workers/status/statuses.ts";
import { createDrivers } from "./drivers.ts";
import type { StartRole } from "./role.ts";

/** Reads a worker's settings. What it gives builds every part, in the order of the path. */
export function configure(settingsReader: SettingsReader): StartRole {
  const settings = readWorkerSettings(settingsReader);
  const admission = readAdmissionSettings(settingsReader, settings.resize);
  const polled = readPolled(settingsReader);
  const pollIntervals = new Map(polled.map((each) => [each.polling.provider, each.settings.pollInterval]));
  const { allowlist, unifi: unifiSettings } = readActionSettings(settingsReader);
  const { watchNamespace, dryRun, resyncMs } = settings;

  return async (host) => {
    const services = { ...connectServices(settings, host.redisSettings, host), settings };
    const { kube, availability, queues, lossWatch, clock, log, metrics } = services;
    const watchedKinds = new WatchedKinds({ ...services, watchNamespace });
    const cachesSynced = Promise.all([clock.started, watchedKinds.start()]);
    const drivers = await createDrivers(services);

    const holdQueues = new Map(drivers.running.map(({ driver, queue }) => [driver.name, queue]));
    const step = new VerdictStep({ ...services, holdQueues });
    const verdicts = new Verdicts({ ...services, step });
    const reader = new Reader({ ...services, verdicts });
    const holds = new Holds(drivers.running, services);
    const gatherFacts = factGatherer({ ...services, holds });
    const parts = { ...services, step, verdicts, reader, holds, watchedKinds, gatherFacts, pollIntervals };

    /** Starts every processor, once the caches are full and every Automation has a verdict. Gives `close`. */
    async function start(): Promise<() => Promise<unknown>> {
      const tolerate = (what: string) => (error: unknown) => log.warn({ error: messageOf(error) }, what);
      await Promise.all([cachesSynced, drivers.synced]);
      const resync = new Resync({ ...parts, resyncStatuses: (...known) => statuses.resync(...known) });
      verdicts.follow();
      resync.startWatches();
      await parts.stateChanges.adoptWaiting().catch(tolerate("waiting reports were not put in their lanes"));
      await verdicts.resync().catch(tolerate("a resync failed"));
      await holds.readOutOfReach().catch(tolerate("a resync failed"));

      const polls = startPolls(new WorkQueue(queues, "polls"), polled, metrics.registry, services);
      const unifi = createUnifiWriter(unifiSettings, log, services.redis);
      const outbound = createOutbound(allowlist);
      const senders = createSenders({ ...clusterServices(services), allowlist, outbound, unifi });
      const handOn = startActions(new WorkQueue(queues, "actions"), { ...parts, senders, policy: settings });
      startReports({ ...parts, onDelivery: polls.onDelivery });
      startPasses(drivers.running, parts);
      startStages(parts);
      const statuses = new Statuses({ ...parts, handOn, dryRun });
      statuses.start();
      registerGauges(metrics.registry, { ...parts, polled: [...pollIntervals.keys()] });
      exposeErrorCounts(metrics);

      const resyncNow = repeating(resyncMs, host.signal, () => resync.run());
      const renew = () => holds.renewBudgets().catch(tolerate("budgets were not renewed"));
      lossWatch.onLoss(() => watchedKinds.searchAgain());
      lossWatch.onLoss(resyncNow);
      // Statuses give the end of each wait as a date.
      clock.onStep(resyncNow);
      availability.onReturn(() => renew().then(resyncNow));
      await renew();
      return () => queues.drain().then(() => Promise.all([polls.close(), unifi.close()]));
    }

    const admitting = { heldWorkloadOf: drivers.heldWorkloadOf, dryRun, log };
    const admissionServer =
      admission && (await (await import("./admission.ts")).serveAdmission(admission, admitting));

    // Not awaited: the probes must answer while the API server or Redis is away.
    let close: (() => Promise<unknown>) | undefined;
    void start().then((closeWorkers) => {
      close = closeWorkers;
      log.info({ server: kube.server.origin, namespace: watchNamespace, dryRun }, "worker ready");
    });

    const whyNotReady = () => (close ? undefined : "the caches have not synced with the API server");
    return {
      whyNotReady,
      adminRoutes: workerRoutes({
        operations: {
          status: () => takeSnapshot(parts),
          history: async () => readHistory(parts),
          outageAt: (time) => readOutage(parts, time),
          plan: (request) => makePlan(parts, request),
          retry: async ({ ref }) => ({ retried: await holds.renewBudgets(ref) }),
          exempt: (request) => exempt(parts, request),
          ...stateOperations(parts),
        },
        whyNotReady: async () => (await host.whyRedisIsUnusable()) ?? whyNotReady(),
      }),
      async close() {
        await close?.();
        await admissionServer?.close();
        kube.close();
      },
    };
  };
}
