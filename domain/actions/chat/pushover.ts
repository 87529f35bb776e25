import { type ActionSecret, keyOf } from "../endpoint.ts";
import {
  type ChatAnswer,
  type ChatService,
  credential,
  cut,
  endpointAt,
  missingKey,
  requiredText,
  SIZE_IN,
} from "./service.ts";

const MESSAGE_CHARACTERS = 1024;
const TITLE_CHARACTERS = 250;
const SERVER_ERROR_PAUSE_MS = 5_000;

const PRIORITIES = {
  low: { priority: "-1" },
  normal: { priority: "0" },
  high: { priority: "1" },
  // It sounds every minute until it is acknowledged, for half an hour at most.
  urgent: { priority: "2", retry: "60", expire: "1800" },
};

const TOKEN = "an application's API token";
const USER = "the user key on Pushover's dashboard, or a group's key";

export const pushover: ChatService = {
  defaultUrl: "https://api.pushover.net",
  maxConnections: 2,

  compose({ title, message, priority, date }, url, secret) {
    const form = {
      token: credential(secret, "token") ?? missingKey(secret, "token", TOKEN),
      user: credential(secret, "user") ?? missingKey(secret, "user", USER),
      device: credential(secret, "device"),
      title: cut(title.trim(), TITLE_CHARACTERS, SIZE_IN.codePoints),
      message: cut(requiredText(message), MESSAGE_CHARACTERS, SIZE_IN.codePoints),
      // The phone shows this time, however late the message gets through.
      timestamp: date && Math.floor(date / 1_000),
      ...(priority && PRIORITIES[priority]),
    };
    const fields = Object.entries(form).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
    return {
      url: endpointAt(url, /\/1(\/messages(\.json)?)?$/, "1/messages.json"),
      headers: new Map([["content-type", "application/x-www-form-urlencoded"]]),
      body: new URLSearchParams(Object.fromEntries(fields)).toString(),
    };
  },

  refusalIn(answer, secret) {
    if (answer.status >= 500) return { retryAfterMs: SERVER_ERROR_PAUSE_MS };
    if (answer.status === 200 && answer.fields.status === 1) return undefined;
    // Pushover blocks an address that repeats a refused request, even after a 429.
    return { kind: "final", advice: adviceOn(answer, secret) };
  },
};

/** A refusal has a field named after each parameter that was wrong. */
function adviceOn({ status, fields }: ChatAnswer, secret: ActionSecret): string {
  if (status === 429) return "this month's quota of Pushover messages is used up";
  if ("token" in fields) return `${keyOf(secret, "token")} must be ${TOKEN}`;
  if ("user" in fields) return `${keyOf(secret, "user")} must be ${USER}, with an active device`;
  if ("device" in fields) return `${keyOf(secret, "device")} must name one of that user's devices`;
  return "status" in fields
    ? "Pushover refused the message"
    : `the answer is not Pushover's: check ${keyOf(secret, "url")}`;
}
