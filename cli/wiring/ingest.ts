import { webhookApp } from "../../handlers/webhooks/app.ts";
import { StateChanges } from "../../infra/queues/state-changes.ts";
import { Ledger } from "../../infra/redis/ledger.ts";
import { readIngestSettings } from "../../infra/settings/ingest.ts";
import type { SettingsReader } from "../../infra/settings/reader.ts";
import { listen } from "./listen.ts";
import type { StartRole } from "./role.ts";

const ADDRESS = "REACTOR_INGEST_ADDR";

export function configure(reader: SettingsReader): StartRole {
  const address = reader.address(ADDRESS, { host: "0.0.0.0", port: 9090 });
  const settings = readIngestSettings(reader);

  return async ({ log, metrics, redis, queues, clock }) => {
    if (!settings.sharedToken && settings.providerTokens.size === 0) {
      log.warn("no webhook token is set, so every delivery is refused; set REACTOR_WEBHOOK_TOKEN");
    }
    const stateChanges = new StateChanges(queues, redis, clock);
    const ledger = new Ledger(redis);
    const app = webhookApp({
      settings,
      log,
      now: () => performance.now(),
      enqueue: (report) => stateChanges.deliver(report),
      readings: (provider) => ledger.readings(provider),
      countDelivery: (result) => metrics.webhookDeliveries.inc({ result }),
    });
    return { close: await listen(app, address, ADDRESS, log) };
  };
}
