import { hex, quote } from "./escapes.ts";
import { bytesOf, exponential, show, showWith, TemplateError, typeOf, type Value } from "./values.ts";

interface Directive {
  flags: string;
  width: number;
  precision: number | undefined;
  verb: string;
}

/** A `%`, then flags, width, precision, an argument's index and the verb. */
const DIRECTIVE = /%([-+# 0]*)(\d*)(?:\.(\d*))?(?:\[(\d+)\])?(.?)/gsu;
const MAX_PADDING = 8192;
const MAX_FLOAT_DIGITS = 100;
const RADIXES = new Map(Object.entries({ d: 10, v: 10, b: 2, o: 8, x: 16, X: 16 }));

/** Go's `fmt.Sprintf`, which writes a mistake into its output rather than fail. `spend` is told of each piece. */
export function printf(format: string, values: Value[], spend: (size: number) => void): string {
  let next = 0;
  let reordered = false;
  const text = format.replace(DIRECTIVE, (_all, flags: string, width, precision, index, verb: string) => {
    if (verb === "") return "%!(NOVERB)";
    if (verb === "%") return "%";
    if (Math.max(Number(width), Number(precision ?? 0)) > MAX_PADDING) {
      throw new TemplateError(`a width or precision cannot exceed ${MAX_PADDING}`);
    }
    if (index !== undefined) {
      reordered = true;
      if (values[Number(index) - 1] === undefined) return `%!${verb}(BADINDEX)`;
      next = Number(index) - 1;
    }
    const value = values[next++];
    if (value === undefined) return `%!${verb}(MISSING)`;
    const directive = { flags, width: Number(width), precision: precision && Number(precision), verb };
    const piece = formatValue(value, precision === "" ? { ...directive, precision: 0 } : directive);
    spend(piece.length);
    return piece;
  });
  const extra = reordered ? [] : values.slice(next);
  return extra.length > 0 ? `${text}%!(EXTRA ${extra.map((value) => typed(value)).join(", ")})` : text;
}

const typed = (value: Value, text = show(value)) => (value === null ? text : `${typeOf(value)}=${text}`);

function formatValue(value: Value, directive: Directive): string {
  if (directive.verb === "T") return pad(value === null ? "<nil>" : typeOf(value), directive);
  if (value === null) return directive.verb === "v" ? pad("<nil>", directive) : `%!${directive.verb}(<nil>)`;
  return showWith(
    value,
    (scalar) =>
      formatScalar(scalar, directive) ??
      `%!${directive.verb}(${typed(scalar, formatScalar(scalar, { ...directive, verb: "v" }))})`,
  );
}

function formatScalar(value: string | boolean | bigint | number, directive: Directive): string | undefined {
  if (typeof value === "string") return formatText(value, directive);
  if (typeof value === "bigint") return formatInteger(value, directive);
  if (typeof value === "number") return formatFloat(value, directive);
  return "tv".includes(directive.verb) ? pad(String(value), directive) : undefined;
}

function formatText(value: string, directive: Directive): string | undefined {
  const { verb, precision } = directive;
  if ("xX".includes(verb)) {
    const digits = [...bytesOf(value).slice(0, precision)].map((byte) => hex(byte, 2)).join("");
    return pad(verb === "X" ? digits.toUpperCase() : digits, directive);
  }
  const text = precision === undefined ? value : [...value].slice(0, precision).join("");
  return "svq".includes(verb) ? pad(verb === "q" ? quote(text) : text, directive) : undefined;
}

function formatInteger(value: bigint, directive: Directive): string | undefined {
  const { verb, flags, precision } = directive;
  if (verb === "c") {
    return pad(value >= 0n && value <= 0x10ffffn ? String.fromCodePoint(Number(value)) : "\uFFFD", directive);
  }
  const radix = RADIXES.get(verb);
  if (radix === undefined) return undefined;
  const digits = (value < 0n ? -value : value).toString(radix).padStart(precision ?? 0, "0");
  const padding = precision === undefined ? directive : { ...directive, flags: flags.replaceAll("0", "") };
  return signed(verb === "X" ? digits.toUpperCase() : digits, value < 0n, padding);
}

function formatFloat(value: number, directive: Directive): string | undefined {
  const { verb, precision } = directive;
  const size = Math.abs(value);
  const digits = Math.min(precision ?? 6, MAX_FLOAT_DIGITS);
  if ("fF".includes(verb)) return signed(size.toFixed(digits), value < 0, directive);
  if (verb === "e") return signed(exponential(size, digits), value < 0, directive);
  if (!"gv".includes(verb)) return undefined;
  const rounded = precision === undefined ? size : Number(size.toPrecision(digits || 1));
  return signed(show(rounded), value < 0, directive);
}

function signed(digits: string, negative: boolean, directive: Directive): string {
  const { flags, width, verb } = directive;
  const positive = [...(verb === "v" ? " " : "+ ")].find((flag) => flags.includes(flag)) ?? "";
  const sign = negative ? "-" : positive;
  const zeroed = flags.includes("0") && !flags.includes("-");
  return pad(sign + (zeroed ? digits.padStart(width - sign.length, "0") : digits), directive);
}

function pad(text: string, { flags, width }: Directive): string {
  const missing = width === 0 ? 0 : Math.max(0, width - [...text].length);
  if (flags.includes("-")) return text + " ".repeat(missing);
  return (flags.includes("0") ? "0" : " ").repeat(missing) + text;
}
