import { TARGET_KIND_NAMES, TARGET_KINDS, type TargetKind, type TargetKindName } from "./kinds.ts";

/** `Kind/namespace/name`, or `Node/name`. */
export type TargetRef = string;

export interface TargetAddress {
  kind: TargetKindName;
  namespace?: string;
  name: string;
}

export const refOf = ({ kind, namespace, name }: TargetAddress): TargetRef =>
  TARGET_KINDS[kind].namespaced ? `${kind}/${namespace}/${name}` : `${kind}/${name}`;

export function addressOf(ref: TargetRef): TargetAddress {
  const [kind, ...rest] = ref.split("/") as [TargetKindName, ...string[]];
  const namespace = TARGET_KINDS[kind].namespaced ? rest.shift() : undefined;
  return { kind, namespace, name: rest.join("/") };
}

export const kindOf = (ref: TargetRef): TargetKind =>
  TARGET_KINDS[ref.slice(0, ref.indexOf("/")) as TargetKindName];

/** False for a kind that only a later release knows, which may have left records and jobs before a rollback. */
export const isKnownRef = (ref: string): boolean =>
  Object.hasOwn(TARGET_KINDS, ref.slice(0, ref.indexOf("/")));

/** A ref as a person types it: the kind in any case, singular or plural. */
export function parseRef(text: string): TargetRef | undefined {
  const [typed = "", ...rest] = text.trim().split("/");
  const kind = TARGET_KIND_NAMES.find((name) =>
    [name.toLowerCase(), TARGET_KINDS[name].plural].includes(typed.toLowerCase()),
  );
  if (!kind || rest.length !== (TARGET_KINDS[kind].namespaced ? 2 : 1) || rest.includes("")) return undefined;
  return [kind, ...rest].join("/");
}
