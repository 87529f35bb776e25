export const MAX_NESTING = 64;

export type Literal = { value: unknown } | { fault: "too-deep" | "malformed"; at: number };

const WORDS = new Map<string, unknown>([
  ["true", true],
  ["True", true],
  ["false", false],
  ["False", false],
  ["null", null],
  ["None", null],
  ...["nan", "NaN", "inf", "-inf", "Infinity", "-Infinity"].map((word) => [word, null] as const),
]);
const CLOSERS = new Map([
  ["{", "}"],
  ["[", "]"],
  ["(", ")"],
]);
const ESCAPES = new Map(Object.entries({ n: "\n", r: "\r", t: "\t", b: "\b", f: "\f" }));
const SPACE = /\s*/y;
const ATOM = /[\w.+-]+/y;
const NUMBER = /^[+-]?\d+(\.\d*)?([eE][+-]?\d+)?$/;
const ESCAPE = /\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U(000[0-9a-fA-F]{5})|(.))/gs;
/** What Python prints for a value with no literal: `datetime.datetime(2024, 6, 7)`, `<Mode.ON: 'on'>`. */
const OPAQUE = /(?:[A-Za-z_][\w.]{0,60}\((?:[^()]|\([^()]{0,200}\)){0,200}\)|<[\w.]{1,80}: [^<>]{1,80}>)/y;

class Fault extends Error {
  readonly kind: "too-deep" | "malformed";

  constructor(kind: Fault["kind"]) {
    super(kind);
    this.kind = kind;
  }
}

/**
 * Reads JSON, Python literals and any mix of the two, in one pass and without evaluating anything.
 * A number keeps its spelling, as text: a sensor's `23.0` must equal the "23.0" of an Automation.
 */
export function parseLiteral(text: string): Literal {
  const reader = new LiteralReader(text);
  try {
    return { value: reader.whole() };
  } catch (error) {
    if (error instanceof Fault) return { fault: error.kind, at: reader.at };
    throw error;
  }
}

class LiteralReader {
  at = 0;
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
  }

  whole(): unknown {
    const value = this.#value(1);
    if (this.#peek() !== "") throw new Fault("malformed");
    return value;
  }

  #value(depth: number): unknown {
    const first = this.#peek();
    if (first === '"' || first === "'") return this.#string(first);
    const closer = CLOSERS.get(first);
    if (closer === undefined) return this.#atom();
    if (depth > MAX_NESTING) throw new Fault("too-deep");
    this.at += 1;

    const items: unknown[] = [];
    // Without a prototype, a field called __proto__ is a field like any other.
    const fields: Record<string, unknown> = Object.create(null);
    while (!this.#take(closer)) {
      const item = this.#value(depth + 1);
      if (closer !== "}") items.push(item);
      else if (typeof item === "string" && this.#take(":")) fields[item] = this.#value(depth + 1);
      else throw new Fault("malformed");
      if (!this.#take(",") && this.#peek() !== closer) throw new Fault("malformed");
    }
    return closer === "}" ? fields : items;
  }

  #atom(): unknown {
    const start = this.at;
    const atom = this.#match(ATOM) ?? "";
    if (WORDS.has(atom)) return WORDS.get(atom);
    if (NUMBER.test(atom)) return atom;
    this.at = start;
    if (this.#match(OPAQUE) === undefined) throw new Fault("malformed");
    return null;
  }

  #string(quote: string): string {
    const start = this.at + 1;
    let end = start;
    let escaped = false;
    for (; this.#text[end] !== quote; end += 1) {
      if (end >= this.#text.length) throw new Fault("malformed");
      if (this.#text[end] !== "\\") continue;
      escaped = true;
      end += 1;
    }
    this.at = end + 1;
    const raw = this.#text.slice(start, end);
    if (!escaped) return raw;
    return raw.replace(ESCAPE, (_, byte?: string, unit?: string, point?: string, char = "") => {
      const hex = byte ?? unit ?? point;
      return hex ? String.fromCodePoint(Number.parseInt(hex, 16)) : (ESCAPES.get(char) ?? char);
    });
  }

  #peek(): string {
    const code = this.#text.charCodeAt(this.at);
    if (code <= 32 || code > 126) this.#match(SPACE);
    return this.#text.charAt(this.at);
  }

  #take(char: string): boolean {
    if (this.#peek() !== char) return false;
    this.at += 1;
    return true;
  }

  #match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.#text)?.[0];
    this.at += found?.length ?? 0;
    return found;
  }
}
