import type { QueueName } from "../../../infra/queues/queues.ts";

// Every link here is relative to the admin root and has no leading slash, so that it works under any prefix.

/** Bull Board, one of its queues, or that queue's jobs in one state, such as `failed`. */
export function boardLink(queue?: QueueName, status?: string): string {
  if (!queue) return "queues/";
  return `queues/queue/${queue}${status ? `?status=${encodeURIComponent(status)}` : ""}`;
}

/** Only the jobs of one key: a target's ref, an Automation's id or a provider's name. */
export const jobsLink = (queue: QueueName, key: string): string =>
  `queues/only/${keyToSegment(key)}/queue/${queue}`;

export const jobLink = (queue: QueueName, id: string): string =>
  `queues/queue/${queue}/${encodeURIComponent(id)}`;

/** Proxies and Bull Board's router undo percent signs, so `/` is written `~`, and `:` for example `_3a_`. */
const keyToSegment = (key: string): string =>
  key.replace(/^\.|[^A-Za-z0-9.-]/g, (sign) => (sign === "/" ? "~" : `_${sign.charCodeAt(0).toString(16)}_`));

export const segmentToKey = (segment: string): string =>
  segment
    .replaceAll("~", "/")
    .replace(/_([0-9a-f]{1,4})_/g, (_escape, code) => String.fromCharCode(Number.parseInt(code, 16)));
