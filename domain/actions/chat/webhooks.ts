import { bytesOf } from "../../templates/values.ts";
import { keyOf, withQuery } from "../endpoint.ts";
import { type ChatService, cut, joined, json, SIZE_IN } from "./service.ts";

// The services whose URL is all that they need: it names the topic or the channel.

/** ntfy takes a body that reaches its limit of 4,096 for a file, and refuses it where attachments are off. */
const NTFY_MESSAGE_BYTES = 4095;
const NTFY_TITLE_CHARACTERS = 200;
const NTFY_PRIORITIES = { low: "2", normal: "3", high: "4", urgent: "5" };
/** A post to the server's root is read as JSON. */
const NTFY_NOT_JSON = 40024;
const DISCORD_CHARACTERS = 2000;
const SLACK_BYTES = 1900;

export const ntfy: ChatService = {
  compose({ title, message, priority }, url) {
    const headers = new Map([["content-type", "text/plain; charset=utf-8"]]);
    const line = cut(
      title.replace(/\p{Cc}+/gu, " ").trim(),
      NTFY_TITLE_CHARACTERS,
      SIZE_IN.codePoints,
    ).trim();
    if (line)
      headers.set("x-title", /^[ -~]*$/.test(line) && !line.includes("=?") ? line : encodedWord(line));
    if (priority) headers.set("x-priority", NTFY_PRIORITIES[priority]);
    return { url, headers, body: cut(message, NTFY_MESSAGE_BYTES, SIZE_IN.bytes) };
  },

  refusalIn({ status, fields }, secret) {
    if (status === 401 || status === 403)
      return {
        advice: `${keyOf(secret, "authorization")} must be "Bearer <token>", of a user who may write to the topic`,
      };
    if (status === 404 || (status === 400 && fields.code === NTFY_NOT_JSON))
      return { advice: `${keyOf(secret, "url")} must end in the topic: letters, digits, - and _` };
    return undefined;
  },
};

export const discord: ChatService = {
  compose: (notification, url) => ({
    // Otherwise Discord answers 204 before it knows whether the message was saved.
    url: withQuery(url, { wait: "true" }),
    ...json({
      content: cut(joined(notification), DISCORD_CHARACTERS, SIZE_IN.utf16),
      allowed_mentions: { parse: [] },
    }),
  }),
};

export const slack: ChatService = {
  compose: (notification, url) => ({
    url,
    ...json({
      // Cut first, so that no entity is cut in half.
      text: cut(joined(notification), SLACK_BYTES, SIZE_IN.bytes)
        .replaceAll("&", "&amp;")
        .replaceAll("<", "&lt;")
        .replaceAll(">", "&gt;"),
    }),
  }),
};

/** RFC 2047, which unlike raw UTF-8 in a header survives every proxy. */
const encodedWord = (text: string) => `=?UTF-8?B?${btoa(String.fromCharCode(...bytesOf(text)))}?=`;
