import { isRecord } from "../../parsed.ts";
import { type ActionSecret, keyOf } from "../endpoint.ts";
import { ActionFailure } from "../failure.ts";
import {
  type ChatAnswer,
  type ChatService,
  credential,
  cut,
  endpointAt,
  joined,
  json,
  missingKey,
  requiredText,
  SIZE_IN,
} from "./service.ts";

const TEXT_CHARACTERS = 4096;
const TOKEN = "the bot's whole token from BotFather, such as 123456:ABC-DEF";
const CHAT = "a chat's number, with its minus sign for a group, or a channel's @name";

/** How a pasted URL may end: in `/bot`, in `/bot<token>`, or in that and a method. */
const BOT_PATH = /\/bot(?:([\w-]+(?::|%3A)[\w-]+)(?:\/\w+)?)?\/*$/i;

export const telegram: ChatService = {
  defaultUrl: "https://api.telegram.org",

  compose(notification, url, secret) {
    const endpoint = endpointAt(url, BOT_PATH, `bot${tokenOf(url, secret)}/sendMessage`);
    // Telegram would prefer a pasted query's `chat_id` and `text` to those of the body.
    endpoint.search = "";
    return {
      url: endpoint,
      // Without `parse_mode`, the text is never read as markup.
      ...json({
        chat_id: chatOf(url, secret),
        message_thread_id: threadOf(url, secret),
        text: cut(requiredText(joined(notification)), TEXT_CHARACTERS, SIZE_IN.utf16),
        disable_notification: notification.priority === "low" || undefined,
      }),
    };
  },

  refusalIn(answer, secret) {
    const { status, fields } = answer;
    if (status >= 500 || (status === 200 && fields.ok === true)) return undefined;
    if (status !== 429) return { advice: adviceOn(answer, secret) };
    const seconds = Number(isRecord(fields.parameters) && fields.parameters.retry_after);
    return seconds > 0
      ? { advice: `Telegram asks for a pause of ${seconds} s`, retryAfterMs: seconds * 1_000 }
      : undefined;
  },
};

function tokenOf(url: URL, secret: ActionSecret): string {
  const token =
    credential(secret, "token")?.replace(/^bot(?=\d)/i, "") ??
    BOT_PATH.exec(url.pathname)?.[1]?.replace(/%3A/i, ":") ??
    missingKey(secret, "token", TOKEN);
  // It becomes part of a path, which anything else could change.
  if (!/^[\w:-]+$/.test(token)) throw new ActionFailure(`${keyOf(secret, "token")} must be ${TOKEN}`);
  return token;
}

function chatOf(url: URL, secret: ActionSecret): number | string {
  const chat =
    credential(secret, "chat_id") ?? url.searchParams.get("chat_id") ?? missingKey(secret, "chat_id", CHAT);
  if (/^-?\d{1,15}$/.test(chat)) return Number(chat);
  const name = /^(?:@|(?:https:\/\/)?t\.me\/)?([a-z]\w+)$/i.exec(chat)?.[1];
  if (!name) throw new ActionFailure(`${keyOf(secret, "chat_id")} must be ${CHAT}`);
  return `@${name}`;
}

function threadOf(url: URL, secret: ActionSecret): number | undefined {
  const thread = credential(secret, "message_thread_id") ?? url.searchParams.get("message_thread_id");
  if (!thread) return undefined;
  if (/^\d+$/.test(thread)) return Number(thread);
  throw new ActionFailure(`${keyOf(secret, "message_thread_id")} must be a topic's number`);
}

function adviceOn({ status, fields }: ChatAnswer, secret: ActionSecret): string {
  if (fields.ok !== false) return `the answer is not Telegram's: check ${keyOf(secret, "url")}`;
  // A token that is not even well formed gets 404.
  if (status === 401 || status === 404) return `${keyOf(secret, "token")} must be ${TOKEN}`;
  if (status === 403)
    return "the bot is blocked, or is not in the chat: send it /start, or add it to the group";
  const description = String(fields.description);
  if (/chat not found/i.test(description))
    return `the bot knows no such chat: send it /start, and check ${keyOf(secret, "chat_id")}`;
  if (/upgraded to a supergroup/i.test(description))
    return `the group has become a supergroup: put its new number in ${keyOf(secret, "chat_id")}`;
  if (/thread not found|topic_closed/i.test(description))
    return `the chat has no such open topic: check ${keyOf(secret, "message_thread_id")}`;
  return /rights/i.test(description) ? "the bot may not post in that chat" : "Telegram refused the message";
}
