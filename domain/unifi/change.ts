import type { Action } from "../automation/action-schema.ts";
import { type Parsed, parsed, refused } from "../parsed.ts";
import { type Fields, recordsOf, textOf } from "../providers/unifi/fields.ts";
import { type Allowlists, normaliseMac } from "./allowlists.ts";

/** The part of an Automation's action that a console write reads. */
export type UnifiAction = Pick<Action, "type" | "wlan" | "poe" | "outlet">;

/** One request that changes the console. */
export type ConsoleWrite =
  | { kind: "wlan" | "device"; id: string; fields: Fields }
  | { kind: "power-cycle"; mac: string; port: number };

/** What an action asks of the console, and every reason not to do it. */
export interface Change {
  /** How status and Events name the object. */
  destination: string;
  /** Why this install does not allow it. Decided before any request. */
  forbiddenBy(allowlists: Allowlists): string | undefined;
  reads: "wlans" | "devices";
  /** The write that freshly read records call for, or nothing if all is as it should be. */
  plan(records: Fields[], allowlists: Allowlists): Parsed<ConsoleWrite | undefined>;
  /** Whether the console's answer to the write still shows the old value. */
  wasIgnored?(answer: Fields): boolean;
}

/** The one record that fits. With two, a write could land on the wrong one. */
export function theOnly(matches: Fields[], what: string): Parsed<Fields> {
  const [match, ...others] = matches;
  if (!match) return refused(`the console has no ${what}`);
  return others.length === 0 ? parsed(match) : refused(`the console has more than one ${what}`);
}

const TABLES = {
  port: { table: "port_table", indexField: "port_idx" },
  outlet: { table: "outlet_table", indexField: "index" },
};

/** A port or outlet, found by its index field, and only while it has the name that the action expects. */
export function findSocket(
  devices: Fields[],
  kind: keyof typeof TABLES,
  { mac, index, name }: { mac: string; index: number; name: string },
): Parsed<{ device: Fields; socket: Fields }> {
  const device = theOnly(
    devices.filter((record) => normaliseMac(record.mac) === mac),
    `device ${mac}`,
  );
  if (!device.ok) return device;

  const { table, indexField } = TABLES[kind];
  const socket = theOnly(
    recordsOf(device.value[table]).filter((row) => row[indexField] === index),
    `${kind} ${index} on ${mac}`,
  );
  if (!socket.ok) return socket;

  const actual = textOf(socket.value.name);
  if (actual === undefined)
    return refused(`${kind} ${index} has no name, so it cannot be known as "${name}"`);
  if (actual !== name)
    return refused(`${kind} ${index} is named "${actual}", not "${name}"; check the wiring`);
  return parsed({ device: device.value, socket: socket.value });
}

/** A record's `_id`, if it can stand in a path as it is. */
export const idOf = ({ _id: id }: Fields) => (typeof id === "string" && /^[\w-]+$/.test(id) ? id : undefined);
