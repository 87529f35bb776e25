import { timingSafeEqual } from "node:crypto";
import type { IngestSettings } from "../../infra/settings/ingest.ts";

/** Of another length, the token is compared with itself, which takes just as long. */
function matches(offered: string, token: string): boolean {
  const [given, expected] = [Buffer.from(offered), Buffer.from(token)];
  const sameLength = given.length === expected.length;
  return timingSafeEqual(sameLength ? given : expected, expected) && sameLength;
}

/** Why a request may not deliver to this provider, if it may not. */
export function tokenFault(
  settings: IngestSettings,
  provider: string,
  headers: Headers,
  search: string,
): string | undefined {
  const valid = [settings.sharedToken?.(), settings.providerTokens.get(provider)?.()].filter(isGiven);
  if (valid.length === 0)
    return "No webhook token is set, so every delivery is refused. Set REACTOR_WEBHOOK_TOKEN.";

  for (const offered of offeredTokens(headers, search)) {
    if (offered && valid.some((token) => matches(offered.trim(), token))) return undefined;
  }
  return "The token is missing or wrong. Send it as Authorization: Bearer, a Basic password, X-Reactor-Token or ?token=.";
}

const isGiven = (token: string | null | undefined): token is string => Boolean(token);

function* offeredTokens(headers: Headers, search: string): Generator<string | null | undefined> {
  const [, scheme = "", credentials = ""] = /^(\w+)\s+(.*)$/.exec(headers.get("authorization") ?? "") ?? [];
  if (scheme.toLowerCase() === "bearer") yield credentials;
  if (scheme.toLowerCase() === "basic")
    yield /:(.*)/s.exec(Buffer.from(credentials, "base64").toString())?.[1];
  yield headers.get("x-reactor-token");
  // People paste base64 tokens into URLs unescaped, where "+" would read as a space.
  for (const query of [search, search.replaceAll("+", "%2B")]) {
    yield [...new URLSearchParams(query)].find(([name]) => name.toLowerCase() === "token")?.[1];
  }
}
