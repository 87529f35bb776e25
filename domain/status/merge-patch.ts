import { isRecord } from "../parsed.ts";

type Json = Record<string, unknown>;

/** A copy without undefined fields, empty lists and empty maps. `false`, `0` and `""` stay. */
export function withoutEmpty<T>(value: T): T {
  if (Array.isArray(value)) return value.map(withoutEmpty) as T;
  if (!isRecord(value)) return value;
  const fields = Object.entries(value).map(([name, field]) => [name, withoutEmpty(field)] as const);
  const isEmpty = (field: unknown) =>
    field == null || (typeof field === "object" && Object.keys(field).length === 0);
  return Object.fromEntries(fields.filter(([, field]) => !isEmpty(field))) as T;
}

export function isEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, at) => isEqual(item, b[at]));
  return isRecord(a) && isRecord(b) && mergePatch(a, b) === undefined;
}

/** The JSON merge patch that turns one object into another, or undefined if they are equal. */
export function mergePatch(from: Json, to: Json): Json | undefined {
  const changes: [string, unknown][] = Object.keys(from)
    .filter((name) => from[name] !== undefined && !Object.hasOwn(to, name))
    .map((name) => [name, null]);
  for (const [name, after] of Object.entries(to)) {
    const before = Object.hasOwn(from, name) ? from[name] : undefined;
    if (isRecord(before) && isRecord(after)) {
      const inner = mergePatch(before, after);
      if (inner) changes.push([name, inner]);
    } else if (!isEqual(before, after)) changes.push([name, after ?? null]);
  }
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}
