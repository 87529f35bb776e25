import { RESOURCES, type Resource, type Usage } from "../guards/cells.ts";
import { amountOf, WHOLE_UNIT } from "../guards/quantity.ts";
import { drop } from "./drop.ts";
import { type Change, type PodSpec, peakOf, resized } from "./pod.ts";
import type { Drop, Limits, Rule } from "./situation.ts";

function isOutside({ min, max }: Limits, resource: Resource, amount: bigint): boolean {
  const ceiling = max[resource];
  return amount < amountOf(min[resource]) || (ceiling !== undefined && amount > amountOf(ceiling));
}

export function limitRangeViolated(limits: readonly Limits[], cells: readonly Change[]): Drop[] {
  return limits
    .filter(({ type }) => type === "Container")
    .flatMap((item) => {
      const outside = cells.filter(({ resource, value }) => isOutside(item, resource, amountOf(value)));
      return drop("limit-range-violated", outside, { name: item.name });
    });
}

function breaksRatio({ maxRatio }: Limits, resource: Resource, amounts: Record<Usage, bigint>): boolean {
  const ratio = maxRatio[resource];
  if (ratio === undefined) return false;
  return amounts.limits === 0n || amounts.limits * WHOLE_UNIT > amountOf(ratio) * amounts.requests;
}

function breaks(item: Limits, resource: Resource, pod: PodSpec): boolean {
  if (item.type === "Container") {
    return pod.containers.some(({ requests, limits }) =>
      breaksRatio(item, resource, {
        requests: amountOf(requests[resource]),
        limits: amountOf(limits[resource]),
      }),
    );
  }
  const totals = { requests: peakOf(pod, "requests", resource), limits: peakOf(pod, "limits", resource) };
  return (
    isOutside(item, resource, totals.requests) ||
    (totals.limits > 0n && isOutside(item, resource, totals.limits)) ||
    breaksRatio(item, resource, totals)
  );
}

export const podLimitRangeViolated: Rule = ({ pod, limits, safety }, actions) => {
  if (!safety.enablePodLimitRangeFilter) return [];
  const result = resized(pod, actions);
  return limits.flatMap((item) => {
    const broken = RESOURCES.filter((resource) => breaks(item, resource, result));
    const dropped = actions.filter(({ resource }) => broken.includes(resource));
    return drop("pod-limit-range-violated", dropped, { name: item.name });
  });
};
