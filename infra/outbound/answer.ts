import { type IncomingHttpHeaders, STATUS_CODES } from "node:http";
import { originOf, parseDestination } from "../../domain/actions/allowlist.ts";
import { ActionFailure, type Refusal } from "../../domain/actions/failure.ts";

export interface Answer {
  url: URL;
  status: number;
  headers: IncomingHttpHeaders;
  /** Its beginning only. Never shown: a server may echo what it was sent. */
  body: string;
}

/** Throws unless the answer is a 2xx. `advice` explains the statuses whose cause is known. */
export function expectSuccess(answer: Answer, advice: Record<number, string> = {}): void {
  if (answer.status < 200 || answer.status >= 300) throw failureOf(answer, { advice: advice[answer.status] });
}

/** What the refusal leaves unsaid follows from the status and the headers. */
export function failureOf({ url, status, headers }: Answer, refusal: Refusal): ActionFailure {
  const responded = `${originOf(url)}: responded ${status} ${STATUS_CODES[status] ?? ""}`.trim();
  if (status >= 300 && status < 400 && headers.location) {
    const next = parseDestination(headers.location, url);
    const where = next.ok ? ` to ${originOf(next.value)}` : "";
    return new ActionFailure(`${responded}; refusing to follow the redirect${where}`);
  }
  // A 408 says that the request came too slowly, as it may on a backup link.
  const mayPass = status >= 500 || status === 429 || status === 408;
  return new ActionFailure(
    refusal.advice ? `${responded}; ${refusal.advice}` : responded,
    refusal.kind ?? (mayPass ? "transient" : "final"),
    refusal.retryAfterMs ?? (status === 429 ? retryAfterMs(headers["retry-after"], headers.date) : undefined),
  );
}

/** The header holds seconds, a fraction in Discord's case, or a date by the server's own clock. */
function retryAfterMs(header = "", sentAt = ""): number | undefined {
  const wait = /^[\d.]+$/.test(header)
    ? Number(header) * 1_000
    : Date.parse(header) - (Date.parse(sentAt) || Date.now());
  return wait > 0 ? wait : undefined;
}
