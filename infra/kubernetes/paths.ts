import type { TargetKind } from "../../domain/holds/kinds/kind.ts";
import { addressOf, type TargetRef } from "../../domain/holds/kinds/ref.ts";
import { kindNamed } from "../../domain/holds/kinds/registry.ts";
import { API_VERSION } from "../../domain/resources/names.ts";

export interface ResourceType {
  apiVersion: string;
  plural: string;
}

export const AUTOMATIONS: ResourceType = { apiVersion: API_VERSION, plural: "automations" };
export const PODS: ResourceType = { apiVersion: "v1", plural: "pods" };
/** A field selector. */
export const UNFINISHED_PODS = "status.phase!=Succeeded,status.phase!=Failed";
export const NAMESPACES: ResourceType = { apiVersion: "v1", plural: "namespaces" };

/** The path of a collection, or of one object in it. */
export function pathOf({ apiVersion, plural }: ResourceType, namespace?: string, name?: string): string {
  const root = apiVersion.includes("/") ? "/apis" : "/api";
  const scope = namespace === undefined ? "" : `/namespaces/${segment(namespace)}`;
  return `${root}/${apiVersion}${scope}/${plural}${name === undefined ? "" : `/${segment(name)}`}`;
}

/** The path of all that an install may see of a kind. */
export const kindPath = (kind: TargetKind, watchNamespace: string | undefined): string =>
  pathOf(kind, kind.namespaced ? watchNamespace : undefined);

export function targetPath(ref: TargetRef): string {
  const { kind, namespace, name } = addressOf(ref);
  return pathOf(kindNamed(kind), namespace, name);
}

/** Names come from users' specs and must stay one segment. The server decodes `%2F`, so that is escaped twice. */
const segment = (name: string) =>
  /^\.*$/.test(name) ? `%25${name}` : encodeURIComponent(name).replaceAll("%2F", "%252F");
