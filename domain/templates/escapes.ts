import { bytesOf, Struct, sortedEntries, type Value } from "./values.ts";

/** What Go's `unicode.IsPrint` leaves out. */
const UNPRINTABLE = "[^\\p{L}\\p{M}\\p{N}\\p{P}\\p{S} ]";
const QUOTED = new RegExp(`["\\\\]|${UNPRINTABLE}`, "gu");
const SCRIPTED = new RegExp(`[\\\\'"<>&=]|(?!\x7f)${UNPRINTABLE}`, "gu");
const SHORT_ESCAPES = new Map([...'\x07\b\f\n\r\t\v\\"'].map((raw, at) => [raw, `\\${'abfnrtv\\"'[at]}`]));
const ENTITIES = new Map([
  ['"', "&#34;"],
  ["'", "&#39;"],
  ["&", "&amp;"],
  ["<", "&lt;"],
  [">", "&gt;"],
  ["\0", "\uFFFD"],
]);

const codeOf = (character: string) => character.codePointAt(0) ?? 0;
export const hex = (code: number, digits: number): string => code.toString(16).padStart(digits, "0");

/** Go's `strconv.Quote`. */
export function quote(text: string): string {
  const escaped = text.replace(QUOTED, (character) => {
    const code = codeOf(character);
    if (code > 0xffff) return `\\U${hex(code, 8)}`;
    return SHORT_ESCAPES.get(character) ?? (code < 0x80 ? `\\x${hex(code, 2)}` : `\\u${hex(code, 4)}`);
  });
  return `"${escaped}"`;
}

export const escapeHtml = (text: string): string =>
  text.replace(/["'&<>\0]/g, (character) => ENTITIES.get(character) ?? character);

export const escapeScript = (text: string): string =>
  text.replace(SCRIPTED, (character) =>
    "\\'\"".includes(character) ? `\\${character}` : `\\u${hex(codeOf(character), 4).toUpperCase()}`,
  );

export const escapeQuery = (text: string): string =>
  text.replace(/[^\w.~-]/gu, (character) =>
    character === " "
      ? "+"
      : [...bytesOf(character)].map((byte) => `%${hex(byte, 2).toUpperCase()}`).join(""),
  );

/** Go's `json.Marshal`: sorted keys, and nothing that HTML would read as markup. */
export function toJson(value: Value): string {
  if (value instanceof Map || value instanceof Struct) {
    const entries: [string, Value][] = value instanceof Map ? sortedEntries(value) : [...value.fields];
    return `{${entries.map(([key, entry]) => `${toJson(key)}:${toJson(entry)}`).join(",")}}`;
  }
  if (Array.isArray(value)) return `[${value.map(toJson).join(",")}]`;
  if (typeof value !== "string") return String(value);
  return JSON.stringify(value).replace(
    /[<>&\u2028\u2029]/g,
    (character) => `\\u${hex(codeOf(character), 4)}`,
  );
}
