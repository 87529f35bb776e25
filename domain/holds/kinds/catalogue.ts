import { qualified } from "../../resources/names.ts";

/**
 * How one kind of target maps onto levels. A level is a number, and lower is more restrictive,
 * so that one fold serves every kind.
 */
export interface TargetKind {
  /** As specs and refs write it: the bare kind for the four of Kubernetes itself, and else `Kind.group`. */
  name: string;
  apiVersion: string;
  plural: string;
  namespaced: boolean;
  /** The chart value without which an install has no rights on this kind, and which Automations need it. */
  optIn?: { value: string; forOneThat: string };
  /** The field of `spec` that holds the level. */
  field: string;
  /** Written through the scale subresource, and so open to a HorizontalPodAutoscaler. */
  scalable: boolean;
  baselineAnnotation: string;
  levelOf(fieldValue: unknown): number;
  fieldValueOf(level: number): number | boolean;
  parseBaseline(annotation: string): number | undefined;
  describe(level: number): string;
}

/** A count of pods, which is the level itself. */
const REPLICAS = {
  field: "replicas",
  scalable: true,
  baselineAnnotation: qualified("baseline-replicas"),
  levelOf: (replicas: unknown) => (typeof replicas === "number" ? replicas : 0),
  fieldValueOf: (level: number) => level,
  parseBaseline: (text: string) => (/^\s*\d{1,9}\s*$/.test(text) ? Number(text) : undefined),
  describe: (level: number) => `${level} replicas`,
};

/** A flag that restricts when it is true: level 0 is set, level 1 is clear. */
const flag = (field: string, whenSet: string, whenClear: string) => ({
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

/** Every kind that can be held. The schema, the informers, the sweep and the permissions all follow this list. */
export const KINDS: readonly TargetKind[] = [
  { name: "Deployment", apiVersion: "apps/v1", plural: "deployments", namespaced: true, ...REPLICAS },
  { name: "StatefulSet", apiVersion: "apps/v1", plural: "statefulsets", namespaced: true, ...REPLICAS },
  {
    name: "CronJob",
    apiVersion: "batch/v1",
    plural: "cronjobs",
    namespaced: true,
    ...flag("suspend", "suspended", "running"),
  },
  {
    name: "Node",
    apiVersion: "v1",
    plural: "nodes",
    namespaced: false,
    optIn: { value: "rbac.allowNodeActions", forOneThat: "cordons" },
    ...flag("unschedulable", "cordoned", "schedulable"),
  },
];

const BY_NAME = new Map(KINDS.map((kind) => [kind.name, kind]));

export const findKind = (name: string): TargetKind | undefined => BY_NAME.get(name);

/** For a name that the schema has already accepted. */
export function kindNamed(name: string): TargetKind {
  const kind = findKind(name);
  if (!kind) throw new Error(`${name} is not a kind that this version knows`);
  return kind;
}

/** The API group, which is empty for the core one. */
export const groupOf = (apiVersion: string): string => apiVersion.replace(/(^v\d\w*|\/.*)$/, "");

/** `Kind.group`, also for a kind whose name leaves the group out. */
export const groupKindOf = ({ name, apiVersion }: Pick<TargetKind, "name" | "apiVersion">): string =>
  [name.split(".")[0], groupOf(apiVersion)].filter(Boolean).join(".");

/** `plural.group`, as kubectl writes a resource. */
export const resourceOf = ({ plural, apiVersion }: TargetKind): string =>
  [plural, groupOf(apiVersion)].filter(Boolean).join(".");
