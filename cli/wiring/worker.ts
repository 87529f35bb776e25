import { workerRoutes } from "../../handlers/admin/worker-routes.ts";
import { KubeClient } from "../../infra/kubernetes/client.ts";
import { connectRedis } from "../../infra/redis/connection.ts";
import { readActionSettings } from "../../infra/settings/actions.ts";
import { readAdmissionSettings } from "../../infra/settings/admission.ts";
import { readProviderSettings } from "../../infra/settings/providers.ts";
import type { SettingsReader } from "../../infra/settings/reader.ts";
import { readWorkerSettings } from "../../infra/settings/settings.ts";
import { adminOperations } from "../../workers/admin/index.ts";
import { createContext } from "../../workers/context.ts";
import { startGuards } from "../../workers/guards/index.ts";
import { startWorkers, type Workers } from "../../workers/index.ts";
import type { StartRole } from "./role.ts";

export function configure(reader: SettingsReader): StartRole {
  const settings = readWorkerSettings(reader);
  const admission = readAdmissionSettings(reader, settings.resize);
  const features = { providers: readProviderSettings(reader), actions: readActionSettings(reader) };

  return async ({ log, metrics, signal, clock, redisSettings, redis: impatientRedis }) => {
    const kube = new KubeClient(settings.kubeconfig);
    const redis = connectRedis(redisSettings, "patient", log.child({}, { level: "silent" }));
    const base = createContext({ settings, kube, redis, clock, log, metrics, signal });
    const guards = await startGuards(base);
    const admissionServer =
      admission &&
      (await (
        await import("./admission.ts")
      ).serveAdmission(admission, { subjectOf: guards.subjectOf, dryRun: settings.dryRun, log }));
    const context = { ...base, guards };

    // Not awaited: the probes must answer while the API server or Redis is away.
    let workers: Workers | undefined;
    void startWorkers(context, features).then((started) => {
      workers = started;
      log.info(
        { server: kube.server.origin, namespace: settings.watchNamespace, dryRun: settings.dryRun },
        "worker ready",
      );
    });

    const whyNotReady = () => (workers ? undefined : "the caches have not synced with the API server");
    return {
      whyNotReady,
      adminRoutes: workerRoutes({
        operations: adminOperations(context, features.providers),
        whyNotReady: () => impatientRedis.ping().then(whyNotReady, () => "Redis does not answer"),
      }),
      async close() {
        await workers?.close();
        await admissionServer?.close();
        kube.close();
      },
    };
  };
}
