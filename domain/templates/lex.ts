import { bytesOf, TemplateError, textOf, type Value } from "./values.ts";

type Lexeme =
  | { kind: "text" | "word" | "field" | "variable" | "symbol"; text: string }
  | { kind: "literal"; text: string; value: Value };

/** `spaced` tells `.A .B`, two operands, from `.A.B`, one. */
export type Token = Lexeme & { line: number; spaced: boolean };

const SPACE = /[ \t\r\n]+/y;
const CLOSE = /[ \t\r\n]+-\}\}[ \t\r\n]*|\}\}/y;
const TRIMMING_OPEN = /\{\{-[ \t\r\n]/y;
const COMMENT = /\/\*[\s\S]*?\*\//y;
const CONSTANTS = new Map<string, Value>([
  ["true", true],
  ["false", false],
  ["nil", null],
]);
const ESCAPES = new Map([..."abfnrtv\\"].map((letter, at) => [letter, "\x07\b\f\n\r\t\v\\".charAt(at)]));

const literal = (text: string, value: Value): Lexeme => ({ kind: "literal", text, value });

const RULES: [RegExp, (text: string) => Lexeme][] = [
  [/"(?:[^"\\\n]|\\.)*"/y, (text) => literal(text, unquote(text))],
  [/`[^`]*`/y, (text) => literal(text, text.slice(1, -1).replaceAll("\r", ""))],
  [/'(?:[^'\\\n]|\\.)*'/y, (text) => literal(text, readCharacter(text))],
  [/[+-]?\.?\d(?:[eE][+-]|[\w.])*/y, (text) => literal(text, readNumber(text))],
  [/\.[\p{L}\p{Nd}_]+/uy, (text) => ({ kind: "field", text })],
  [/\$[\p{L}\p{Nd}_]*/uy, (text) => ({ kind: "variable", text })],
  [
    /[\p{L}\p{Nd}_]+/uy,
    (text) => (CONSTANTS.has(text) ? literal(text, CONSTANTS.get(text) ?? null) : { kind: "word", text }),
  ],
  [/:=|[=|(),.]/y, (text) => ({ kind: "symbol", text })],
];

/** Text, and the tokens of each action between the symbols `{{` and `}}`. Comments and trimmed space are gone. */
export function lex(source: string): Token[] {
  const tokens: Token[] = [];
  let at = 0;
  let line = 1;

  const peek = (pattern: RegExp) => {
    pattern.lastIndex = at;
    return pattern.exec(source)?.[0];
  };
  const advance = (text = "") => {
    at += text.length;
    line += text.split("\n").length - 1;
    return text;
  };
  const emit = (lexeme: Lexeme, spaced = false) => tokens.push({ ...lexeme, line, spaced });

  function action(): void {
    emit({ kind: "symbol", text: "{{" });
    while (!advance(peek(CLOSE))) {
      const spaced = advance(peek(SPACE)) !== "";
      if (peek(CLOSE)) continue;
      const rule = RULES.find(([pattern]) => peek(pattern));
      if (!rule) throw new TemplateError(describeStray(source.charAt(at)));
      emit(rule[1](advance(peek(rule[0]))), spaced);
    }
    emit({ kind: "symbol", text: "}}" });
  }

  try {
    while (at < source.length) {
      const open = source.indexOf("{{", at);
      const text = advance(source.slice(at, open < 0 ? undefined : open));
      const trimming = peek(TRIMMING_OPEN);
      emit({ kind: "text", text: trimming ? trimEnd(text) : text });
      if (open < 0) break;
      advance(trimming ?? "{{");
      if (!source.startsWith("/*", at)) action();
      else if (!advance(peek(COMMENT)) || !advance(peek(CLOSE))) {
        throw new TemplateError("a comment must end with */}}");
      }
    }
  } catch (error) {
    throw error instanceof TemplateError ? new TemplateError(`line ${line}: ${error.message}`) : error;
  }
  return tokens;
}

function describeStray(character: string): string {
  if (character === "") return "unclosed action: }} is missing";
  if ("\"'`".includes(character)) return `unterminated string: the closing ${character} is missing`;
  const hint = "-:".includes(character) ? ` (a key that holds one is read with index .State "key")` : "";
  return `unexpected ${JSON.stringify(character)} in an action${hint}`;
}

/** Go trims only these four characters, where `String.trimEnd` knows many more. */
function trimEnd(text: string): string {
  let end = text.length;
  while (end > 0 && " \t\r\n".includes(text.charAt(end - 1))) end--;
  return text.slice(0, end);
}

function readNumber(text: string): bigint | number {
  const digits = text.replace(/^[+-]/, "").replace(/(?<=[\da-f])_(?=[\da-f])/gi, "");
  const negative = text.startsWith("-");
  if (/^(0|[1-9]\d*|0x[\da-f]+|0o?[0-7]+|0b[01]+)$/i.test(digits)) {
    const whole = BigInt(digits.replace(/^0(?=\d)/, "0o")) * (negative ? -1n : 1n);
    if (BigInt.asIntN(64, whole) === whole) return whole;
  } else if (/^[\d.e+-]+$/i.test(digits) && /[.e]/i.test(digits) && Number.isFinite(Number(digits))) {
    return negative ? -Number(digits) : Number(digits);
  }
  throw new TemplateError(`${text} is not a number`);
}

function readCharacter(text: string): bigint {
  const [character, ...more] = unquote(text);
  if (character === undefined || more.length > 0) {
    throw new TemplateError(`${text} is not one character: a string takes double quotes`);
  }
  return BigInt(character.codePointAt(0) ?? 0);
}

function unquote(quoted: string): string {
  const pieces = quoted.slice(1, -1).match(/\\(?:x\w{2}|u\w{4}|U\w{8}|[0-3][0-7]{2}|.)|[^\\]+/g) ?? [];
  const bytes = pieces.flatMap((piece) => {
    if (!piece.startsWith("\\")) return [...bytesOf(piece)];
    const code = piece.slice(1);
    if (/^[0-7]{3}$/.test(code)) return [Number.parseInt(code, 8)];
    const number = Number(`0x${code.slice(1)}`);
    if (code.startsWith("x") && number <= 0xff) return [number];
    if (/^u/i.test(code) && number <= 0x10ffff) return [...bytesOf(String.fromCodePoint(number))];
    const character = code === quoted.charAt(0) ? code : ESCAPES.get(code);
    if (character === undefined) throw new TemplateError(`unknown escape ${piece} in a string`);
    return [...bytesOf(character)];
  });
  return textOf(Uint8Array.from(bytes));
}
