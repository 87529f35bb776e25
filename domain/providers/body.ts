import { parseLiteral } from "./literal.ts";

export type Body =
  | { kind: "empty" }
  /** JSON, Python literals or a form. Numbers are text. */
  | { kind: "data"; data: unknown }
  | { kind: "text"; text: string }
  | { kind: "malformed"; error: string }
  | { kind: "too-deep" };

const FORM = /^[\w.%[\]-]+=/;
const QUOTED = /^(["']).*\1$/s;

/** Tells a body's format from its content: senders label JSON as a form, or as anything else. */
export function sniffBody(raw: string): Body {
  const text = raw.trim();
  if (text === "") return { kind: "empty" };
  if (FORM.test(text)) return { kind: "data", data: parseForm(text) };
  const isQuoted = QUOTED.test(text);
  if (!text.startsWith("{") && !text.startsWith("[") && !isQuoted) return { kind: "text", text };

  const literal = parseLiteral(text);
  if ("value" in literal) {
    // A template that serialises its payload twice sends a string with the body inside.
    const { value } = literal;
    if (typeof value !== "string") return { kind: "data", data: value };
    return QUOTED.test(value.trim()) ? { kind: "text", text: value } : sniffBody(value);
  }
  if (literal.fault === "too-deep") return { kind: "too-deep" };
  if (isQuoted) return { kind: "text", text };
  const cause = text[literal.at] === "<" ? "an object printed by a template" : "a syntax error";
  const where = literal.at >= text.length ? "it ends too soon" : `${cause} at character ${literal.at + 1}`;
  return { kind: "malformed", error: `The body is not valid JSON: ${where}.` };
}

function parseForm(text: string): Record<string, string> {
  return Object.fromEntries(new URLSearchParams(text.replace(/\r?\n/g, "&")));
}
