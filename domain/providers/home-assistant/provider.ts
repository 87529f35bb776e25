import { isRecord, type Parsed, parsed, refused } from "../../parsed.ts";
import { clip } from "../../state/report.ts";
import { sniffBody } from "../body.ts";
import { fieldsOf, senderTime, textOf } from "../fields.ts";
import type { Delivery, Provider, Understood } from "../provider.ts";
import { ENTITY_ID, type EntityState, entityReport, entityValue, readEntity } from "./entity.ts";

export const homeAssistant: Provider = {
  name: "homeassistant",
  keys: ["<domain>.<entity>"],
  valuesOf: (key) => (ENTITY_ID.test(key) ? "any" : undefined),
  spellValue: entityValue,
  webhook: () => ({ read: readHomeAssistant, form: FORM }),
};

const FORM = `{"entity_id":"binary_sensor.grid","state":"off"}, which this sends:
rest_command:
  reactor:
    url: http://reactor.example:9090/webhooks/homeassistant
    method: post
    content_type: application/json
    headers: {authorization: !secret reactor_bearer}
    payload: >-
      {{ {"entity_id": entity, "state": states(entity),
          "last_updated": states[entity].last_updated.isoformat()} | to_json }}`;

const PRINTED_STATE = /^<(template |state )/i;
const PRINTED_STATE_ERROR = "The body holds a state object as a template prints it, which cannot be read.";

interface Change extends EntityState {
  entity: string;
}

/** Reads a flat body, a state object, a trigger, an event or a notification, or a list of them. */
function readHomeAssistant({ body, query }: Delivery): Parsed<Understood> {
  if (body.kind === "text" && !query.has("entity_id")) {
    return refused(
      PRINTED_STATE.test(body.text) ? PRINTED_STATE_ERROR : "The body is neither JSON nor a form.",
    );
  }
  const data = body.kind === "data" ? body.data : {};
  const items = Array.isArray(data)
    ? data
    : [isRecord(data) ? { ...Object.fromEntries(query), ...data } : data];
  const results = items.map((item) => readChange(item));
  const changes = results.flatMap((result) => (result.ok ? [result.value] : []));
  const fault = results.find((result) => !result.ok);
  if (changes.length === 0) return fault ?? refused("The body is an empty list.");

  const latest = new Map<string, EntityState>();
  for (const { entity, value, sentAt } of changes) {
    const isOlder = (sentAt ?? Number.POSITIVE_INFINITY) < (latest.get(entity)?.sentAt ?? 0);
    if (value !== undefined && !isOlder) latest.set(entity, { value, sentAt });
  }
  const held = changes.find(({ entity }) => !latest.has(entity));
  const notes = [
    held && `${clip(held.entity)} is unavailable, unknown or removed, so its last value holds.`,
    fault && `${results.length - changes.length} of the entries could not be read. ${fault.error}`,
  ];
  return parsed({
    ...entityReport(latest),
    label: held && `${clip(held.entity)} holds`,
    note: notes.filter(Boolean).join(" ") || undefined,
  });
}

function readChange(item: unknown, mayHoldMessage = true): Parsed<Change> {
  if (!isRecord(item)) return refused("An entry of the body is not an object.");
  const fields = fieldsOf(item);
  const stateField = ["to_state", "new_state", "state"].find((name) => fields.has(name));
  if (stateField === undefined) return readWrapped(fields, mayHoldMessage);

  const given = unquoted(fields.get(stateField));
  const object = isRecord(given) ? fieldsOf(given) : fields;
  const state = isRecord(given) ? object.get("state") : given;
  if (PRINTED_STATE.test(textOf(state) ?? "")) return refused(PRINTED_STATE_ERROR);

  const entity = (textOf(fields.get("entity_id")) ?? textOf(object.get("entity_id")))?.toLowerCase();
  if (entity === undefined) return refused('The body has no "entity_id".');
  if (!ENTITY_ID.test(entity)) return refused(`"${clip(entity)}" is not an entity id.`);
  return parsed({ entity, ...readEntity({ ...Object.fromEntries(object), state }) });
}

/** In a form, or between quotes, a state object arrives as text. Taken for the state, it would end a condition. */
function unquoted(value: unknown): unknown {
  const inner = typeof value === "string" ? sniffBody(value) : undefined;
  const data = inner?.kind === "data" ? inner.data : undefined;
  return isRecord(data) && "entity_id" in data && "state" in data ? data : value;
}

function readWrapped(fields: ReadonlyMap<string, unknown>, mayHoldMessage: boolean): Parsed<Change> {
  const inner = ["trigger", "event", "data"].map((name) => fields.get(name)).find(isRecord);
  if (inner) {
    const change = readChange(inner, mayHoldMessage);
    if (change.ok) change.value.sentAt ??= senderTime(fields.get("time_fired"));
    return change;
  }
  const message = sniffBody((mayHoldMessage && textOf(fields.get("message"))) || "");
  if (message.kind === "data") return readChange(message.data, false);
  return refused('The body has no "entity_id" with a "state".');
}
