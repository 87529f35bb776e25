import { Hono } from "hono";
import { type Received, receive, STATE_FORMAT } from "../../domain/providers/delivery.ts";
import { PROVIDER_NAME } from "../../domain/providers/providers.ts";
import type { Readings } from "../../domain/state/reading.ts";
import type { Report } from "../../domain/state/report.ts";
import type { Log } from "../../infra/log.ts";
import type { Receipt } from "../../infra/queues/state-changes.ts";
import type { IngestSettings } from "../../infra/settings/ingest.ts";
import { readBody } from "./body.ts";
import { tokenFault } from "./token.ts";

export interface WebhookDeps {
  settings: IngestSettings;
  enqueue(report: Report): Promise<Receipt>;
  /** A provider's stored readings. Few deliveries need them. */
  readings(provider: string): Promise<Readings>;
  log: Log;
  /** Milliseconds on a clock that never steps. */
  now(): number;
  countDelivery(result: "accepted" | "coalesced" | "rejected"): void;
}

type Route = Pick<Received, "provider" | "format">;

const NOT_STORED = {
  backlog: [429, "Too many reports are waiting. Nothing was stored; send it again shortly.", "10"],
  unreachable: [503, "Redis cannot be reached. Send the delivery again.", "2"],
} as const;
const NOT_POST = "Only POST is accepted. In Home Assistant, set method: post; in UniFi, choose POST.";
const REFUSAL_LOG_INTERVAL_MS = 1_000;

/** A handler checks, enqueues and answers. It decides nothing about targets. */
function deliveryHandler({ settings, enqueue, readings, log, now, countDelivery }: WebhookDeps) {
  const loggedAt = new Map<number, number>();
  const promptedAt = new Map<string, number>();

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
  function countAccepted({ provider, state }: Report) {
    const window =
      Object.keys(state).length > 0 ? 0 : (settings.formats.get(provider)?.sharesPollWithinMs ?? 0);
    const isMerged = window > 0 && now() - (promptedAt.get(provider) ?? -Infinity) < window;
    if (window > 0 && !isMerged) promptedAt.set(provider, now());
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
    const reception = receive({ provider, format, text: body.text, parameters });
    if ("error" in reception) return refuse(provider, reception.tooLarge ? 413 : 400, reception.error);

    const { report, note } = reception;
    try {
      const fault = await format.faultIn?.(report, () => readings(provider));
      if (fault) return refuse(provider, 400, fault);
    } catch {
      return notStored(provider, "unreachable");
    }
    const job = await enqueue(report);
    if (!job.stored) return notStored(provider, job.why);

    countAccepted(report);
    if (note) log.info({ provider, job: job.id, about: report.label, note }, "Accepted a delivery");
    return json(202, { accepted: true, id: job.id, state: report.state, note });
  };
}

/** Plain headers and a string let the Node adapter answer without building a web Response. */
const json = (status: number, body: object, headers?: Record<string, string>): Response =>
  new Response(JSON.stringify(body), { status, headers: { "content-type": "application/json", ...headers } });

const STATE_ROUTE = "/webhooks/state/";

/** Letter case, doubled slashes and a trailing one do not make another route. */
const canonical = (path: string) => path.toLowerCase().replace(/\/+/g, "/").replace(/\/$/, "");

/** Ingest: a route for each provider with a format of its own, and one for any that posts its state outright. */
export function webhookApp(deps: WebhookDeps): Hono {
  const own = [...deps.settings.formats].map(([provider, format]): Route => ({ provider, format }));
  const routes = new Map(own.map((route) => [`/webhooks/${route.provider}`, route]));
  const unknownRoute = `No such route. POST to ${[...routes.keys()].join(", ")} or /webhooks/state/<provider>, a name of up to 63 of a-z, 0-9 and "-".`;
  for (const route of own) if (route.format.alias) routes.set(canonical(route.format.alias), route);

  function routeOf(path: string): Route | undefined {
    const provider = path.startsWith(STATE_ROUTE) ? path.slice(STATE_ROUTE.length) : "";
    return (
      routes.get(path) ?? (PROVIDER_NAME.test(provider) ? { provider, format: STATE_FORMAT } : undefined)
    );
  }

  const deliver = deliveryHandler(deps);
  return new Hono().all("*", ({ req }) => {
    const route = routeOf(canonical(req.path));
    return route ? deliver(req.raw, route) : json(404, { error: unknownRoute });
  });
}
