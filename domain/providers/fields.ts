import { clip, LIMITS } from "../state/report.ts";

/** A string or a number as trimmed text. Empty, and any other type, counts as absent. */
export function textOf(value: unknown): string | undefined {
  if (typeof value === "number") return Number.isFinite(value) ? String(value) : undefined;
  return typeof value === "string" ? value.trim() || undefined : undefined;
}

/** An object's fields by their trimmed, lowercase names. */
export function fieldsOf(record: Record<string, unknown>): Map<string, unknown> {
  const fields = new Map<string, unknown>();
  for (const name of Object.keys(record)) fields.set(name.trim().toLowerCase(), record[name]);
  return fields;
}

/** Why this cannot be a state key, if it cannot. */
export function keyFault(key: string): string | undefined {
  if (key === "") return "A key is empty.";
  if (key.length > LIMITS.keyLength)
    return `The key ${clip(key)} is longer than ${LIMITS.keyLength} characters.`;
  if (/[\p{Cc}\p{Cs}]/u.test(key)) return `The key ${clip(key)} contains a control character.`;
  return undefined;
}

const EPOCH = /^\d{1,13}([.,]\d{1,12})?$/;
const ISO = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)([.,]\d{1,12})? ?(Z|[+ -]\d\d:?\d\d)?$/;
const LATEST_EPOCH_SECONDS = 1e11;

/** A sender's time in epoch milliseconds, microseconds kept. A time without a zone is UTC. */
export function senderTime(value: unknown): number | undefined {
  const text = textOf(value)?.toUpperCase();
  if (text === undefined) return undefined;
  if (EPOCH.test(text)) {
    const epoch = Number(text.replace(",", "."));
    return epoch < LATEST_EPOCH_SECONDS ? epoch * 1_000 : epoch;
  }
  const [, day, time, fraction = "", zone = "Z"] = ISO.exec(text) ?? [];
  // A "+" that nobody escaped arrives from a form as a space.
  const whole = Date.parse(`${day}T${time}${zone.replace(" ", "+").replace(/(\d\d)(\d\d)$/, "$1:$2")}`);
  return Number.isNaN(whole) ? undefined : whole + Number(`0.${fraction.slice(1)}`) * 1_000;
}
