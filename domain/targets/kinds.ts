import { qualified } from "../resources/names.ts";

/**
 * How one kind of target maps onto levels. A level is a number, and lower is more restrictive,
 * so that one fold serves every kind.
 */
export interface TargetKind {
  apiVersion: string;
  plural: string;
  namespaced: boolean;
  /** The field of `spec` that holds the level. */
  field: "replicas" | "suspend" | "unschedulable";
  /** Written through the scale subresource, and so open to a HorizontalPodAutoscaler. */
  scalable: boolean;
  baselineAnnotation: string;
  levelOf(fieldValue: unknown): number;
  fieldValueOf(level: number): number | boolean;
  parseBaseline(annotation: string): number | undefined;
  describe(level: number): string;
}

const workload = (plural: string): TargetKind => ({
  apiVersion: "apps/v1",
  plural,
  namespaced: true,
  field: "replicas",
  scalable: true,
  baselineAnnotation: qualified("baseline-replicas"),
  levelOf: (replicas) => (typeof replicas === "number" ? replicas : 0),
  fieldValueOf: (level) => level,
  parseBaseline: (text) => (/^\s*\d{1,9}\s*$/.test(text) ? Number(text) : undefined),
  describe: (level) => `${level} replicas`,
});

/** A flag that restricts when it is true: level 0 is set, level 1 is clear. */
const flag = (field: TargetKind["field"], whenSet: string, whenClear: string) => ({
  field,
  scalable: false,
  baselineAnnotation: qualified(`baseline-${field}`),
  levelOf: (value: unknown) => (value === true ? 0 : 1),
  fieldValueOf: (level: number) => level === 0,
  parseBaseline(text: string) {
    const level = ["true", "false"].indexOf(text.trim().toLowerCase());
    return level < 0 ? undefined : level;
  },
  describe: (level: number) => (level === 0 ? whenSet : whenClear),
});

export type TargetKindName = "Deployment" | "StatefulSet" | "CronJob" | "Node";

export const TARGET_KINDS: Record<TargetKindName, TargetKind> = {
  Deployment: workload("deployments"),
  StatefulSet: workload("statefulsets"),
  CronJob: {
    apiVersion: "batch/v1",
    plural: "cronjobs",
    namespaced: true,
    ...flag("suspend", "suspended", "running"),
  },
  Node: {
    apiVersion: "v1",
    plural: "nodes",
    namespaced: false,
    ...flag("unschedulable", "cordoned", "schedulable"),
  },
};

export const TARGET_KIND_NAMES = Object.keys(TARGET_KINDS) as [TargetKindName, ...TargetKindName[]];
