import { type Received, receive } from "../../domain/providers/delivery.ts";
import { severalUnitsError, unitNames } from "../../domain/providers/nut/keys.ts";
import type { Readings, Report } from "../../domain/reports/report.ts";
import type { Log } from "../../infra/log.ts";
import type { Delivery } from "../../infra/queues/state-changes.ts";
import type { IngestSettings } from "../../infra/settings/ingest.ts";
import { readBody } from "./body.ts";
import { tokenFault } from "./token.ts";

export interface WebhookDeps {
  settings: IngestSettings;
  enqueue(report: Report): Promise<Delivery>;
  /** A provider's stored readings. Asked only for a NUT delivery that names no UPS. */
  readings(provider: string): Promise<Readings>;
  log: Log;
  /** Milliseconds on a clock that never steps. */
  now(): number;
  countDelivery(result: "accepted" | "coalesced" | "rejected"): void;
}

export type Route = Pick<Received, "provider" | "format">;

const NOT_STORED = {
  backlog: [429, "Too many reports are waiting. Nothing was stored; send it again shortly.", "10"],
  unreachable: [503, "Redis cannot be reached. Send the delivery again.", "2"],
} as const;
const NOT_POST = "Only POST is accepted. In Home Assistant, set method: post; in UniFi, choose POST.";
const REFUSAL_LOG_INTERVAL_MS = 1_000;

/** A handler checks, enqueues and answers. It decides nothing about targets. */
export function deliveryHandler({ settings, enqueue, readings, log, now, countDelivery }: WebhookDeps) {
  const loggedAt = new Map<number, number>();
  let lastPrompt = Number.NEGATIVE_INFINITY;

  function refuse(provider: string, status: number, error: string, headers?: Record<string, string>) {
    countDelivery("rejected");
    // Many senders never show an answer, so the log is where people look. A flood must not fill it.
    if (now() - (loggedAt.get(status) ?? Number.NEGATIVE_INFINITY) >= REFUSAL_LOG_INTERVAL_MS) {
      loggedAt.set(status, now());
      log.warn({ provider, status, error }, "Refused a delivery");
    }
    return json(status, { error }, headers);
  }

  function notStored(provider: string, why: keyof typeof NOT_STORED) {
    const [status, error, seconds] = NOT_STORED[why];
    return refuse(provider, status, error, { "retry-after": seconds });
  }

  /** A delivery that only prompts a poll shares it with those just before it. */
  function countAccepted(report: Report) {
    const onlyPrompts =
      report.provider === "unifi" && settings.unifiIsPolled && !Object.keys(report.state).length;
    const isMerged = onlyPrompts && now() - lastPrompt < settings.unifiMinInterval;
    if (onlyPrompts && !isMerged) lastPrompt = now();
    countDelivery(isMerged ? "coalesced" : "accepted");
  }

  return async (request: Request, { provider, format }: Route): Promise<Response> => {
    if (request.method !== "POST") return refuse(provider, 405, NOT_POST, { allow: "POST" });
    const queryStart = request.url.indexOf("?");
    const search = queryStart < 0 ? "" : request.url.slice(queryStart + 1);
    const fault = tokenFault(settings, provider, request.headers, search);
    if (fault) return refuse(provider, 401, fault, { "www-authenticate": 'Basic realm="reactor"' });

    const body = await readBody(request);
    if ("error" in body) return refuse(provider, body.status, body.error, { connection: "close" });
    const parameters = search ? new URLSearchParams(search) : [];
    const reception = receive({ provider, format, text: body.text, parameters }, settings);
    if ("error" in reception) return refuse(provider, reception.tooLarge ? 413 : 400, reception.error);

    const { report, note } = reception;
    if (report.units?.some(({ name }) => name === undefined)) {
      const known = await readings(provider).then(unitNames, () => undefined);
      if (!known) return notStored(provider, "unreachable");
      if (known.length > 1) return refuse(provider, 400, severalUnitsError(known));
    }
    const job = await enqueue(report);
    if (!job.stored) return notStored(provider, job.why);

    countAccepted(report);
    if (note) log.info({ provider, job: job.id, about: report.label, note }, "Accepted a delivery");
    return json(202, { accepted: true, id: job.id, state: report.state, note });
  };
}

/** Plain headers and a string let the Node adapter answer without building a web Response. */
export const json = (status: number, body: object, headers?: Record<string, string>): Response =>
  new Response(JSON.stringify(body), { status, headers: { "content-type": "application/json", ...headers } });
