import { escapeHtml, escapeQuery, escapeScript, toJson } from "./escapes.ts";
import { printf } from "./printf.ts";
import { bytesOf, compareText, isTrue, show, TemplateError, textOf, typeOf, type Value } from "./values.ts";

interface TemplateFunction {
  /** The fewest and the most arguments. */
  takes: [number, number];
  call(values: Value[], spend: (size: number) => void): Value;
  /** It never prints a list, so a long one costs it no more than a short one. */
  skimsLists?: boolean;
}

const unary = (call: (value: Value) => Value): TemplateFunction => ({
  takes: [1, 1],
  call: ([value = null]) => call(value),
});
const binary = (call: (a: Value, b: Value) => Value): TemplateFunction => ({
  takes: [2, 2],
  call: ([a = null, b = null]) => call(a, b),
});
const variadic = (fewest: number, call: TemplateFunction["call"]): TemplateFunction => ({
  takes: [fewest, Infinity],
  call,
});

export const FUNCTIONS = new Map<string, TemplateFunction>(
  Object.entries({
    json: unary(toJson),
    eq: variadic(2, ([a = null, ...others]) => others.some((other) => equal(a, other))),
    ne: binary((a, b) => !equal(a, b)),
    lt: binary((a, b) => compare(a, b) < 0),
    le: binary((a, b) => compare(a, b) <= 0),
    gt: binary((a, b) => compare(a, b) > 0),
    ge: binary((a, b) => compare(a, b) >= 0),
    not: unary((value) => !isTrue(value)),
    len: { ...unary(length), skimsLists: true },
    index: { ...variadic(1, ([item = null, ...keys]) => keys.reduce(index, item)), skimsLists: true },
    slice: { takes: [1, 3], call: ([item = null, from, to]) => slice(item, from, to) },
    print: variadic(0, print),
    printf: variadic(1, ([format = null, ...values], spend) => printf(asText(format), values, spend)),
    println: variadic(0, (values) => `${values.map(show).join(" ")}\n`),
    urlquery: variadic(0, (values) => escapeQuery(print(values))),
    html: variadic(0, (values) => escapeHtml(print(values))),
    js: variadic(0, (values) => escapeScript(print(values))),
  } satisfies Record<string, TemplateFunction>),
);

/** These evaluate their arguments only up to the first one with this truth. */
export const STOPS_AT = new Map([
  ["and", false],
  ["or", true],
]);

export const FUNCTION_NAMES = [...FUNCTIONS.keys(), ...STOPS_AT.keys()];

/** A space goes between two values only if neither is a string. */
function print(values: Value[]): string {
  const spaced = (at: number) =>
    at > 0 && typeof values[at] !== "string" && typeof values[at - 1] !== "string";
  return values.map((value, at) => (spaced(at) ? ` ${show(value)}` : show(value))).join("");
}

function incomparable(a: Value, b: Value): TemplateError {
  const hint = typeof a === "string" || typeof b === "string" ? " (state values are strings)" : "";
  return new TemplateError(`cannot compare ${typeOf(a)} with ${typeOf(b)}${hint}`);
}

function equal(a: Value, b: Value): boolean {
  if (a !== null && b !== null && (typeof a !== typeof b || typeof a === "object")) throw incomparable(a, b);
  return a === b;
}

function compare(a: Value, b: Value): number {
  if (typeof a === "string" && typeof b === "string") return compareText(a, b);
  if (typeof a === "bigint" && typeof b === "bigint") return Number(a - b);
  if (typeof a === "number" && typeof b === "number") return a - b;
  throw incomparable(a, b);
}

function asText(value: Value): string {
  if (typeof value !== "string") throw new TemplateError(`expected a string, not ${typeOf(value)}`);
  return value;
}

function asPosition(value: Value, last: number): number {
  if (typeof value !== "bigint") throw new TemplateError(`expected an int, not ${typeOf(value)}`);
  if (value < 0n || value > last) throw new TemplateError(`index ${value} is out of range`);
  return Number(value);
}

function length(value: Value): bigint {
  if (Array.isArray(value)) return BigInt(value.length);
  return BigInt(value instanceof Map ? value.size : bytesOf(asText(value)).length);
}

function index(item: Value, key: Value): Value {
  if (item instanceof Map) return item.get(asText(key)) ?? "";
  if (Array.isArray(item)) return item[asPosition(key, item.length - 1)] ?? null;
  const bytes = bytesOf(asText(item));
  return BigInt(bytes[asPosition(key, bytes.length - 1)] ?? 0);
}

function slice(item: Value, from: Value = 0n, to?: Value): Value {
  const whole = Array.isArray(item) ? item : bytesOf(asText(item));
  const end = to === undefined ? whole.length : asPosition(to, whole.length);
  const part = whole.slice(asPosition(from, end), end);
  return Array.isArray(part) ? part : textOf(part);
}
