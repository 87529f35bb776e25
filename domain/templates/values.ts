/** A fault of the template itself, worded for its author. */
export class TemplateError extends Error {}

/** Named fields in a fixed order, like a Go struct. */
export class Struct {
  /** What it prints as. */
  readonly fields: ReadonlyMap<string, Value>;
  /** Those, and the ones that can only be asked for by name. */
  readonly readable: ReadonlyMap<string, Value>;

  constructor(fields: Record<string, Value>, unprinted: Record<string, Value> = {}) {
    this.fields = new Map(Object.entries(fields));
    this.readable = new Map(Object.entries({ ...fields, ...unprinted }));
  }
}

/** Gives a key by name, or undefined if there can be no such key. */
export type ReadKey = (name: string) => string | undefined;

/** `.State` or `.Readings`. The providers' keys that are not among its entries can only be asked for. */
export class StateMap extends Map<string, string> {
  readonly #readKey?: ReadKey;

  constructor(named: Readonly<Record<string, string>>, readKey?: ReadKey) {
    super(Object.entries(named));
    this.#readKey = readKey;
  }

  override get(name: string): string | undefined {
    return super.get(name) ?? this.#readKey?.(name);
  }
}

/**
 * All that a template can hold. Go's int is a bigint and its float64 a number. Names are only ever
 * looked up in a Map, so no template reaches a prototype.
 */
export type Value = string | boolean | bigint | number | null | Map<string, string> | Struct | Value[];

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** Go measures, indexes and orders strings by their UTF-8 bytes. */
export const bytesOf = (text: string): Uint8Array => encoder.encode(text);
export const textOf = (bytes: Uint8Array): string => decoder.decode(bytes);

export function compareText(a: string, b: string): number {
  const [left, right] = [bytesOf(a), bytesOf(b)];
  const at = left.findIndex((byte, index) => byte !== right[index]);
  return at < 0 ? left.length - right.length : (left[at] ?? 0) - (right[at] ?? -1);
}

export const sortedEntries = (map: Map<string, string>): [string, string][] =>
  [...map].sort(([a], [b]) => compareText(a, b));

export function typeOf(value: Value): string {
  if (value === null) return "nil";
  if (value instanceof Map) return "map[string]string";
  if (value instanceof Struct) return "struct";
  if (Array.isArray(value)) return "list";
  if (typeof value === "bigint") return "int";
  if (typeof value === "number") return "float64";
  return typeof value === "boolean" ? "bool" : "string";
}

export function isTrue(value: Value): boolean {
  if (Array.isArray(value)) return value.length > 0;
  return value instanceof Map ? value.size > 0 : Boolean(value);
}

/** Prints a map, a list or a struct as Go does, leaving each scalar in it to `scalar`. */
export function showWith(
  value: Value,
  scalar: (value: string | boolean | bigint | number) => string,
): string {
  if (value === null) return "<nil>";
  if (value instanceof Map) {
    const pairs = sortedEntries(value).map(([key, entry]) => `${scalar(key)}:${scalar(entry)}`);
    return `map[${pairs.join(" ")}]`;
  }
  if (value instanceof Struct) {
    return `{${[...value.fields.values()].map((field) => showWith(field, scalar)).join(" ")}}`;
  }
  if (Array.isArray(value)) return `[${value.map((element) => showWith(element, scalar)).join(" ")}]`;
  return scalar(value);
}

/** Go writes at least two digits of an exponent. */
export const exponential = (value: number, digits?: number): string =>
  value.toExponential(digits).replace(/e([+-])(\d)$/, "e$10$2");

const isExtreme = (size: number) => size >= 1e6 || (size > 0 && size < 1e-4);

/** Go's `%v`. */
export const show = (value: Value): string =>
  showWith(value, (scalar) =>
    typeof scalar === "number" && isExtreme(Math.abs(scalar)) ? exponential(scalar) : String(scalar),
  );
