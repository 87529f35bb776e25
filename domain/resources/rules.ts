import type { z } from "zod";

/** One admission rule, said twice: in CEL for the API server, and in code for `reactor validate`. */
export interface Rule<T> {
  cel: string;
  holds: (value: T) => boolean;
  message: string;
  /** The field that `reactor validate` points at, when it is not the object itself. */
  field?: string;
}

export function withRules<S extends z.ZodType>(schema: S, rules: Rule<z.output<S>>[]): S {
  const checked = schema.superRefine((value, context) => {
    for (const { holds, message, field } of rules) {
      if (!holds(value)) context.addIssue({ code: "custom", message, path: field ? [field] : [] });
    }
  });
  return checked.meta({
    ...schema.meta(),
    "x-kubernetes-validations": rules.map(({ cel, message }) => ({ rule: cel, message })),
  });
}

const CEL_KEYWORDS = new Set(["namespace", "in", "for"]);

/** CEL for "this field is set". */
export const celHas = (field: string, parent = "self"): string =>
  `has(${parent}.${CEL_KEYWORDS.has(field) ? `__${field}__` : field})`;

export const celList = (values: readonly string[]): string => `[${values.map((v) => `'${v}'`).join(", ")}]`;

export function atLeastOneOf<T>(fields: (keyof T & string)[], message: string): Rule<T> {
  return {
    cel: fields.map((field) => celHas(field)).join(" || "),
    holds: (value) => fields.some((field) => value[field] !== undefined),
    message,
  };
}

export function notBoth<T>(first: keyof T & string, second: keyof T & string, message: string): Rule<T> {
  return {
    cel: `!(${celHas(first)} && ${celHas(second)})`,
    holds: (value) => value[first] === undefined || value[second] === undefined,
    message,
    field: second,
  };
}
