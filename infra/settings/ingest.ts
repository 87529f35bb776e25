import { webhookFormats } from "../../domain/providers/delivery.ts";
import type { WebhookFormat } from "../../domain/providers/provider.ts";
import type { Secret, SettingsReader } from "./reader.ts";

const TOKEN_SUFFIX = "_WEBHOOK_TOKEN";
const SHARED_TOKEN = `REACTOR${TOKEN_SUFFIX}`;

export interface IngestSettings {
  /** Valid for every provider. */
  sharedToken: Secret | undefined;
  /** By provider name: `MY_SENSOR_WEBHOOK_TOKEN` is valid for `my-sensor` alone. */
  providerTokens: ReadonlyMap<string, Secret>;
  formats: ReadonlyMap<string, WebhookFormat>;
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
    formats: webhookFormats(reader),
  };
}
