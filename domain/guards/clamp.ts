import type { AppliedFilter } from "../automation/status.ts";
import { amountOf, type Quantity } from "./quantity.ts";
import type { Bounds } from "./strategy.ts";

/** Moves a value inside its bounds, and says so if it had to. */
export function clamp(
  desired: Quantity,
  { floor, ceiling }: Bounds<Quantity>,
  rule: string,
  target: NonNullable<AppliedFilter["targets"]>[number],
): { value: Quantity; filters: AppliedFilter[] } {
  const moved = (name: string, value: Quantity) => {
    const metadata = { value, originalDesired: desired, clampedDesired: value, rule };
    return { value, filters: [{ name, metadata, targets: [target] }] };
  };
  if (floor !== undefined && amountOf(desired) < amountOf(floor)) return moved("floor-clamped", floor);
  if (ceiling !== undefined && amountOf(desired) > amountOf(ceiling))
    return moved("ceiling-clamped", ceiling);
  return { value: desired, filters: [] };
}
