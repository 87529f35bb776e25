import { type Parsed, parsed, refused } from "../parsed.ts";
import { type Fields, recordsOf, textOf } from "../providers/unifi/fields.ts";
import { normaliseMac } from "./allowlists.ts";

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
