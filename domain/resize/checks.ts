import { isInTheFuture } from "../clock.ts";
import { describeCell } from "../guards/cells.ts";
import { namespaceProtected, pauseActive, quotaExceeded, windowBlocked } from "../guards/checks.ts";
import type { Block } from "../guards/findings.ts";
import { amountOf, sameQuantity, WHOLE_UNIT } from "../guards/quantity.ts";
import { formatDuration } from "../time.ts";
import type { PodFacts, Rule, Workload } from "./facts.ts";
import { methodFor } from "./method.ts";
import { demandOf, type Pod, requestsAboveLimits, resized } from "./pod.ts";

const block = (name: string, message: string, retryAt?: number): Block[] => [
  { check: { name, message }, retryAt },
];

const retryTime = ({ now, safety }: PodFacts): number => now + safety.retryMs;

export const podTerminating: Rule = ({ pod }) =>
  pod.terminating ? block("pod-terminating", "pod is terminating") : [];

export const inProtectedNamespace: Rule = ({ namespace, configuration }) =>
  namespaceProtected(namespace, configuration);

export const paused: Rule = ({ pod, workload, namespace, safety, now }) =>
  safety.enablePauseUntilAnnotationCheck
    ? pauseActive("pod", [pod.annotations, workload.annotations], namespace, now)
    : [];

/** A pod that exists is already in a quota's `used`, so only its growth is new. One being admitted is all new. */
const quotaRule =
  (isCounted: boolean): Rule =>
  ({ pod, quotas, safety }, actions) => {
    if (!safety.enableResourceQuotaFilter || quotas.length === 0) return [];
    const before = demandOf(pod);
    const increase = [...demandOf(resized(pod, actions))].flatMap(([key, amount]) => {
      const growth = amount - (before.get(key) ?? 0n);
      return growth > 0n ? [[key, isCounted ? growth : amount] as const] : [];
    });
    return quotaExceeded(quotas, new Map(increase));
  };

export const overQuota = quotaRule(true);
export const newPodOverQuota = quotaRule(false);

export const requestsExceedLimits: Rule = ({ pod }, actions) => {
  const cells = requestsAboveLimits(resized(pod, actions)).map(describeCell);
  return cells.length > 0
    ? block("requests-exceed-limits", `${cells.join(", ")} would exceed the limit`)
    : [];
};

export const gpuPlanConsistency: Rule = ({ pod }, actions) => {
  const broken = resized(pod, actions).containers.find(
    ({ requests, limits }) =>
      !sameQuantity(requests.gpu, limits.gpu) || amountOf(limits.gpu) % WHOLE_UNIT !== 0n,
  );
  if (!broken) return [];
  return block("gpu-plan-consistency", `${broken.name} needs the same whole number as GPU request and limit`);
};

export const commonResizeMethod: Rule = (facts, actions) => {
  const method = methodFor(facts, actions);
  return method.ok ? [] : block("common-resize-method", method.error);
};

export const outsideWindows: Rule = ({ now }, actions) =>
  windowBlocked(
    actions.flatMap(({ suppliers }) => suppliers),
    now,
  );

export const minReadyDuration: Rule = (facts) => {
  const { pod, safety, now } = facts;
  const name = "min-ready-duration-not-met";
  if (pod.readySince === undefined) return block(name, "pod not ready", retryTime(facts));
  const settledAt = pod.readySince + safety.minReadyMs;
  if (safety.minReadyMs === 0 || settledAt <= now || isInTheFuture(pod.readySince, now)) return [];
  return block(name, `pod has been ready for less than ${formatDuration(safety.minReadyMs)}`, settledAt);
};

const isAvailable = ({ terminating, restarting, readySince }: Pod): boolean =>
  !terminating && !restarting && readySince !== undefined;

export const ownerPodsReady: Rule = (facts) => {
  const { siblings, safety } = facts;
  if (!safety.requireOwnerPodsReady || siblings.every(isAvailable)) return [];
  return block("owner-pods-not-ready", "another pod of the workload is not ready", retryTime(facts));
};

function allowedUnavailable({ replicas, maxUnavailable = 1 }: Workload): number {
  if (typeof maxUnavailable === "number") return Math.max(1, maxUnavailable);
  return Math.max(1, Math.floor((replicas * Number.parseInt(maxUnavailable, 10)) / 100));
}

export const maxUnavailable: Rule = (facts) => {
  const { pod, siblings, workload, safety } = facts;
  const unavailable = workload.replicas - [pod, ...siblings].filter(isAvailable).length + 1;
  const allowed = allowedUnavailable(workload);
  if (!safety.respectWorkloadMaxUnavailable || unavailable <= allowed) return [];
  const message = `more pods would be unavailable than the ${allowed} that the workload allows`;
  return block("max-unavailable-exceeded", message, retryTime(facts));
};
