import { unitName } from "../../domain/providers/nut/keys.ts";
import { type NutServer, parseNutServers } from "../../domain/providers/nut/servers.ts";
import type { UpsThresholds } from "../../domain/providers/nut/status.ts";
import type { Debounce } from "../../domain/reports/report.ts";
import { readDebounce } from "./debounce.ts";
import type { Secret, SettingsReader } from "./reader.ts";
import { readUpsLimits } from "./thresholds.ts";

export interface NutSettings {
  servers: NutServer[];
  pollInterval: number;
  debounce: Debounce;
  thresholds: UpsThresholds;
  username?: string;
  password?: Secret;
}

export const readUpsThresholds = (reader: SettingsReader): UpsThresholds => ({
  ...readUpsLimits(reader, "NUT"),
  dischargeIsOutage: reader.list("NUT_DISCHARGE_IS_OUTAGE").map(unitName),
});

export const readNutServers = (reader: SettingsReader): NutServer[] =>
  reader.parse("NUT_SERVERS", [], parseNutServers);

/** Undefined when there is no upsd to poll. */
export function readNutSettings(reader: SettingsReader): NutSettings | undefined {
  const settings = {
    servers: readNutServers(reader),
    pollInterval: reader.duration("NUT_POLL_INTERVAL", 5_000),
    debounce: readDebounce(reader, "NUT"),
    thresholds: readUpsThresholds(reader),
    username: reader.secret("NUT_USERNAME")?.(),
    password: reader.secret("NUT_PASSWORD"),
  };
  return settings.servers.length > 0 ? settings : undefined;
}
