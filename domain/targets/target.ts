import {
  ALLOW_DATA_LOSS_ANNOTATION,
  EXCLUDE_ANNOTATION,
  PROTECTED_LABEL,
  qualified,
} from "../resources/names.ts";
import type { KubeObject } from "../resources/object.ts";
import { TARGET_KINDS, type TargetKindName } from "./kinds.ts";
import { type Ownership, readOwnership } from "./ownership.ts";
import { refOf, type TargetAddress, type TargetRef } from "./ref.ts";

export const CLAIMED_AT = qualified("claimed-at");
export const CLAIMED_BY = qualified("claimed-by");

/** The annotations that mark a hold. A release removes them all, whatever the kind. */
export const HOLD_ANNOTATIONS = [
  ...new Set(Object.values(TARGET_KINDS).map(({ baselineAnnotation }) => baselineAnnotation)),
  CLAIMED_AT,
  CLAIMED_BY,
];

/** The fields of a target that Reactor uses. */
export interface Target extends TargetAddress, Ownership {
  ref: TargetRef;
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
  rollout?: { current: boolean; pods: number; ready: number; podSelector: unknown };
}

interface WorkloadStatus {
  observedGeneration?: number;
  replicas?: number;
  readyReplicas?: number;
}

export type TargetObject = KubeObject<Record<string, unknown>, WorkloadStatus>;

const OWN_PREFIX = qualified("");

export function readTarget(kindName: TargetKindName, { metadata, spec, status }: TargetObject): Target {
  const kind = TARGET_KINDS[kindName];
  const address = { kind: kindName, namespace: metadata.namespace, name: metadata.name };
  const retention = spec?.persistentVolumeClaimRetentionPolicy as { whenScaled?: string } | undefined;
  const annotations = Object.entries(metadata.annotations ?? {});
  return {
    ...address,
    ref: refOf(address),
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
          podSelector: spec?.selector,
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

export const carriesHold = ({ annotations }: Target): boolean =>
  HOLD_ANNOTATIONS.some((name) => annotations[name] !== undefined);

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
