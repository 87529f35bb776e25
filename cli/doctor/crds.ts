import { kindLists } from "../../domain/automation/action-kinds.ts";
import { valueAt } from "../../domain/holds/kinds/fields.ts";
import { type Finding, findingsAbout } from "../../domain/operator/doctor.ts";
import {
  customResourceDefinition,
  type ResourceDefinition,
  type StructuralSchema,
} from "../../domain/resources/definition.ts";
import { RESOURCES } from "../../domain/resources/index.ts";
import { API_VERSION } from "../../domain/resources/names.ts";
import { listSome } from "../../domain/wording.ts";
import type { KubeClient } from "../../infra/kubernetes/client.ts";
import { hasStatus } from "../../infra/kubernetes/errors.ts";

const { ok, fail } = findingsAbout("CRDs");
const FIX =
  "Run `reactor crds | kubectl apply --server-side -f -`, or upgrade the chart with crds.install=true.";

const TARGET_KINDS = "/properties/spec/properties/actions/items/properties/target/properties/kind/enum";

type Discovery = { resources: { kind: string }[] };
type OpenApi = { components: { schemas: Record<string, StructuralSchema> } };

/** By discovery and the published schemas, which anyone may read. Reactor may not read CRDs. */
export async function checkCrds(kube: KubeClient, guards: boolean): Promise<Finding[]> {
  const read = <T>(path: string) =>
    kube.get<T>(path).catch((error) => (hasStatus(error, 404) ? undefined : Promise.reject(error)));
  const served = (await read<Discovery>(`/apis/${API_VERSION}`))?.resources ?? [];
  const schemas = Object.entries(
    (await read<OpenApi>(`/openapi/v3/apis/${API_VERSION}`))?.components.schemas ?? {},
  );
  const needed = RESOURCES.filter(({ kind }) => guards || kind === "Automation");

  const faults = needed.flatMap((resource) => {
    const { kind } = resource;
    if (!served.some((entry) => entry.kind === kind)) return fail(`${kind} is not installed`, FIX);
    const published = schemas.find(([name]) => name.endsWith(`.${kind}`))?.[1];
    const lacking = published ? missingFields(schemaOf(resource), published) : [];
    if (lacking.length > 0)
      return fail(`${kind} is out of date, so the API server drops ${listSome(lacking)}`, FIX);
    const accepted = valueAt(published, TARGET_KINDS);
    const refused = Array.isArray(accepted)
      ? kindLists().names.filter((name) => !accepted.includes(name))
      : [];
    return refused.length > 0
      ? fail(`${kind} refuses the enabled ${listSome(refused)} as a target`, FIX)
      : [];
  });
  return faults.length > 0 ? faults : [ok(`${listSome(needed.map(({ kind }) => kind))} installed`)];
}

const schemaOf = (resource: ResourceDefinition): StructuralSchema =>
  customResourceDefinition(resource).spec.versions[0]?.schema.openAPIV3Schema ?? {};

function missingFields(wanted: StructuralSchema, found: StructuralSchema, path = ""): string[] {
  if (wanted.items) return missingFields(wanted.items, found.items ?? {}, path);
  return Object.entries(wanted.properties ?? {}).flatMap(([name, inner]) => {
    const counterpart = found.properties?.[name];
    return counterpart ? missingFields(inner, counterpart, `${path}${name}.`) : path + name;
  });
}
