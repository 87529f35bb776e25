import { type Parsed, parsed, refused } from "../../domain/parsed.ts";
import type { Secret, SettingsReader } from "./reader.ts";

export interface HomeAssistantSettings {
  /** Without a trailing slash. */
  url: string;
  /** An ingest process needs none, so its absence is a failed poll and not a fault at start. */
  token: Secret | undefined;
  /** Globs. An Automation can follow no entity outside them. */
  entities: string[];
  pollInterval: number;
}

/** Undefined when there is no Home Assistant to read. */
export function readHomeAssistantSettings(reader: SettingsReader): HomeAssistantSettings | undefined {
  const url = reader.parse("HOMEASSISTANT_URL", undefined, parseUrl);
  const settings = {
    token: reader.secret("HOMEASSISTANT_TOKEN"),
    entities: reader.list("HOMEASSISTANT_ENTITIES", ["*"]).map((glob) => glob.toLowerCase()),
    pollInterval: reader.duration("HOMEASSISTANT_POLL_INTERVAL", 5_000),
  };
  return url === undefined ? undefined : { ...settings, url };
}

/** Also takes the WebSocket or REST address, or a dashboard's copied from the browser. */
function parseUrl(text: string): Parsed<string> {
  const address = text.replace(/^ws(s?):/i, "http$1:");
  const url = /^https?:\/\//i.test(address) && URL.canParse(address) ? new URL(address) : undefined;
  if (!url || url.username || url.password) {
    return refused("must be an http(s) address without a login, such as http://homeassistant.local:8123");
  }
  return parsed(url.origin + url.pathname.replace(/\/(api|lovelace)(\/.*)?$/, "").replace(/\/+$/, ""));
}
