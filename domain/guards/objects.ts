import type { KubeObject } from "../resources/object.ts";
import type { Namespace, Quota } from "./checks.ts";
import { type Configuration, configurationOf } from "./configuration.ts";
import { configurationSpec, strategySpec } from "./resources.ts";
import { type Resolved, strategyOf } from "./strategy.ts";

export function readStrategy({ metadata: { name }, spec = {} }: KubeObject): Resolved {
  const result = strategySpec.safeParse(spec);
  if (result.success) return strategyOf(name, result.data);
  const faults = result.error.issues.map(({ path, message }) => `spec.${path.join(".")}: ${message}`);
  return { name, problem: `is invalid: ${faults.join("; ")}` };
}

export const readConfiguration = ({ spec = {} }: KubeObject): Configuration =>
  configurationOf(configurationSpec.safeParse(spec).data);

export const readNamespace = ({ metadata: { name, annotations = {} } }: KubeObject): Namespace => ({
  name,
  annotations,
});

type QuotaObject = KubeObject<
  { hard?: Quota["hard"]; scopes?: string[]; scopeSelector?: unknown },
  { used?: Quota["used"] }
>;

/** A quota with scopes counts only some pods. It is left to the API server, so it reads as having no limits. */
export function readQuota({ metadata, spec = {}, status }: QuotaObject): Quota {
  const isScoped = Boolean(spec.scopes?.length || spec.scopeSelector);
  return { name: metadata.name, hard: isScoped ? {} : (spec.hard ?? {}), used: status?.used ?? {} };
}
