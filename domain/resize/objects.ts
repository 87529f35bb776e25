import type { LabelSelector } from "../automation/target-schema.ts";
import { cellsOfContainer, RESOURCE_NAMES, RESOURCES } from "../guards/cells.ts";
import { parseQuantity } from "../guards/quantity.ts";
import type { KubeObject } from "../resources/object.ts";
import { parseTime } from "../time.ts";
import type { HpaMetric, Limits, Vpa, Workload } from "./facts.ts";
import {
  type Change,
  type Container,
  differs,
  type Pod,
  type PodSpec,
  restartsFor,
  type Sizes,
} from "./pod.ts";

type ResourceList = Record<string, string | number | undefined>;

export interface ContainerJson {
  name: string;
  resources?: { requests?: ResourceList; limits?: ResourceList };
  restartPolicy?: string;
  resizePolicy?: { resourceName: string; restartPolicy: string }[];
}

export interface PodSpecJson {
  containers?: ContainerJson[];
  initContainers?: ContainerJson[];
  overhead?: ResourceList;
  resources?: object;
  nodeName?: string;
}

interface PodStatusJson {
  phase?: string;
  conditions?: {
    type: string;
    status: string;
    reason?: string;
    lastTransitionTime?: string;
    observedGeneration?: number;
  }[];
  containerStatuses?: ContainerJson[];
  initContainerStatuses?: ContainerJson[];
}

export type PodObject = KubeObject<PodSpecJson, PodStatusJson>;

export function readSizes(list: ResourceList = {}): Sizes {
  const sizes: Sizes = {};
  for (const resource of RESOURCES) {
    const value = list[RESOURCE_NAMES[resource]]?.toString();
    if (value !== undefined && parseQuantity(value) !== undefined) sizes[resource] = value;
  }
  return sizes;
}

const readContainer = ({ name, resources, resizePolicy = [] }: ContainerJson, role: Container["role"]) => ({
  name,
  role,
  requests: readSizes(resources?.requests),
  limits: readSizes(resources?.limits),
  restartsOn: resizePolicy
    .filter(({ restartPolicy }) => restartPolicy === "RestartContainer")
    .map(({ resourceName }) => resourceName),
});

export function readPodSpec({ containers = [], initContainers = [], ...spec }: PodSpecJson = {}): PodSpec {
  return {
    containers: [
      ...initContainers.map((init) =>
        readContainer(init, init.restartPolicy === "Always" ? "sidecar" : "init"),
      ),
      ...containers.map((container) => readContainer(container, "app")),
    ],
    overhead: readSizes(spec.overhead),
    hasPodResources: Object.keys(spec.resources ?? {}).length > 0,
  };
}

function sizesInStatus({ containerStatuses = [], initContainerStatuses = [] }: PodStatusJson): Change[] {
  return [...initContainerStatuses, ...containerStatuses]
    .filter(({ resources }) => resources !== undefined)
    .map((status) => readContainer(status, "app"))
    .flatMap((container) =>
      cellsOfContainer(container.name).map((cell) => ({
        ...cell,
        value: container[cell.usage][cell.resource],
      })),
    );
}

export function readPod({ metadata, spec, status = {} }: PodObject): Pod {
  const condition = (type: string) =>
    status.conditions?.find((it) => it.type === type && it.status === "True");
  const ready = condition("Ready");
  const podSpec = readPodSpec(spec);
  const actual = sizesInStatus(status);
  const pending = condition("PodResizePending");
  // Until the kubelet has seen a later resize, the condition is about sizes that the pod no longer asks for.
  const isOutdated = (pending?.observedGeneration ?? Infinity) < (metadata.generation ?? 0);
  const isInfeasible = pending?.reason === "Infeasible" && !isOutdated;
  return {
    ...podSpec,
    name: metadata.name,
    annotations: metadata.annotations ?? {},
    createdAt: parseTime(metadata.creationTimestamp) ?? 0,
    terminating: metadata.deletionTimestamp !== undefined,
    readySince: ready && (parseTime(ready.lastTransitionTime) ?? 0),
    restarting: !isInfeasible && actual.some((cell) => restartsFor(podSpec, cell) && differs(podSpec, cell)),
    infeasible: isInfeasible ? actual : undefined,
  };
}

export const hasFinished = ({ status }: PodObject): boolean =>
  status?.phase === "Succeeded" || status?.phase === "Failed";

type Rollout = { rollingUpdate?: { maxUnavailable?: number | string } };

export type WorkloadObject = KubeObject<
  {
    replicas?: number;
    selector?: LabelSelector;
    template?: { spec?: PodSpecJson };
    strategy?: Rollout;
    updateStrategy?: Rollout;
  },
  { replicas?: number }
>;

export const readWorkload = ({ metadata, spec }: Partial<WorkloadObject> = {}): Workload => ({
  annotations: metadata?.annotations ?? {},
  replicas: spec?.replicas ?? 0,
  maxUnavailable: (spec?.strategy ?? spec?.updateStrategy)?.rollingUpdate?.maxUnavailable,
  template: readPodSpec(spec?.template?.spec),
});

type LimitRangeObject = KubeObject<{
  limits?: { type: string; min?: ResourceList; max?: ResourceList; maxLimitRequestRatio?: ResourceList }[];
}>;

export const readLimitRange = ({ metadata: { name }, spec }: LimitRangeObject): Limits[] =>
  (spec?.limits ?? [])
    .filter(({ type }) => type === "Container" || type === "Pod")
    .map(({ type, min, max, maxLimitRequestRatio }) => ({
      name,
      type,
      min: readSizes(min),
      max: readSizes(max),
      maxRatio: readSizes(maxLimitRequestRatio),
    }));

interface Reference {
  apiVersion?: string;
  kind?: string;
  name?: string;
}

/** The ref of the `apps` object that an autoscaler drives. */
const drivenRef = ({ metadata }: KubeObject, { apiVersion = "apps/v1", kind, name }: Reference = {}) =>
  apiVersion.startsWith("apps/") ? `${kind}/${metadata.namespace}/${name}` : undefined;

type HpaObject = KubeObject<{
  scaleTargetRef?: Reference;
  metrics?: { resource?: { name: string }; containerResource?: { name: string; container: string } }[];
}>;

export function readHpa(hpa: HpaObject): { target?: string; metrics: HpaMetric[] } {
  const metrics = (hpa.spec?.metrics ?? []).flatMap(({ resource, containerResource }) => {
    const measured = resource ?? containerResource;
    return measured ? [{ resource: measured.name, container: containerResource?.container }] : [];
  });
  return { target: drivenRef(hpa, hpa.spec?.scaleTargetRef), metrics };
}

type VpaObject = KubeObject<
  { targetRef?: Reference; updatePolicy?: { updateMode?: string } },
  {
    conditions?: { type: string; status: string }[];
    recommendation?: { containerRecommendations?: { containerName: string; target?: ResourceList }[] };
  }
>;

export function readVpa(vpa: VpaObject): Vpa & { target?: string } {
  const { conditions = [], recommendation } = vpa.status ?? {};
  return {
    name: vpa.metadata.name,
    target: drivenRef(vpa, vpa.spec?.targetRef),
    off: vpa.spec?.updatePolicy?.updateMode === "Off",
    provided: conditions.some(({ type, status }) => type === "RecommendationProvided" && status === "True"),
    recommendations: (recommendation?.containerRecommendations ?? []).map(({ containerName, target }) => ({
      container: containerName,
      target: readSizes(target),
    })),
  };
}
