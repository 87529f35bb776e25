import type { LabelSelector } from "../../automation/target-schema.ts";
import {
  ALLOW_DATA_LOSS_ANNOTATION,
  EXCLUDE_ANNOTATION,
  FIELD_MANAGER,
  PROTECTED_LABEL,
  qualified,
} from "../../resources/names.ts";
import type { KubeObject, ManagedFields, ObjectMeta } from "../../resources/object.ts";
import { KINDS, type TargetKind } from "./catalogue.ts";
import { refOf, type TargetRef } from "./ref.ts";

export const CLAIMED_AT = qualified("claimed-at");
export const CLAIMED_BY = qualified("claimed-by");

const OWN_PREFIX = qualified("");

/** The annotations that mark a hold. A release removes them all, whatever the kind. */
export const HOLD_ANNOTATIONS = [
  ...new Set(KINDS.map(({ baselineAnnotation }) => baselineAnnotation)),
  CLAIMED_AT,
  CLAIMED_BY,
];

/** The fields of a target that Reactor uses. */
export interface Target extends Ownership {
  ref: TargetRef;
  kind: TargetKind;
  namespace?: string;
  name: string;
  uid: string;
  resourceVersion: string;
  generation?: number;
  labels: Readonly<Record<string, string>>;
  /** Reactor's own only. */
  annotations: Readonly<Record<string, string>>;
  level: number;
  /** Kubernetes deletes the volumes of the pods that it loses. */
  deletesVolumes: boolean;
  /** For workloads: what their controller last said. */
  rollout?: { current: boolean; pods: number; ready: number; podSelector?: LabelSelector };
}

interface WorkloadStatus {
  observedGeneration?: number;
  replicas?: number;
  readyReplicas?: number;
}

export type TargetObject = KubeObject<Record<string, unknown>, WorkloadStatus>;

export function readTarget(kind: TargetKind, { metadata, spec, status }: TargetObject): Target {
  const { namespace, name } = metadata;
  const retention = spec?.persistentVolumeClaimRetentionPolicy as { whenScaled?: string } | undefined;
  const annotations = Object.entries(metadata.annotations ?? {});
  return {
    ref: refOf({ kind: kind.name, namespace, name }),
    kind,
    namespace,
    name,
    uid: metadata.uid,
    resourceVersion: metadata.resourceVersion,
    generation: metadata.generation,
    labels: metadata.labels ?? {},
    annotations: Object.fromEntries(annotations.filter(([name]) => name.startsWith(OWN_PREFIX))),
    level: kind.levelOf(spec?.[kind.field]),
    ...readOwnership(kind, metadata),
    deletesVolumes: retention?.whenScaled === "Delete",
    rollout: kind.scalable
      ? {
          current: (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0),
          pods: status?.replicas ?? 0,
          ready: status?.readyReplicas ?? 0,
          podSelector: spec?.selector as LabelSelector | undefined,
        }
      : undefined,
  };
}

const isTrue = (text: string | undefined) => text?.trim().toLowerCase() === "true";

/** Reactor, its Redis and cluster DNS must stay up, or nothing could bring the rest back. */
export const isProtected = ({ labels }: Target): boolean =>
  isTrue(labels[PROTECTED_LABEL]) || labels["k8s-app"] === "kube-dns";

/** Whether writing this level would make Kubernetes delete volumes, which its owner has not allowed. */
export const wouldLoseData = (target: Target, level: number | undefined): boolean =>
  target.deletesVolumes &&
  (level ?? Infinity) < target.level &&
  !isTrue(target.annotations[ALLOW_DATA_LOSS_ANNOTATION]);

export const DATA_LOSS_REASON =
  "its spec.persistentVolumeClaimRetentionPolicy.whenScaled is Delete, so scaling it down would delete its volumes; " +
  `set that to Retain, or annotate it ${ALLOW_DATA_LOSS_ANNOTATION}: "true"`;

export const isExcluded = ({ annotations }: Target): boolean => isTrue(annotations[EXCLUDE_ANNOTATION]);

/** Whether it has any annotation of a hold on its level. */
export const carriesHold = ({ annotations }: Target): boolean =>
  HOLD_ANNOTATIONS.some((name) => annotations[name] !== undefined);

/** The Automations that its `claimed-by` names. */
export function claimedBy(target: Target | undefined): string[] {
  const ids = target?.annotations[CLAIMED_BY]?.split(",") ?? [];
  return ids.map((id) => id.trim()).filter(Boolean);
}

/** Everything about a target that a decision depends on. */
export function fingerprintOf(target: Target): string {
  const { uid, generation, level, annotations, declared } = target;
  return JSON.stringify([
    uid,
    generation,
    level,
    isProtected(target),
    Object.entries(annotations).sort(),
    declared.ownsLevel,
    declared.lastApplied,
  ]);
}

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
  const revivers = foreign.flatMap(({ name, entry }) => (name === CLAIMED_AT ? entry : []));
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
    const isCopy = metadata?.annotations?.[CLAIMED_AT] !== undefined;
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
