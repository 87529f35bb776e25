import { FIELD_MANAGER, qualified } from "../resources/names.ts";
import type { ManagedFields, ObjectMeta } from "../resources/object.ts";
import type { TargetKind } from "./kinds.ts";

/** What the owner's manifest says of the level, as far as the object shows it. */
export interface Declared {
  /** An apply has set the level, and nobody has changed it since. */
  ownsLevel: boolean;
  /** The level in the last client-side apply. One that equals the present level leaves no other trace. */
  lastApplied?: number;
  /** By a tool that may just repeat the live level: Argo CD for an ignored field, Helm through `lookup`. */
  mayEcho?: boolean;
}

/** What the API server's record of field managers says of a target. */
export interface Ownership {
  /** The managers that own the level field, the latest last. */
  levelManagers: string[];
  declared: Declared;
  /** Those of Reactor's annotations that someone else wrote, each with that manager. */
  foreignAnnotations: Readonly<Record<string, string>>;
  /** `claimed-at` is Reactor's own, or was put back in one write with the level, as from a backup. */
  annotatedWithLevel: boolean;
}

export const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
/** Every server-side apply declares. These managers declare too, though they update. */
const APPLYING_MANAGERS = /^(kubectl-client-side-apply|helm|argocd-.*|(kustomize|helm)-controller)$/;
const ECHOING_MANAGERS = /^(argocd|helm)/;
const OWN_PREFIX = qualified("");

const ownsField = ({ fieldsV1 }: ManagedFields, field: string) =>
  fieldsV1?.["f:spec"]?.[`f:${field}`] !== undefined;

const annotationsOwnedBy = ({ fieldsV1 }: ManagedFields): string[] =>
  Object.keys(fieldsV1?.["f:metadata"]?.["f:annotations"] ?? {}).map((key) => key.slice("f:".length));

export function readOwnership(
  kind: TargetKind,
  { managedFields = [], annotations = {} }: ObjectMeta,
): Ownership {
  const levelOwners = managedFields.filter((entry) => ownsField(entry, kind.field));
  const foreign = managedFields
    .filter(({ manager }) => manager !== FIELD_MANAGER)
    .flatMap((entry) =>
      annotationsOwnedBy(entry).flatMap((name) => (name.startsWith(OWN_PREFIX) ? { name, entry } : [])),
    );
  const revivers = foreign.flatMap(({ name, entry }) => (name === qualified("claimed-at") ? entry : []));
  // Applying a copy of a held target restores a backup. Its level is Reactor's, and declares nothing.
  const declaring = managedFields.filter((entry) => declares(entry, kind) && !revivers.includes(entry));
  const appliers = declaring.filter((entry) => annotationsOwnedBy(entry).includes(LAST_APPLIED));
  const owners = declaring.filter((entry) => levelOwners.includes(entry));
  return {
    levelManagers: levelOwners
      .toSorted((a, b) => (a.time ?? "~").localeCompare(b.time ?? "~"))
      .map(({ manager }) => manager ?? "unknown"),
    declared: {
      ownsLevel: owners.length > 0,
      lastApplied: appliers.length > 0 ? levelInManifest(kind, annotations[LAST_APPLIED]) : undefined,
      mayEcho: (owners.length > 0 ? owners : appliers).some(({ manager = "" }) =>
        ECHOING_MANAGERS.test(manager),
      ),
    },
    foreignAnnotations: Object.fromEntries(
      foreign.map(({ name, entry }) => [name, entry.manager ?? "unknown"]),
    ),
    annotatedWithLevel: revivers.every((entry) => levelOwners.includes(entry)),
  };
}

/** A write through `/scale` does not take the field from an entry of an older API version, so that proves nothing. */
const declares = ({ manager = "", operation, subresource, apiVersion }: ManagedFields, kind: TargetKind) =>
  !subresource &&
  apiVersion === kind.apiVersion &&
  (operation === "Apply" || APPLYING_MANAGERS.test(manager));

function levelInManifest({ field, levelOf }: TargetKind, json = ""): number | undefined {
  try {
    const { metadata, spec } = JSON.parse(json);
    const isCopy = metadata?.annotations?.[qualified("claimed-at")] !== undefined;
    return isCopy || spec[field] === undefined ? undefined : levelOf(spec[field]);
  } catch {
    return undefined;
  }
}

/** For a patch that leaves Reactor owning no field. The API server ignores an empty list, but not this one. */
export function withoutReactor({ managedFields = [] }: ObjectMeta): ManagedFields[] {
  const others = managedFields.filter(({ manager }) => manager !== FIELD_MANAGER);
  return others.length > 0 ? others : [{}];
}
