import { originOf } from "../../domain/actions/allowlist.ts";
import type { ChatFormat } from "../../domain/actions/chat.ts";
import {
  authorizationOf,
  inlineHeaders,
  requiredKey,
  secretHeaders,
  under,
  withQuery,
} from "../../domain/actions/endpoint.ts";
import { ActionFailure } from "../../domain/actions/failure.ts";
import { type Answer, expectSuccess } from "../outbound/answer.ts";
import { outboundSender } from "./outbound-sender.ts";

export const httpSender = outboundSender(
  "request",
  "delivered to",
  ({ block, url, secret, render, send }) => {
    const { method = "POST" } = block;
    const headers = new Map([...secretHeaders(secret), ...inlineHeaders(block.headers)]);
    const body = render("body", block.body);
    return {
      repeatable: block.idempotent ?? (method === "GET" || method === "PUT"),
      attempt: async () => expectSuccess(await send({ url, method, headers, body })),
    };
  },
);

export const notificationSender = (format: ChatFormat) =>
  outboundSender("notification", "delivered to", ({ block, url, secret, render, send }) => {
    const wire = format({ title: render("title", block.title), message: render("message", block.message) });
    const request = {
      url: withQuery(url, wire.query),
      headers: new Map([...secretHeaders(secret), ...wire.headers]),
      body: wire.body,
    };
    return { repeatable: true, attempt: async () => expectSuccess(await send(request)) };
  });

const ADVICE = {
  400: "check the domain, the service and its data",
  401: 'the Secret\'s key "authorization" must be "Bearer <long-lived access token>"',
};

export const homeAssistantSender = outboundSender(
  "homeAssistant",
  "applied at",
  ({ block, url: base, secret, render, send }) => {
    requiredKey(secret, "authorization");
    const url = under(base, `api/services/${block.domain}/${block.service}`);
    const headers = new Map([...secretHeaders(secret), ["content-type", "application/json"]]);
    const body = render("data", block.data).trim() || "{}";
    if (!isJsonObject(body)) {
      throw new ActionFailure(
        "homeAssistant.data must render a JSON object; write values with {{ json .To }}",
      );
    }
    return {
      repeatable: block.idempotent ?? false,
      async attempt() {
        const answer = await send({ url, headers, body });
        // A service that returns data refuses to run until it is asked for that data.
        const wantsAsking = answer.status === 400 && answer.body.includes("return_response");
        const last = wantsAsking
          ? await send({ url: new URL("?return_response", url), headers, body })
          : answer;
        expectSuccess(last, ADVICE);
      },
    };
  },
);

function isJsonObject(text: string): boolean {
  try {
    JSON.parse(text);
    return text.startsWith("{");
  } catch {
    return false;
  }
}

const LOGOUT_TIMEOUT_MS = 3_000;

/** qBittorrent 5.0 renamed its calls, and answers 404 to the old names. */
export const qbittorrentSender = (oldCall: string, newCall: string) =>
  outboundSender("qbittorrent", "applied at", ({ url, secret, send }) => {
    const credentials = {
      username: requiredKey(secret, "username"),
      password: requiredKey(secret, "password"),
    };
    const api = under(url, "api/v2/");
    const headers = new Map([
      ...authorizationOf(secret),
      ["content-type", "application/x-www-form-urlencoded"],
      ["referer", url.origin],
    ]);
    const form = (call: string, fields: Record<string, string>, cookie?: string) => ({
      url: new URL(call, api),
      headers: cookie ? new Map([...headers, ["cookie", cookie]]) : headers,
      body: new URLSearchParams(fields).toString(),
    });

    async function logIn(): Promise<string> {
      const answer = await send(form("auth/login", credentials));
      const check = `check the username and password in Secret ${secret.name}`;
      expectSuccess(answer, { 401: check, 403: "qBittorrent bans an address after too many failed logins" });
      const cookie = cookieOf(answer);
      if (cookie && answer.body.trim() !== "Fails.") return cookie;
      throw new ActionFailure(`${originOf(url)}: the login was refused (no session cookie); ${check}`);
    }

    return {
      repeatable: true,
      async attempt() {
        const cookie = await logIn();
        const call = (name: string) => send(form(`torrents/${name}`, { hashes: "all" }, cookie));
        try {
          const answer = await call(oldCall);
          expectSuccess(answer.status === 404 ? await call(newCall) : answer);
        } finally {
          // A session that stays open only expires; it does not undo the call.
          await send({ ...form("auth/logout", {}, cookie), timeoutMs: LOGOUT_TIMEOUT_MS }).catch(() => {});
        }
      },
    };
  });

/** The session cookie's name depends on the version and the settings, so every cookie is returned. */
const cookieOf = ({ headers }: Answer): string =>
  (headers["set-cookie"] ?? [])
    .map((cookie) => cookie.split(";")[0]?.trim() ?? "")
    .filter((pair) => /^[^=]+=./.test(pair))
    .join("; ");
