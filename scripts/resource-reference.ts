import {
  type ResourceDefinition,
  type StructuralSchema,
  structuralSchema,
} from "../domain/resources/definition.ts";
import { RESOURCES } from "../domain/resources/index.ts";
import { API_VERSION } from "../domain/resources/names.ts";
import { DURATION_PATTERN } from "../domain/time.ts";

export const REFERENCE_PATH = "docs/reference/resources.md";

const INT32_MAX = 2 ** 31 - 1;

/** The page about the custom resources, from the schemas that also make their CRDs. */
export function resourceReference(): string {
  return `${[
    "# Resources",
    "<!-- Generated from the schemas by `npm run docs`. Edit those, not this. -->",
    `All are \`${API_VERSION}\`. A required field is in **bold**; below another field, it is required only if that one is given. The rules under a table are checked by \`kubectl apply\` and [\`reactor validate\`](../validate.md).`,
    ...RESOURCES.flatMap(describeResource),
  ].join("\n\n")}\n`;
}

function describeResource({
  kind,
  scope,
  description,
  spec,
  status,
  rules = [],
}: ResourceDefinition): string[] {
  const ownRules = rules.map(({ message }) => `- ${message}`);
  return [
    `## ${kind}`,
    `${description} ${scope === "Cluster" ? "Cluster-scoped" : scope}.`,
    ...describePart("spec", structuralSchema(spec), ownRules),
    ...(status ? describePart("status", structuralSchema(status), []) : []),
  ];
}

function describePart(title: string, root: StructuralSchema, rules: string[]): string[] {
  const rows = ["| Field | Type | Meaning |", "|---|---|---|"];
  /** A shape that occurs twice, as an action does, is spelt out once. */
  const spelt = new Map<string, string>();

  function visit(path: string, object: StructuralSchema): void {
    rules.push(...rulesOf(path || title, object));
    for (const [name, field] of Object.entries(object.properties ?? {})) {
      const here = path ? `${path}.${name}` : name;
      const inner = field.items ?? field.additionalProperties ?? field;
      const innerPath = here + (field.items ? "[]" : field.additionalProperties ? ".*" : "");
      const shape = JSON.stringify(inner.properties);
      const twin = spelt.get(shape);
      const meaning = [
        field.description,
        "default" in field && `Default: \`${JSON.stringify(field.default)}\`.`,
        twin && `Fields as in \`${twin}\`.`,
      ];
      const label = object.required?.includes(name) ? `**\`${here}\`**` : `\`${here}\``;
      const cells = [label, typeOf(field), meaning.filter(Boolean).join(" ")];
      rows.push(`| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`);
      if (field !== inner || !field.properties) rules.push(...rulesOf(here, field));
      if (!inner.properties || twin) continue;
      if (Object.keys(inner.properties).length > 1) spelt.set(shape, innerPath);
      visit(innerPath, inner);
    }
  }
  visit("", root);
  return [`### ${title}`, rows.join("\n"), ...(rules.length > 0 ? [rules.join("\n")] : [])];
}

function rulesOf(path: string, schema: StructuralSchema): string[] {
  const validations = (schema["x-kubernetes-validations"] ?? []) as { message: string }[];
  return validations.map(({ message }) => `- \`${path}\`: ${message}`);
}

function typeOf(schema: StructuralSchema): string {
  if (Array.isArray(schema.enum)) return schema.enum.map((value) => `\`${value}\``).join(", ");
  if (schema.items)
    return `list of ${typeOf(schema.items)}${bounds(schema.minItems, schema.maxItems, " entries")}`;
  if (schema.additionalProperties) return `map of ${typeOf(schema.additionalProperties)}`;
  if (schema.anyOf) return "quantity";
  if (schema.pattern === DURATION_PATTERN.source) return "duration";
  if (schema.format === "date-time") return "time";
  if (schema.type === "string") return `string${bounds(undefined, schema.maxLength, " characters")}`;
  return `${schema.type}${bounds(schema.minimum, schema.maximum, "")}`;
}

function bounds(lowest: unknown, highest: unknown, unit: string): string {
  const [from, to] = [lowest, highest].map((bound) =>
    Math.abs(Number(bound)) < INT32_MAX ? bound : undefined,
  );
  if (to === undefined) return from === undefined ? "" : ` (${from} or more${unit})`;
  return from === undefined ? ` (up to ${to}${unit})` : ` (${from} to ${to}${unit})`;
}
