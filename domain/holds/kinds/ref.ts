import { findKind, groupKindOf, KINDS, kindNamed, resourceOf, type TargetKind } from "./catalogue.ts";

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
  const namespace = isNamespaced(kind) ? rest.shift() : undefined;
  return { kind, namespace, name: rest.join("/") };
}

export const kindOf = (ref: TargetRef): TargetKind => kindNamed(kindNameIn(ref));

/** False for a kind that only a later release knows, which may have left records and jobs before a rollback. */
export const isKnownRef = (ref: TargetRef): boolean => findKind(kindNameIn(ref)) !== undefined;

/** A ref as a person types it: the kind in any case, singular or plural, with or without its group. */
export function parseRef(text: string): TargetRef | undefined {
  const [typed = "", ...rest] = text.trim().split("/");
  const kind = KINDS.find((each) =>
    [each.name, each.plural, groupKindOf(each), resourceOf(each)].some(
      (spelling) => spelling.toLowerCase() === typed.toLowerCase(),
    ),
  );
  if (!kind || rest.length !== (kind.namespaced ? 2 : 1) || rest.includes("")) return undefined;
  return [kind.name, ...rest].join("/");
}
