import { createHash, randomUUID } from "node:crypto";
import { hostname } from "node:os";
import type { Automation } from "../../domain/automation/automation.ts";
import type { EventNote } from "../../domain/holds/outcome.ts";
import { API_VERSION, qualified } from "../../domain/resources/names.ts";
import { type Log, messageOf } from "../log.ts";
import type { KubeClient } from "./client.ts";
import { isConflict } from "./errors.ts";
import { pathOf } from "./paths.ts";

export interface Regarding {
  apiVersion: string;
  kind: string;
  namespace: string;
  name: string;
  uid: string;
}

export const regardingAutomation = ({ namespace, name, uid }: Automation): Regarding => ({
  apiVersion: API_VERSION,
  kind: "Automation",
  namespace,
  name,
  uid,
});

/** Never rejects: an Event is a courtesy. Two with the same `identity` are recorded once. */
export type RecordEvent = (regarding: Regarding, note: EventNote, identity?: string) => Promise<void>;

const EVENTS = { apiVersion: "events.k8s.io/v1", plural: "events" };
const MAX_NOTE_BYTES = 1_024;

export function eventRecorder(kube: KubeClient, log: Log): RecordEvent {
  return async (regarding, { type, reason, message }, identity = randomUUID()) => {
    const digest = createHash("sha256").update([regarding.uid, reason, identity].join()).digest("hex");
    const event = {
      metadata: { name: `${regarding.name.slice(0, 200).replace(/[.-]+$/, "")}.${digest.slice(0, 16)}` },
      eventTime: new Date().toISOString().replace("Z", "000Z"),
      reportingController: qualified("reactor"),
      reportingInstance: hostname(),
      action: "Reconcile",
      regarding,
      type,
      reason,
      note: shorten(message),
    };
    try {
      await kube.create(pathOf(EVENTS, regarding.namespace), event, { timeoutMs: 10_000 });
    } catch (error) {
      if (isConflict(error)) return;
      const about = `${regarding.namespace}/${regarding.name}`;
      log.warn({ about, reason, error: messageOf(error) }, "could not record an Event");
    }
  };
}

function shorten(message: string): string {
  if (Buffer.byteLength(message) <= MAX_NOTE_BYTES) return message;
  const { read } = new TextEncoder().encodeInto(message, new Uint8Array(MAX_NOTE_BYTES - 3));
  return `${message.slice(0, read)}…`;
}
