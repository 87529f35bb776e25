import { isRecord, type Parsed, parsed, refused } from "../parsed.ts";
import { clip, type State } from "../state/report.ts";
import { fieldsOf, senderTime, textOf } from "./fields.ts";
import type { Delivery, Understood } from "./provider.ts";

export const STATE_FORM = '{"state":{"wan":"backup"}}, or ?state.wan=backup in the URL';

const STATE_FIELD = /^\s*state\./i;

/** The key that a query parameter or form field such as `state.wan` sets. */
export const statedKeyOf = (name: string): string | undefined =>
  STATE_FIELD.test(name) ? name.replace(STATE_FIELD, "") : undefined;

/** Reads a body that lists keys and values outright. */
export function readStated({ body, query }: Delivery): Parsed<Understood> {
  if (body.kind !== "data" || !isRecord(body.data)) {
    return refused(body.kind === "empty" ? "The body is empty." : "The body is not a JSON object or a form.");
  }
  const fields = fieldsOf(body.data);
  const nested = fields.get("state");
  const entries = isRecord(nested) ? Object.entries(nested) : [];
  for (const [name, value] of Object.entries(body.data)) {
    const key = statedKeyOf(name);
    if (key !== undefined) entries.push([key, value]);
  }
  if (!isRecord(nested) && entries.length === 0) return refused('The body has no "state" object.');

  const unfit = entries.find(([, value]) => typeof value === "object" && value !== null);
  if (unfit) return refused(`The value of ${clip(unfit[0])} must be text, a number, a boolean or null.`);
  const state: State = Object.fromEntries(
    entries.map(([key, value]) => [key, value === null ? null : String(value)]),
  );

  const observedAt = textOf(fields.get("observedat") ?? query.get("observedat"));
  const time = senderTime(observedAt);
  const notes = [
    entries.length === 0 && '"state" is empty.',
    observedAt &&
      time === undefined &&
      '"observedAt" is neither an ISO time nor epoch seconds, so it was ignored.',
  ];
  return parsed({
    state,
    ...(time !== undefined && { sentAt: Object.fromEntries(entries.map(([key]) => [key, time])) }),
    note: notes.filter(Boolean).join(" ") || undefined,
  });
}
