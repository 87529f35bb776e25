import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { type ClientRequest, request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import type { LookupFunction } from "node:net";
import {
  type Allowlist,
  destinationRefusal,
  floorRefusal,
  originOf,
} from "../../domain/actions/allowlist.ts";
import type { HeaderMap } from "../../domain/actions/endpoint.ts";
import { ActionFailure } from "../../domain/actions/failure.ts";
import { sharing } from "../timing.ts";
import { USER_AGENT } from "../version.ts";
import type { Answer } from "./answer.ts";

export interface OutboundRequest {
  url: URL;
  method: string;
  headers: HeaderMap;
  body: string;
  timeoutMs: number;
  /** Leaves the port out of `Host`. The name in it, and what is dialled, are still the URL's. */
  hostWithoutPort?: boolean;
  /** For a device with a certificate of its own. Without this, the system's authorities must vouch for it. */
  tls?: { ca?: string; rejectUnauthorized: boolean };
}

/** Gives the answer whatever its status, and throws an `ActionFailure` if there is none. */
export type Outbound = (request: OutboundRequest) => Promise<Answer>;

const CONNECT_TIMEOUT_MS = 5_000;
/** Node drops each address of a name but the last after 250 ms, which a mobile or satellite link can exceed. */
const ADDRESS_TIMEOUT_MS = 2_000;
export const MAX_ANSWER_BYTES = 64 * 1024;

/** `Host` would reach a site that the allowlist does not name; the others frame the request. */
const RESERVED_HEADERS = ["host", "content-length", "transfer-encoding", "connection", "upgrade", "trailer"];

const NETWORK_ERRORS = new Map([
  ["ECONNREFUSED", "connection refused"],
  ["ECONNRESET", "connection reset"],
  ["EPIPE", "connection reset"],
  ["EHOSTUNREACH", "host unreachable"],
  ["ENETUNREACH", "network unreachable"],
  ["ENOTFOUND", "no such host"],
  ["EAI_AGAIN", "no DNS answer"],
  ["ETIMEDOUT", "timed out"],
]);

/** The only way out for an edge action, or to a machine's switch. It follows no redirect, uses no proxy and shares no connection. */
export function createOutbound(allowlist: Allowlist, lookup = lookupAboveFloor()): Outbound {
  const dialling = { lookup, autoSelectFamilyAttemptTimeout: ADDRESS_TIMEOUT_MS };
  return async ({ url, method, headers, body, timeoutMs, hostWithoutPort, tls }) => {
    const refusal = destinationRefusal(allowlist, url);
    if (refusal) throw new ActionFailure(refusal);
    const payload = Buffer.from(body);
    const request = (url.protocol === "https:" ? httpsRequest : httpRequest)(url, {
      method,
      headers: {
        ...wireHeaders(headers, method === "GET" && body === "" ? undefined : payload.length),
        ...(hostWithoutPort && { host: url.hostname }),
      },
      ...dialling,
      agent: false,
      rejectUnauthorized: true,
      ...tls,
    });
    const deadline = setTimeout(
      () => request.destroy(new ActionFailure("timed out", "transient")),
      timeoutMs,
    );
    try {
      const response = await exchange(request, url, payload);
      return {
        url,
        status: response.statusCode ?? 0,
        headers: response.headers,
        body: await readStart(response),
      };
    } finally {
      clearTimeout(deadline);
      request.destroy();
    }
  };
}

function wireHeaders(headers: HeaderMap, length: number | undefined): Record<string, string> {
  const own = [...headers]
    .filter(([name]) => !RESERVED_HEADERS.includes(name))
    // Node writes a header's characters as single bytes.
    .map(([name, value]) => [name, Buffer.from(value).toString("latin1")]);
  return {
    ...Object.fromEntries(own),
    "user-agent": USER_AGENT,
    ...(length === undefined ? {} : { "content-length": String(length) }),
  };
}

function exchange(request: ClientRequest, url: URL, payload: Buffer): Promise<IncomingMessage> {
  let phase: "dialling" | "handshake" | "sent" = "dialling";
  const connecting = setTimeout(
    () => request.destroy(new ActionFailure("timed out while connecting", "transient")),
    CONNECT_TIMEOUT_MS,
  );
  const enter = (next: typeof phase) => {
    phase = next;
    if (next === "sent") clearTimeout(connecting);
  };
  request.once("socket", (socket) => {
    socket.once("connect", () => enter(url.protocol === "https:" ? "handshake" : "sent"));
    socket.once("secureConnect", () => enter("sent"));
  });

  /** Only an error's code is used: its message can quote the request. */
  function explain(error: NodeJS.ErrnoException): ActionFailure {
    const { code = "unknown error" } = error;
    const known = error instanceof ActionFailure ? error.message : NETWORK_ERRORS.get(code);
    const origin = originOf(url);
    if (phase === "handshake" && !known) return new ActionFailure(`${origin}: TLS failed (${code})`);
    const message = `${origin}: ${known ?? `request failed (${code})`}`;
    if (error instanceof ActionFailure && error.kind === "final") return new ActionFailure(message);
    return new ActionFailure(message, phase === "sent" ? "transient" : "unreached");
  }

  return new Promise<IncomingMessage>((resolve, reject) => {
    request.on("response", resolve);
    request.on("error", (error) => reject(explain(error)));
    request.on("close", () => reject(explain(new ActionFailure("connection closed", "transient"))));
    request.end(payload);
  }).finally(() => clearTimeout(connecting));
}

/** A body that is endless or breaks off is no error here: the caller judges the status, and what did arrive. */
function readStart(response: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  return new Promise((resolve) => {
    const finish = () => resolve(Buffer.concat(chunks, Math.min(size, MAX_ANSWER_BYTES)).toString());
    response.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size >= MAX_ANSWER_BYTES) response.destroy();
    });
    response.on("error", finish).on("close", finish);
  });
}

export type Resolver = (host: string) => Promise<LookupAddress[]>;

const systemResolver: Resolver = (host) => lookup(host, { all: true });

/** The socket dials only what this returns, so a name cannot change its address after the check. */
export function lookupAboveFloor(resolver = systemResolver): LookupFunction {
  // Node runs two system look-ups at a time and cannot cancel one. With the WAN down, each attempt at one
  // name would add to that queue, ahead of the names that still resolve.
  const share = sharing<LookupAddress[]>();
  return (host, { all }, answer) => {
    share(host, () => resolver(host)).then(
      (found) => {
        const allowed = found.filter(({ address }) => !floorRefusal(address));
        const [first] = allowed;
        if (!first) answer(new ActionFailure(floorRefusal(found[0]?.address ?? "") ?? "no address"), []);
        else if (all) answer(null, allowed);
        else answer(null, first.address, first.family);
      },
      (error) => answer(error, []),
    );
  };
}
