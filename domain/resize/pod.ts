import {
  type Cell,
  cellsOfContainer,
  RESOURCE_NAMES,
  RESOURCES,
  type Resource,
  USAGES,
  type Usage,
} from "../guards/cells.ts";
import type { Annotations, Demand } from "../guards/checks.ts";
import { amountOf, largest, type Quantity, sameQuantity, sum, WHOLE_UNIT } from "../guards/quantity.ts";

export type Sizes = Partial<Record<Resource, Quantity>>;

export interface Container extends Record<Usage, Sizes> {
  name: string;
  /** A sidecar is an init container that keeps running. Other init containers are never resized. */
  role: "app" | "sidecar" | "init";
  /** The resources whose resize policy is RestartContainer. */
  restartsOn: string[];
}

/** What a pod and a pod template have in common. */
export interface PodSpec {
  /** Init containers first, in the order in which they start. */
  containers: Container[];
  overhead: Sizes;
  /** Whether `spec.resources` sets a budget for the pod as a whole. */
  hasPodResources: boolean;
}

export interface Pod extends PodSpec {
  name: string;
  annotations: Annotations;
  createdAt: number;
  terminating: boolean;
  /** A resize is about to restart one of its containers, although it may still say that it is Ready. */
  restarting: boolean;
  /** Undefined while it is not Ready. */
  readySince?: number;
  /** What really runs, when the kubelet has found the spec's sizes infeasible. */
  infeasible?: Change[];
}

/** A new value for a cell. Undefined unsets it. */
export interface Change extends Cell {
  value: Quantity | undefined;
}

export const containerOf = (pod: PodSpec, name: string): Container | undefined =>
  pod.containers.find((container) => container.name === name && container.role !== "init");

export const sizeOf = (pod: PodSpec, { container, usage, resource }: Cell): Quantity | undefined =>
  containerOf(pod, container)?.[usage][resource];

export const restartsFor = (pod: PodSpec, { container, resource }: Cell): boolean =>
  containerOf(pod, container)?.restartsOn.includes(resource) ?? false;

export const differs = (pod: PodSpec, change: Change): boolean =>
  containerOf(pod, change.container) !== undefined && !sameQuantity(sizeOf(pod, change), change.value);

/** The pod as the API server would store it after the changes: a limit with no request also sets the request. */
export function resized<T extends PodSpec>(pod: T, changes: readonly Change[]): T {
  const containers = pod.containers.map((container) => {
    const next = { ...container, requests: { ...container.requests }, limits: { ...container.limits } };
    for (const { container: name, usage, resource, value } of changes) {
      if (name === container.name) next[usage][resource] = value;
    }
    for (const resource of RESOURCES) next.requests[resource] ??= next.limits[resource];
    return next;
  });
  return { ...pod, containers };
}

/** Every cell in which the second pod differs from the first, with the second's value. */
export const changesBetween = (from: PodSpec, to: PodSpec): Change[] =>
  to.containers
    .flatMap(({ name }) => cellsOfContainer(name))
    .map((cell) => ({ ...cell, value: sizeOf(to, cell) }))
    .filter((change) => differs(from, change));

/** The pod at the sizes at which it runs. */
export const running = (pod: Pod): Pod => (pod.infeasible ? resized(pod, pod.infeasible) : pod);

export function qosOf({ containers }: PodSpec): "Guaranteed" | "Burstable" | "BestEffort" {
  const pairs = containers.flatMap(({ requests, limits }) => [
    [amountOf(requests.cpu), amountOf(limits.cpu)],
    [amountOf(requests.memory), amountOf(limits.memory)],
  ]);
  if (pairs.every(([request, limit]) => !request && !limit)) return "BestEffort";
  return pairs.every(([request, limit]) => limit && request === limit) ? "Guaranteed" : "Burstable";
}

/** The most that the pod's containers take at any one time, from the first init container on. */
export function peakOf({ containers }: PodSpec, usage: Usage, resource: Resource): bigint {
  const lasting: bigint[] = [];
  const initPeaks: bigint[] = [];
  for (const container of containers) {
    const amount = amountOf(container[usage][resource]);
    if (container.role === "init") initPeaks.push(sum(lasting) + amount);
    else lasting.push(amount);
  }
  return largest([sum(lasting), ...initPeaks]);
}

/** What the scheduler and quotas count for the pod. */
export function totalOf(pod: PodSpec, usage: Usage, resource: Resource): bigint {
  const peak = peakOf(pod, usage, resource);
  return usage === "limits" && peak === 0n ? peak : peak + amountOf(pod.overhead[resource]);
}

export function demandOf(pod: PodSpec): Demand {
  const totals = USAGES.flatMap((usage) =>
    RESOURCES.map(
      (resource) => [`${usage}.${RESOURCE_NAMES[resource]}`, totalOf(pod, usage, resource)] as const,
    ),
  );
  return new Map<string, bigint>([["pods", WHOLE_UNIT], ...totals]);
}

/** The containers and resources whose request is above their limit, as the request's cell. */
export const requestsAboveLimits = ({ containers }: PodSpec): Cell[] =>
  containers.flatMap(({ name, requests, limits }) =>
    RESOURCES.filter(
      (resource) =>
        limits[resource] !== undefined && amountOf(requests[resource]) > amountOf(limits[resource]),
    ).map((resource) => ({ container: name, usage: "requests" as const, resource })),
  );
