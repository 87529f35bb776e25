import { groupOf } from "../kinds/kind.ts";
import type { TargetRef } from "../kinds/ref.ts";
import type { Target } from "../kinds/target.ts";
import { keeperOfKind } from "./keepers.ts";
import { trackingApplicationOf } from "./marks.ts";

/** The Application that a target says it belongs to. */
export const trackerOf = (target: Target) =>
  trackingApplicationOf(target, {
    group: groupOf(target.kind.apiVersion),
    kind: target.kind.entry.kind,
    name: target.name,
  });

/**
 * Whether this keeper would undo this target's level. The keeper must list the target, since a mark on the
 * target can be forged. `lookUp` finds the other keepers.
 */
export function keeps(
  keeper: Target,
  target: Target,
  lookUp: (ref: TargetRef) => Target | undefined,
): boolean {
  if (!keeper.keeps?.includes(target.ref)) return false;
  if (keeperOfKind(keeper.kind)?.name !== "argocd") return target.kind.entry.autoscaled !== false;
  const tracker = trackerOf(target);
  const isItsApplication = tracker
    ? tracker.name === keeper.name && (tracker.namespace ?? keeper.namespace) === keeper.namespace
    : !keeper.deploysElsewhere && !target.controller;
  return isItsApplication && !leadsTo(target, keeper.ref, lookUp);
}

/** An Application may manage itself, or its parent. Holding each for the other's sake would never end. */
function leadsTo(from: Target, goal: TargetRef, lookUp: (ref: TargetRef) => Target | undefined): boolean {
  const reached = new Set([from.ref, ...(from.keeps ?? [])]);
  for (const ref of reached) for (const next of lookUp(ref)?.keeps ?? []) reached.add(next);
  return reached.has(goal);
}
