import { isRecord } from "../../parsed.ts";
import { isEqual } from "../../status/merge-patch.ts";

/** A JSON pointer into an object, such as `/spec/paused`. */
export type Pointer = string;

/** Values by pointer. Null stands for an absent field, as it does in a merge patch. */
export type Fields = Readonly<Record<Pointer, unknown>>;

export const stepsOf = (pointer: Pointer): string[] =>
  pointer
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));

export const pointerTo = (...steps: readonly string[]): Pointer =>
  steps.map((step) => `/${step.replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");

export const annotationPointer = (name: string): Pointer => pointerTo("metadata", "annotations", name);

/** The annotation that a pointer leads to, if it leads to one. */
export const annotationAt = (pointer: Pointer): string | undefined =>
  pointer.startsWith("/metadata/annotations/") ? stepsOf(pointer)[2] : undefined;

/** `spec.replicas`, or an annotation's name. */
export const describePointer = (pointer: Pointer): string =>
  annotationAt(pointer) ?? stepsOf(pointer).join(".");

export function valueAt(object: unknown, pointer: Pointer): unknown {
  let value = object;
  for (const step of stepsOf(pointer))
    value = isRecord(value) && Object.hasOwn(value, step) ? value[step] : null;
  return value ?? null;
}

export const readFields = (object: unknown, pointers: readonly Pointer[]): Fields =>
  Object.fromEntries(pointers.map((pointer) => [pointer, valueAt(object, pointer)]));

/** Those of the wanted fields that are not yet so. */
export const changedFields = (from: Fields, wanted: Fields): Fields =>
  Object.fromEntries(
    Object.entries(wanted).filter(([pointer, value]) => !isEqual(from[pointer] ?? null, value)),
  );

export const hasFields = (from: Fields, wanted: Fields): boolean =>
  Object.keys(changedFields(from, wanted)).length === 0;

/** The maps that a write to these pointers would have to create. The API server drops empty metadata itself. */
export function missingParents(object: unknown, pointers: readonly Pointer[]): Pointer[] {
  const parents = pointers
    .filter((pointer) => pointer.startsWith("/spec/"))
    .flatMap((pointer) => stepsOf(pointer).map((_, depth, steps) => pointerTo(...steps.slice(0, depth))));
  return [...new Set(parents)].filter((parent) => parent !== "" && valueAt(object, parent) === null);
}

/** The pointers of all values at or below one, other than maps. */
export function leavesOf(object: unknown, pointer: Pointer): Pointer[] {
  const value = valueAt(object, pointer);
  if (!isRecord(value)) return value === null ? [] : [pointer];
  return Object.keys(value).flatMap((key) => leavesOf(object, pointer + pointerTo(key)));
}

/** A merge patch that writes these fields. Where one pointer is the parent of another, the parent counts. */
export function patchOf(fields: Fields): Record<string, unknown> {
  const patch: Record<string, unknown> = Object.create(null);
  for (const pointer of Object.keys(fields).sort((a, b) => b.length - a.length)) {
    const steps = stepsOf(pointer);
    let parent = patch;
    for (const step of steps.slice(0, -1)) {
      parent[step] ??= Object.create(null);
      parent = parent[step] as Record<string, unknown>;
    }
    parent[steps.at(-1) ?? ""] = fields[pointer];
  }
  return patch;
}
