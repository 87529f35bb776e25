import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import type { z } from "zod";
import type { History } from "../../domain/history/outages.ts";
import { type Answers, type Command, parseRequest, type REQUESTS } from "../../domain/operator/requests.ts";
import type { Snapshot } from "../../domain/operator/snapshot.ts";
import { messageOf } from "../../infra/log.ts";
import { readAdminClientSettings } from "../../infra/settings/commands.ts";
import { readSettings } from "../../infra/settings/settings.ts";
import { UsageError } from "../../infra/usage-error.ts";

/** Longer than a worker takes to give up, so that its reason is the one that is shown. */
const TIMEOUT_MS = 30_000;

export const fetchStatus = (): Promise<Snapshot> => call("status");
export const fetchHistory = (): Promise<History> => call("history");

/** Checked here too, so that a typo is named even when no worker can be reached. */
export function send<Name extends Command>(
  name: Name,
  body: z.input<(typeof REQUESTS)[Name]>,
): Promise<Answers[Name]> {
  const request = parseRequest(name, body);
  if (!request.ok) throw new UsageError(request.error);
  return call(name, JSON.stringify(body));
}

async function call<T>(route: string, body?: string): Promise<T> {
  const { url: base, password } = readSettings(readAdminClientSettings);
  const url = new URL(`${base.pathname.replace(/\/+$/, "")}/api/${route}`, base);
  const secret = password?.();
  const { status, answer } = await exchange(url, secret && `admin:${secret}`, body).catch((error) => {
    const cause =
      error.name === "AbortError" ? `no answer in ${TIMEOUT_MS / 1_000}s` : (error.code ?? messageOf(error));
    throw new Error(
      `Cannot reach Reactor at ${base.origin} (${cause}); set REACTOR_ADMIN_URL to a worker's admin port, or forward that with kubectl port-forward.`,
    );
  });

  if (status === 200 && answer) return answer as T;
  if (status === 401) {
    const fault = secret ? "refused the password" : "needs a password";
    throw new Error(
      `Reactor at ${base.origin} ${fault}; set REACTOR_ADMIN_PASSWORD to the one that the worker has.`,
    );
  }
  if (status === 404 || typeof answer?.error !== "string") {
    throw new Error(
      `${base.origin} answered ${status}, but not as a worker would; set REACTOR_ADMIN_URL to the admin port of a worker, not of ingest.`,
    );
  }
  throw status === 400 ? new UsageError(answer.error) : new Error(answer.error);
}

/** Not `fetch`, which refuses some ports that a port-forward may well use. */
async function exchange(url: URL, auth: string | undefined, body: string | undefined) {
  const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
    const options = {
      method: body === undefined ? "GET" : "POST",
      headers: { "content-type": "application/json" },
      auth,
      signal: AbortSignal.timeout(TIMEOUT_MS),
    };
    (url.protocol === "https:" ? https : http).request(url, options, resolve).on("error", reject).end(body);
  });
  const content = await text(response);
  const isJson = response.headers["content-type"]?.startsWith("application/json");
  return {
    status: response.statusCode,
    answer: isJson ? (JSON.parse(content) as { error?: unknown }) : undefined,
  };
}
