import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { runReactor } from "../support/index.ts";

const matchesOf = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, match]) => match);

async function commands(path: string[] = []): Promise<string[]> {
  const { stdout } = await runReactor([...path, "--help"]);
  const name = ["reactor", ...path].join(" ");
  const [options, below = ""] = stdout.slice(stdout.indexOf("Options:")).split("Commands:");
  const flags = matchesOf(options, /^ {2}((?:-\w, )?--[\w-]+)/gm).flatMap((flag) => flag.split(", "));
  const inner = await Promise.all(
    matchesOf(below, /^ {2}(?!help)([a-z]+)/gm).map((each) => commands([...path, each])),
  );
  return [`command ${name}`, ...flags.map((flag) => `flag ${name} ${flag}`), ...inner.flat()];
}

/** Every field of a schema, with each type and each listed value that it takes. */
function fieldsOf(schema, path: string): string[] {
  const { type = [], enum: values = [], properties = {}, items, additionalProperties, anyOf = [] } = schema;
  return [
    ...[type].flat().map((each) => `${path}: ${each}`),
    ...values.map((value) => `${path} = ${value}`),
    ...Object.entries(properties).flatMap(([name, inner]) => [
      `${path}.${name}`,
      ...fieldsOf(inner, `${path}.${name}`),
    ]),
    ...(items ? fieldsOf(items, `${path}[]`) : []),
    ...(typeof additionalProperties === "object" ? fieldsOf(additionalProperties, `${path}.*`) : []),
    ...anyOf.flatMap((option) => fieldsOf(option, path)),
  ];
}

/**
 * What a user's program may rely on, a line for each. Settings, routes and metrics are read from the
 * reference pages, which `test/docs/reference.test.ts` holds to the program.
 */
export async function surfaceOf(root: string): Promise<string[]> {
  const read = (path: string) => readFileSync(join(root, path), "utf8");
  const crds = readdirSync(join(root, "infra/helm/files/crds")).map((file) =>
    parse(read(`infra/helm/files/crds/${file}`)),
  );
  const metrics = [...read("docs/reference/metrics.md").matchAll(/^\| `(reactor_\w+)` \|([^|]*)/gm)];
  const lines = [
    ...(await commands()),
    ...matchesOf(read("docs/reference/settings.md"), /`((?:<PROVIDER>)?[A-Z_]+)`/g).map(
      (name) => `setting ${name}`,
    ),
    ...matchesOf(read("docs/reference/routes.md"), /`((?:GET|POST) \S+)`/g).map((route) => `route ${route}`),
    ...metrics.flatMap(([, name, labels]) => [
      `metric ${name}`,
      ...matchesOf(labels, /`(\w+)`/g).map((label) => `metric ${name}{${label}}`),
    ]),
    ...crds.flatMap(({ spec }) =>
      spec.versions.flatMap(({ name, schema }) =>
        fieldsOf(schema.openAPIV3Schema, `field ${spec.names.kind}/${name}`),
      ),
    ),
    ...fieldsOf(JSON.parse(read("infra/helm/values.schema.json")), "value "),
  ];
  // A field whose type is listed needs no line of its own.
  const typed = new Set(lines.flatMap((line) => (line.includes(": ") ? line.split(": ")[0] : [])));
  return [...new Set(lines)].filter((line) => !typed.has(line)).sort();
}
