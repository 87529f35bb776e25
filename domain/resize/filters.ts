import { type Cell, RESOURCE_NAMES, RESOURCES, type Resource, type Usage } from "../guards/cells.ts";
import { amountOf, largest, type Quantity, WHOLE_UNIT } from "../guards/quantity.ts";
import type { Direction, Safety } from "../guards/strategy.ts";
import { type Action, type Drop, drop, type Limits, type PodFacts, type Rule } from "./facts.ts";
import { type Change, changesBetween, type PodSpec, peakOf, resized, sizeOf, totalOf } from "./pod.ts";
import { SKIP_CONTAINERS } from "./records.ts";

/** A filter that says who else owns a cell, so it can be asked about any cell and not only about actions. */
type OwnershipFilter = (facts: PodFacts, cells: readonly Cell[]) => Drop[];

function directionOf({ current, value }: Action): Direction {
  if (current === undefined) return "setFromUnspecified";
  return amountOf(value) < amountOf(current) ? "downsize" : "upsize";
}

export const strategyDisabled: Rule = (_facts, actions) =>
  [...new Set(actions.map(directionOf))].flatMap((direction) => {
    const refused = actions.filter(
      (action) =>
        directionOf(action) === direction &&
        !action.suppliers.every((strategy) => strategy.allows(action, direction)),
    );
    return drop("automation-strategy-disabled", refused, { direction });
  });

export function isBelowThreshold({ resource, value }: Change, current: Quantity | undefined, safety: Safety) {
  if (resource === "gpu" || current === undefined || value === undefined) return false;
  const change = amountOf(value) - amountOf(current);
  return largest([change, -change]) * 100n < BigInt(safety.minChangePercent[resource]) * amountOf(current);
}

export const changeBelowThreshold: Rule = ({ safety }, actions) =>
  drop(
    "change-below-threshold",
    actions.filter((action) => isBelowThreshold(action, action.current, safety)),
  );

export const containerSkipActive: OwnershipFilter = ({ pod, workload }, cells) => {
  const list = pod.annotations[SKIP_CONTAINERS] ?? workload.annotations[SKIP_CONTAINERS] ?? "";
  return [...new Set(list.split(",").map((name) => name.trim()))].flatMap((container) => {
    const skipped = cells.filter((cell) => cell.container === container);
    return drop("container-skip-active", skipped, { scope: "container", container });
  });
};

export const hpaResourceManaged: OwnershipFilter = ({ hpaMetrics, safety }, cells) => {
  const isMeasured = (cell: Cell) =>
    hpaMetrics.some(
      ({ resource, container = cell.container }) =>
        resource === RESOURCE_NAMES[cell.resource] && container === cell.container,
    );
  return safety.enableHpaFilter ? drop("hpa-resource-managed", cells.filter(isMeasured)) : [];
};

export const vpaResourceManaged: OwnershipFilter = ({ vpas, safety }, cells) => {
  const applied = vpas.flatMap(({ off, provided, recommendations }) =>
    !off && provided ? recommendations : [],
  );
  const isRecommended = (cell: Cell) =>
    applied.some(
      ({ container, target }) => container === cell.container && target[cell.resource] !== undefined,
    );
  return safety.enableVpaFilter ? drop("vpa-resource-managed", cells.filter(isRecommended)) : [];
};

function headroomOf(setting: string, allocatable: bigint): bigint {
  if (!setting.endsWith("%")) return amountOf(setting);
  // The percentage is read as a quantity, so it comes in thousandths; the result is rounded up.
  return (allocatable * amountOf(setting.slice(0, -1)) + 99_999n) / 100_000n;
}

export const nodeCapacityInsufficient: Rule = ({ pod, node, safety }, actions) => {
  if (!node || !safety.requireNodeAllocatable) return [];
  const result = resized(pod, actions);
  const dropped = (["cpu", "memory"] as const).flatMap((resource) => {
    const allocatable = amountOf(node.allocatable[resource]);
    const headroom = largest(
      safety.nodeHeadroom[resource].map((setting) => headroomOf(setting, allocatable)),
    );
    const increase = totalOf(result, "requests", resource) - totalOf(pod, "requests", resource);
    if (increase <= 0n || increase <= allocatable - node.requested[resource] - headroom) return [];
    return actions.filter((action) => action.resource === resource && raisesRequest(pod, action));
  });
  return drop("node-capacity-insufficient", dropped);
};

/** A limit does so too when it is set on a container that has no request. */
export const raisesRequest = (pod: PodSpec, change: Change): boolean =>
  changesBetween(pod, resized(pod, [change])).some(
    (implied) => implied.usage === "requests" && amountOf(implied.value) > amountOf(sizeOf(pod, implied)),
  );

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
