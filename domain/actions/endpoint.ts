import { parseDestination } from "./allowlist.ts";
import { ActionFailure } from "./failure.ts";

/** A Secret as it was read for one send, its values trimmed. */
export interface ActionSecret {
  name: string;
  values: ReadonlyMap<string, string>;
}

/** For an action without `secretRef`. */
export const NO_SECRET: ActionSecret = { name: "", values: new Map() };

/** Keyed by lowercase name, so that a later header replaces an earlier one. */
export type HeaderMap = Map<string, string>;

const HEADER_PREFIX = "header-";
const HEADER_NAME = /^[A-Za-z0-9!#$%&'*+.^_|~-]+$/;

/** How an error names a key, whose value it never shows. */
export const keyOf = ({ name }: ActionSecret, key: string): string => `key "${key}" of Secret ${name}`;

export function requiredKey({ name, values }: ActionSecret, key: string): string {
  const value = values.get(key);
  if (!value) throw new ActionFailure(`Secret ${name} needs the key "${key}"`);
  return value;
}

/** The URL from the action or from its Secret: only one of them may have it, and one must unless there is a default. */
export function urlOf(inline: string | undefined, secret: ActionSecret, defaultUrl?: string): URL {
  const [own, stored] = [inline?.trim(), secret.values.get("url")];
  if (own && stored) throw new ActionFailure(`url is set both in the action and in Secret ${secret.name}`);
  const text = own || stored || defaultUrl;
  if (!text) {
    throw new ActionFailure(
      secret.name
        ? `Secret ${secret.name} needs the key "url"`
        : "the action needs a url, or a secretRef that has one",
    );
  }
  const url = parseDestination(text);
  if (!url.ok) throw new ActionFailure(`${own ? "url" : keyOf(secret, "url")} ${url.error}`);
  return url.value;
}

/** An API's path under a base URL, which may have a prefix of its own. */
export function under(base: URL, path: string): URL {
  if (base.search || base.hash) throw new ActionFailure("url may have a path, but no query or fragment");
  const url = new URL(base);
  url.pathname = `${base.pathname.replace(/\/+$/, "")}/${path}`;
  return url;
}

function header(name: string, value: string, source: string): [string, string] {
  if (!HEADER_NAME.test(name)) throw new ActionFailure(`${source} does not name a valid header`);
  if (value === "") throw new ActionFailure(`${source} is empty`);
  if ([...value].some((character) => (character < " " && character !== "\t") || character === "\x7f")) {
    throw new ActionFailure(`${source} holds a line break or another control character`);
  }
  return [name.toLowerCase(), value];
}

/** A header whose value comes from this key of a Secret. */
export const secretHeader = (secret: ActionSecret, key: string, name: string, value: string) =>
  header(name, value, keyOf(secret, key));

export function authorizationOf(secret: ActionSecret): HeaderMap {
  const value = secret.values.get("authorization");
  return new Map(value === undefined ? [] : [secretHeader(secret, "authorization", "authorization", value)]);
}

export function secretHeaders(secret: ActionSecret): HeaderMap {
  const named = [...secret.values]
    .filter(([key]) => key.startsWith(HEADER_PREFIX))
    .map(([key, value]) => secretHeader(secret, key, key.slice(HEADER_PREFIX.length), value));
  return new Map([...named, ...authorizationOf(secret)]);
}

export function inlineHeaders(headers: readonly { name: string; value?: string }[] = []): HeaderMap {
  const inline = new Map(headers.map(({ name, value = "" }) => header(name, value, `header ${name}`)));
  if (inline.has("authorization")) {
    throw new ActionFailure(
      `header Authorization cannot be set inline, where anyone can read it: use the Secret's key "authorization"`,
    );
  }
  return inline;
}

export function withQuery(base: URL, query: Record<string, string>): URL {
  const url = new URL(base);
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  return url;
}
