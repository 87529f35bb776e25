import type { AppliedFilter } from "../automation/status.ts";
import { type Cell, cellOf, type Resource } from "../guards/cells.ts";
import type { Annotations, Namespace, Quota } from "../guards/checks.ts";
import type { Configuration } from "../guards/configuration.ts";
import type { Block } from "../guards/findings.ts";
import type { Quantity } from "../guards/quantity.ts";
import type { Safety, Strategy } from "../guards/strategy.ts";
import type { Pod, PodSpec, Sizes } from "./pod.ts";
import type { HeldCell } from "./records.ts";

export interface Workload {
  annotations: Annotations;
  replicas: number;
  /** A count, or a percentage such as `25%`. */
  maxUnavailable?: number | string;
  template: PodSpec;
}

/** One item of a LimitRange. */
export interface Limits {
  name: string;
  type: string;
  min: Sizes;
  max: Sizes;
  maxRatio: Sizes;
}

/** A VerticalPodAutoscaler whose target is the workload. */
export interface Vpa {
  name: string;
  off: boolean;
  provided: boolean;
  recommendations: { container: string; target: Sizes }[];
}

/** A resource that the workload's HorizontalPodAutoscaler measures, in one container or in all. */
export interface HpaMetric {
  resource: string;
  container?: string;
}

export interface NodeRoom {
  allocatable: Sizes;
  /** What the pods on it request. */
  requested: Record<Resource, bigint>;
}

/** What bears on a workload's resize. */
export interface WorkloadFacts {
  workload: Workload;
  namespace: Namespace;
  quotas: readonly Quota[];
  limits: readonly Limits[];
  hpaMetrics: readonly HpaMetric[];
  vpas: readonly Vpa[];
  configuration: Configuration;
  now: number;
}

/** A cell's lowest claim. */
export interface Winner extends HeldCell {
  /** The strategies of the claims that tie for it. Empty if none resolves: it is then kept, but not applied. */
  suppliers: Strategy[];
}

/** All that the rules may look at when they evaluate one pod. */
export interface PodFacts extends WorkloadFacts {
  pod: Pod;
  siblings: readonly Pod[];
  winners: readonly Winner[];
  safety: Safety;
  /** When the held cells last changed. */
  heldSince: number;
  /** Absent for a pod that is on no node. */
  node?: NodeRoom;
  /** The API server has answered 422 to this pod's resize. */
  inPlaceRefused?: boolean;
}

/** A winning cell that the pod does not have yet. */
export interface Action extends Winner {
  current: Quantity | undefined;
}

/** Drops the actions that it targets. */
export type Drop = Omit<AppliedFilter, "targets"> & { targets: Cell[] };

/** A pre-check gives blocks and a filter gives drops. Nothing means that the plan passes. */
export type Rule = (facts: PodFacts, actions: readonly Action[]) => (Block | Drop)[];

/** A filter's entry for these cells, or nothing if there are none. */
export const drop = (name: string, cells: readonly Cell[], metadata?: Record<string, string>): Drop[] =>
  cells.length > 0 ? [{ name, ...(metadata && { metadata }), targets: cells.map(cellOf) }] : [];
