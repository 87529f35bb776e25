import { z } from "zod";
import { API_GROUP } from "../../resources/names.ts";
import { faultInExpression } from "./expression.ts";
import { annotationAt, type Pointer, stepsOf } from "./fields.ts";

/** Why Reactor would not write to this pointer, if it would not. */
export function faultInPointer(pointer: Pointer): string | undefined {
  if (!/^(\/([^/~]|~[01])+)+$/.test(pointer))
    return "is not a JSON pointer, such as /spec/paused; write a / within a name as ~1, and a ~ as ~0";
  const [root, ...rest] = stepsOf(pointer);
  if (root === "metadata" && ["annotations", "labels"].includes(rest[0] ?? "") && rest.length > 1) {
    if (rest.length > 2) return "has a / within the name of an annotation or a label; write that as ~1";
    return annotationAt(pointer)?.startsWith(`${API_GROUP}/`)
      ? "is one of Reactor's own annotations"
      : undefined;
  }
  if (root !== "spec" || rest.length === 0)
    return "must lead to a field below /spec, /metadata/annotations or /metadata/labels";
  return rest.some((step) => /^(\d+|-)$/.test(step))
    ? "goes through a list, whose order can change during a hold"
    : undefined;
}

const checkedBy = (faultIn: (text: string) => string | undefined) =>
  z.string().superRefine((text, context) => {
    const message = faultIn(text);
    if (message) context.addIssue({ code: "custom", message });
  });

const condition = () => checkedBy((text) => faultInExpression(text, "bool"));

function faultInCount(text: string): string | undefined {
  if (text === "subresource") return undefined;
  if (!text.startsWith("/spec/")) return "must be subresource, or a JSON pointer such as /spec/replicas";
  return faultInPointer(text);
}

function faultInValue(pointer: Pointer, value: unknown): string | undefined {
  if (typeof value === "object") return "must be text, a number, true or false";
  if (!pointer.startsWith("/metadata/") || typeof value === "string") return undefined;
  return `must be text, as every annotation and label is, but YAML reads it as ${value}; put it in quotes`;
}

const switches = () =>
  z.record(z.string(), z.unknown()).superRefine((fields, context) => {
    if (Object.keys(fields).length === 0) context.addIssue({ code: "custom", message: "must not be empty" });
    for (const [pointer, value] of Object.entries(fields)) {
      const message = faultInPointer(pointer) ?? faultInValue(pointer, value);
      if (message) context.addIssue({ code: "custom", message, path: [pointer] });
    }
  });

/** One kind, as the catalogue and a user's file both write it. `docs/kinds.md` explains each key. */
export const kindEntry = z
  .object({
    apiVersion: z
      .string()
      .regex(/^([a-z0-9.-]+\/)?v[a-z0-9]+$/, "must be a group and a version, such as example.com/v1"),
    kind: z.string().regex(/^[A-Za-z][A-Za-z0-9-]{0,62}$/, "must be a kind's name, such as Widget"),
    plural: z.string().regex(/^[a-z][a-z0-9-]*$/, "must be the plural in lower case, such as widgets"),
    clusterScoped: z.boolean().optional(),

    scale: checkedBy(faultInCount).optional(),
    defaultCount: z.int().min(0).optional(),
    writeDefaultFirst: z.boolean().optional(),
    autoscaled: z.boolean().optional(),
    pause: switches().optional(),
    pauseInstead: switches().optional(),

    stopped: condition().optional(),
    ready: condition().optional(),
    podSelector: checkedBy(faultInPointer).optional(),
    workloads: checkedBy((text) =>
      text === "owned" ? undefined : faultInExpression(text, "string"),
    ).optional(),

    foundBy: z.enum(["name", "kind", "*"]).optional(),
    skip: condition().optional(),
    decline: z
      .array(
        z.object({
          when: condition(),
          reason: z.enum(["TargetProtected", "TargetWouldLoseData"]),
          message: z.string().min(1),
        }),
      )
      .optional(),
  })
  .refine(({ scale, pause }) => scale ?? pause, "needs scale, pause or both");

export type KindEntry = z.output<typeof kindEntry>;
