import { parsed, refused } from "../../domain/parsed.ts";
import type { DeliverySettings } from "../../domain/providers/webhook.ts";
import { readNutServers, readUpsThresholds } from "./nut.ts";
import type { Secret, SettingsReader } from "./reader.ts";

const TOKEN_SUFFIX = "_WEBHOOK_TOKEN";
const SHARED_TOKEN = `REACTOR${TOKEN_SUFFIX}`;

export interface IngestSettings extends DeliverySettings {
  /** Valid for every provider. */
  sharedToken: Secret | undefined;
  /** By provider name: `MY_SENSOR_WEBHOOK_TOKEN` is valid for `my-sensor` alone. */
  providerTokens: ReadonlyMap<string, Secret>;
  /** Another path at which the UniFi route answers. */
  unifiPath: string | undefined;
  /** UniFi deliveries closer together than this share one poll. */
  unifiMinInterval: number;
}

export function readIngestSettings(reader: SettingsReader): IngestSettings {
  const names = new Set([
    ...reader.namesEndingWith(TOKEN_SUFFIX),
    ...reader.namesEndingWith(`${TOKEN_SUFFIX}_FILE`).map((name) => name.slice(0, -"_FILE".length)),
  ]);
  names.delete(SHARED_TOKEN);
  const providerTokens = new Map<string, Secret>();
  for (const name of names) {
    const token = reader.secret(name);
    if (token)
      providerTokens.set(name.slice(0, -TOKEN_SUFFIX.length).toLowerCase().replaceAll("_", "-"), token);
  }
  return {
    sharedToken: reader.secret(SHARED_TOKEN),
    providerTokens,
    unifiPath: reader.parse("UNIFI_WEBHOOK_PATH", undefined, (path) =>
      /^\/[\w./~-]*$/.test(path)
        ? parsed(path)
        : refused(`is "${path}", but must be a path such as /webhooks/unifi`),
    ),
    unifiMinInterval: reader.duration("UNIFI_WEBHOOK_MIN_INTERVAL", 500),
    unifiIsPolled: reader.text("UNIFI_URL") !== undefined,
    nut: readUpsThresholds(reader),
    nutServers: readNutServers(reader),
  };
}
