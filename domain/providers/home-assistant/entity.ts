import { isRecord } from "../../parsed.ts";
import type { Report, State } from "../../state/report.ts";
import { senderTime, textOf } from "../fields.ts";

export const ENTITY_ID = /^[a-z0-9_]+\.[a-z0-9_]+$/;

/** What an entity shows while Home Assistant restarts or cannot reach the device. */
const NO_READING = new Set(["unavailable", "unknown", "None"]);
const BOOLEANS = new Map<unknown, string>([
  [true, "on"],
  [false, "off"],
  ["True", "on"],
  ["False", "off"],
]);

/** The value of an entity's key. Undefined holds the last one. */
export function entityValue(state: unknown): string | undefined {
  const text = textOf(state);
  if (text !== undefined && (NO_READING.has(text) || NO_READING.has(text.toLowerCase()))) return undefined;
  return BOOLEANS.get(text ?? state) ?? text;
}

export interface EntityState {
  value: string | undefined;
  sentAt: number | undefined;
}

/** Reads a state object. A removed entity has none, and holds. */
export function readEntity(object: unknown): EntityState {
  const { state, last_updated, last_changed } = isRecord(object) ? object : {};
  return { value: entityValue(state), sentAt: senderTime(last_updated) ?? senderTime(last_changed) };
}

/** The part of a report that these entities give. */
export function entityReport(
  entities: Iterable<readonly [string, EntityState | undefined]>,
): Pick<Report, "state" | "sentAt"> {
  const state: State = {};
  const sentAt: Record<string, number> = {};
  for (const [entity, reading] of entities) {
    if (reading?.value === undefined) continue;
    state[entity] = reading.value;
    if (reading.sentAt !== undefined) sentAt[entity] = reading.sentAt;
  }
  return { state, sentAt };
}
