// values.yaml gives each value's name, type and description. The tables here add what a default cannot say.
import { isMap, isSeq, parseDocument, type Scalar, type YAMLMap } from "yaml";
import { z } from "zod";
import { KEEPER_NAMES } from "../../domain/holds/keepers/keepers.ts";
import { kindEntry } from "../../domain/holds/kinds/entry.ts";
import { LOG_FORMATS, LOG_LEVELS } from "../../infra/log.ts";

type Schema = Record<string, unknown>;

const object = { type: "object" };
const objects = { type: "array", items: object };
const port = { type: "integer", minimum: 1, maximum: 65_535 };
const strings = { type: "object", additionalProperties: { type: "string" } };
const duration = { type: "string", pattern: "^\\s*(0|([0-9]+(\\.[0-9]+)?([mM][sS]|[sSmMhH]))*)\\s*$" };
// `--set` passes a fraction on as text.
const number = { type: ["number", "string"], pattern: "^-?[0-9]+(\\.[0-9]+)?$" };
// Lists reach the program joined by commas.
const list = { type: "array", items: { type: "string", pattern: "^[^,]*$" } };

// The worker checks the pointers and the CEL when it starts.
const { $schema: _dialect, ...customKind } = z.toJSONSchema(kindEntry, { target: "draft-7" });

/** By the end of a value's path. The first that fits applies. */
const REFINEMENTS: [RegExp, Schema][] = [
  [/(^|\.)(resources|affinity|instanceSelector|securityContext|podSecurityContext)$/, object],
  [/(^|\.)(annotations|podAnnotations|labels|nodeSelector)$/, strings],
  [/^(imagePullSecrets|tolerations|extra\w+|networkPolicy\.(in|e)gress)$/, objects],
  [/\.trustedNamespaces$/, { type: "array", items: { type: "string", pattern: "^(\\*|[a-z0-9-]+)$" } }],
  [/\.secretNames$/, { type: "array", items: { type: "string", pattern: "^[a-z0-9][a-z0-9.-]*$" } }],
  [/\.providerSecrets$/, { ...strings, propertyNames: { pattern: "^[a-z0-9-]+$" } }],
  [/\.debounce\.keys$/, { type: ["object", "string"], additionalProperties: { type: "integer" } }],
  [/(Interval|Age|Timeout)$/, duration],
  [/\.tag$/, { type: ["string", "number"] }],
  [/\.pullPolicy$/, { enum: ["IfNotPresent", "Always", "Never"] }],
  [/\.service\.type$/, { enum: ["ClusterIP", "NodePort", "LoadBalancer"] }],
  [/\.port$/, port],
  [/\.nodePort$/, { anyOf: [port, { const: "" }] }],
  [/\.(minAvailable|maxUnavailable)$/, { type: ["integer", "string", "null"] }],
  [/(^|\.)replicaCount$/, { type: "integer", minimum: 0 }],
  [/\.timeoutSeconds$/, { type: "integer", minimum: 1 }],
  [/^kinds\.custom$/, { type: "array", items: customKind }],
  [/^admin\.basePath$/, { type: "string", pattern: "^\\s*[A-Za-z0-9_.~/-]*\\s*$" }],
  [/^keepers$/, { type: "array", items: { enum: KEEPER_NAMES } }],
  [/^log\.level$/, { enum: LOG_LEVELS }],
  [/^log\.format$/, { enum: LOG_FORMATS }],
];

const unused = { description: "UniFi Reactor's. Accepted, and without effect." };

/** Values without a default, by their parent's path. */
const ADDITIONS: Record<string, Record<string, Schema>> = {
  "": { global: object, enabled: { type: "boolean", description: "For a parent chart's condition." } },
  crds: { adopt: unused },
  metrics: { secure: unused, port: unused, reader: unused },
  "metrics.serviceMonitor": { insecureSkipVerify: unused, serverName: unused },
  "unifi.webhook": {
    port: { ...port, description: "UniFi Reactor's. The port on which ingest listens." },
    service: { $ref: "#/properties/ingest/properties/service" },
  },
};

export function valuesSchema(valuesYaml: string): Schema {
  const values = parseDocument(valuesYaml).contents as YAMLMap;
  return { $schema: "http://json-schema.org/draft-07/schema#", ...describeMap(values, "") };
}

function describeMap(map: YAMLMap, path: string): Schema {
  const properties = map.items.map(({ key, value }, index) => {
    const { value: name, commentBefore } = key as Scalar<string>;
    // The parser gives the comment above a map's first key to the map.
    const comment = commentBefore ?? (index === 0 ? map.commentBefore : undefined);
    const description = comment?.replace(/\s+/g, " ").trim();
    return [name, { description, ...describe(value, path ? `${path}.${name}` : name) }];
  });
  return {
    type: "object",
    additionalProperties: false,
    properties: { ...Object.fromEntries(properties), ...ADDITIONS[path] },
  };
}

function describe(node: unknown, path: string): Schema {
  const refined = REFINEMENTS.find(([ending]) => ending.test(path));
  if (refined) return refined[1];
  if (isMap(node)) return describeMap(node, path);
  if (isSeq(node)) return list;
  const type = typeof (node as Scalar).value;
  return type === "number" ? number : { type };
}
