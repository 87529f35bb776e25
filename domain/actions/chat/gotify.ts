import { keyOf, secretHeader, secretHeaders } from "../endpoint.ts";
import { type ChatService, credential, endpointAt, json, missingKey, requiredText } from "./service.ts";

/** Gotify's Android app is silent up to 3, sounds from 4, and pops up from 8. */
const PRIORITIES = { low: 2, normal: 5, high: 8, urgent: 10 };
const TOKEN = "an application's token, not a client's";
const TOKEN_HEADER = "x-gotify-key";

export const gotify: ChatService = {
  compose({ title, message, priority }, url, secret) {
    const { headers, body } = json({
      title: title.trim() || undefined,
      message: requiredText(message),
      priority: priority && PRIORITIES[priority],
    });
    const token = credential(secret, "token") ?? url.searchParams.get("token");
    if (token) headers.set(...secretHeader(secret, "token", TOKEN_HEADER, token));
    else if (![TOKEN_HEADER, "authorization"].some((name) => secretHeaders(secret).has(name)))
      missingKey(secret, "token", TOKEN);

    const endpoint = endpointAt(url, /\/message$/, "message");
    // In a query it would be in every proxy's log.
    endpoint.searchParams.delete("token");
    return { url: endpoint, headers, body };
  },

  refusalIn({ status }, secret) {
    if (status === 401 || status === 403) return { advice: `${keyOf(secret, "token")} must be ${TOKEN}` };
    return status === 404
      ? { advice: `${keyOf(secret, "url")} must be the Gotify server's address` }
      : undefined;
  },
};
