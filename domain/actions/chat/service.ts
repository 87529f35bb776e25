import type { Priority } from "../../automation/edge-blocks.ts";
import { bytesOf } from "../../templates/values.ts";
import type { ActionSecret, HeaderMap } from "../endpoint.ts";
import { ActionFailure, type Refusal } from "../failure.ts";

/** A notification, rendered. */
export interface Notification {
  title: string;
  message: string;
  priority?: Priority;
  /** When the thing that it tells of happened, in epoch milliseconds. */
  date?: number;
}

/** An answer, with its body's fields if that is a JSON object. They may echo a credential, so none is ever quoted. */
export interface ChatAnswer {
  status: number;
  fields: Record<string, unknown>;
}

/** What is particular to one notification service. */
export interface ChatService {
  /** For a Secret that has no `url`. */
  defaultUrl?: string;
  /** How many connections it allows at once. */
  maxConnections?: number;
  /** Throws an `ActionFailure` if the Secret lacks something. */
  compose(notification: Notification, url: URL, secret: ActionSecret): ChatRequest;
  /** Undefined where the status says it all. A refusal fails even a 2xx. */
  refusalIn?(answer: ChatAnswer, secret: ActionSecret): Refusal | undefined;
}

interface ChatRequest {
  url: URL;
  headers: HeaderMap;
  body: string;
}

export const json = (body: object): Omit<ChatRequest, "url"> => ({
  headers: new Map([["content-type", "application/json"]]),
  body: JSON.stringify(body),
});

/** For a service that has no titles. */
export const joined = ({ title, message }: Notification): string =>
  title ? `${title}\n${message}` : message;

/** For a service that refuses a blank message. */
export function requiredText(text: string): string {
  if (text.trim() === "") throw new ActionFailure("notification.message rendered no text");
  return text.trim();
}

/** The ways in which services measure a text. */
export const SIZE_IN = {
  bytes: (text: string) => bytesOf(text).length,
  utf16: (text: string) => text.length,
  codePoints: (text: string) => [...text].length,
};

/** The longest start of the text that fits the limit. It splits no character, be that a flag or an accented letter. */
export function cut(text: string, limit: number, sizeOf: (text: string) => number): string {
  if (sizeOf(text) <= limit) return text;
  let size = 0;
  for (const { segment, index } of new Intl.Segmenter().segment(text)) {
    size += sizeOf(segment);
    if (size > limit) return text.slice(0, index);
  }
  return text;
}

/** A key's value, without the quotes that `kubectl create secret --from-env-file` leaves around it. */
export const credential = ({ values }: ActionSecret, key: string): string | undefined =>
  values.get(key)?.replace(/^(["'])(.*)\1$/, "$2") || undefined;

/** `what` says where to find it. */
export function missingKey({ name }: ActionSecret, key: string, what: string): never {
  throw new ActionFailure(`Secret ${name} needs the key "${key}": ${what}`);
}

/** An endpoint, from a URL that may be the server's base or may already have some of that path. */
export function endpointAt(url: URL, alreadyThere: RegExp, path: string): URL {
  const endpoint = new URL(url);
  endpoint.pathname = `${url.pathname.replace(/\/+$/, "").replace(alreadyThere, "")}/${path}`;
  return endpoint;
}
