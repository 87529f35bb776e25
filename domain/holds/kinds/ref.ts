import { groupKindOf, resourceOf, type TargetKind } from "./kind.ts";
import { findKind, isEnabled, kindNamed, knownKinds } from "./registry.ts";

/** `Deployment/namespace/name`, `Node/name`, or `Kind.group/namespace/name`. */
export type TargetRef = string;

export interface TargetAddress {
  /** The part of a ref before its first slash, with the group if it has one. */
  kind: string;
  namespace?: string;
  name: string;
}

export const kindNameIn = (ref: TargetRef): string => ref.slice(0, ref.indexOf("/"));

const isNamespaced = (kind: string) => findKind(kind)?.namespaced ?? true;

export const refOf = ({ kind, namespace, name }: TargetAddress): TargetRef =>
  namespace !== undefined && isNamespaced(kind) ? `${kind}/${namespace}/${name}` : `${kind}/${name}`;

/** It also reads the ref of a kind outside the catalogue, such as a pod's owner. */
export function addressOf(ref: TargetRef): TargetAddress {
  const [kind = "", ...rest] = ref.split("/");
  const namespace = isNamespaced(kind) && rest.length > 1 ? rest.shift() : undefined;
  return { kind, namespace, name: rest.join("/") };
}

export const kindOf = (ref: TargetRef): TargetKind => kindNamed(kindNameIn(ref));

/** False for a kind that was turned off, or that only a later release knows. Either may have left records and jobs. */
export const isEnabledRef = (ref: TargetRef): boolean => isEnabled(findKind(kindNameIn(ref)));

/** A ref as a person types it: the kind in any case, singular or plural, with or without its group. */
export function parseRef(text: string): TargetRef | undefined {
  const [typed = "", ...rest] = text.trim().split("/");
  if (rest.length === 0 || rest.length > 2 || rest.includes("")) return undefined;
  const spelt = knownKinds().filter((each) =>
    [each.entry.kind, each.plural, groupKindOf(each.entry), resourceOf(each)].some(
      (spelling) => spelling.toLowerCase() === typed.toLowerCase(),
    ),
  );
  const kind = spelt.find(isEnabled) ?? spelt[0];
  // A command need not have the worker's own kinds, so it lets any `Kind.group` pass.
  if (!kind) return typed.includes(".") ? [typed, ...rest].join("/") : undefined;
  return rest.length === (kind.namespaced ? 2 : 1) ? [kind.name, ...rest].join("/") : undefined;
}
