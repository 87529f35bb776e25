import { readNutServers, readUpsThresholds } from "../../domain/providers/nut/provider.ts";
import type { NutServer } from "../../domain/providers/nut/servers.ts";
import type { UpsThresholds } from "../../domain/providers/nut/status.ts";
import type { Debounce } from "../../domain/state/report.ts";
import { readDebounce } from "./debounce.ts";
import type { Secret, SettingsReader } from "./reader.ts";

export interface NutSettings {
  servers: NutServer[];
  pollInterval: number;
  debounce: Debounce;
  thresholds: UpsThresholds;
  username?: string;
  password?: Secret;
}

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
