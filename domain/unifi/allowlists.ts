import { type Parsed, parsed, refused } from "../parsed.ts";
import { PLACEHOLDER_OUTLET_NAME } from "../providers/unifi/devices.ts";

/** What this install may change on the console. Entries are in the form that the parsers below give. */
export interface Allowlists {
  wlans: readonly string[];
  poePorts: readonly string[];
  outlets: readonly string[];
  batteryBackedOutlets: boolean;
}

export function normaliseMac(value: unknown): string | undefined {
  if (typeof value !== "string") return undefined;
  const mac = value.trim().toLowerCase().replace(/[-.]/g, ":");
  return /^[0-9a-f]{2}(:[0-9a-f]{2}){5}$/.test(mac) ? mac : undefined;
}

export function parsePortEntry(entry: string): Parsed<string> {
  const [mac, index, ...rest] = entry.split("/");
  const port = addressOf(mac, index);
  if (port && rest.length === 0) return parsed(port);
  return refused(`has "${entry}", but an entry must be <mac>/<port from 1>, such as aa:bb:cc:00:11:22/7`);
}

export function parseOutletEntry(entry: string): Parsed<string> {
  const [mac, index, ...rest] = entry.split("/");
  const outlet = addressOf(mac, index);
  const name = rest.join("/").trim();
  if (!outlet || !name) {
    const form = "<mac>/<index from 1>/<name>, such as aa:bb:cc:00:11:22/5/bench";
    return refused(`has "${entry}", but an entry must be ${form}`);
  }
  if (PLACEHOLDER_OUTLET_NAME.test(name)) {
    return refused(`has "${entry}", whose name is a placeholder: name the outlet in the console first`);
  }
  return parsed(`${outlet}/${name}`);
}

function addressOf(device: string | undefined, index = ""): string | undefined {
  const mac = normaliseMac(device);
  const number = /^\d{1,9}$/.test(index.trim()) ? Number(index) : 0;
  return mac && number >= 1 ? `${mac}/${number}` : undefined;
}

const SETTINGS = {
  wlans: "unifi.actions.allowedWlans (UNIFI_ACTIONS_ALLOWED_WLANS)",
  poePorts: "unifi.actions.allowedPoePorts (UNIFI_ACTIONS_ALLOWED_POE_PORTS)",
  outlets: "unifi.actions.allowedOutlets (UNIFI_ACTIONS_ALLOWED_OUTLETS)",
};

/** The refusal for an entry that is not on its list. It never shows what is. */
export function unlisted(allowlists: Allowlists, list: keyof typeof SETTINGS, entry: string) {
  if (allowlists[list].includes(entry)) return undefined;
  return `"${entry}" is not allowed by this install: add it to ${SETTINGS[list]}`;
}
