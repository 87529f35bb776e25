import type { DriverName } from "../automation/action-types.ts";
import type { ReadableAutomation } from "../automation/automation.ts";
import { type HoldAction, holdActionsOf } from "../automation/hold-actions.ts";
import type { LabelSelector } from "../automation/target-schema.ts";
import type { TargetRef } from "./kinds/ref.ts";
import { ANY_KIND } from "./kinds/registry.ts";
import { isExcluded, type Target, whyProtected } from "./kinds/target.ts";

type Labels = Readonly<Record<string, string>>;

/** A namespace's labels, or undefined for one that a `namespaceSelector` must not find. */
export type NamespaceLabels = (namespace: string) => Labels | undefined;

export function matchesLabels({ matchLabels = {}, matchExpressions = [] }: LabelSelector, labels: Labels) {
  const valueOfLabel = (key: string) => (Object.hasOwn(labels, key) ? labels[key] : undefined);
  return (
    Object.entries(matchLabels).every(([key, value]) => valueOfLabel(key) === value) &&
    matchExpressions.every(({ key, operator, values = [] }) => {
      const value = valueOfLabel(key);
      const found = value !== undefined && (!operator.endsWith("In") || values.includes(value));
      return found === (operator === "In" || operator === "Exists");
    })
  );
}

/** A selector as the API server's `labelSelector` parameter. */
export function selectorQuery({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  const expressions = matchExpressions.map(({ key, operator, values = [] }) => {
    if (operator.endsWith("In")) return `${key} ${operator.toLowerCase()} (${values.join(",")})`;
    return operator === "Exists" ? key : `!${key}`;
  });
  return [...Object.entries(matchLabels).map((pair) => pair.join("=")), ...expressions].join(",");
}

export function selects(action: HoldAction, ownNamespace: string, target: Target, labelsOf: NamespaceLabels) {
  const { target: spec, kind } = action;
  if (kind !== target.kind.name || target.skipped || whyProtected(target) || isExcluded(target)) return false;
  // Its owner would undo the hold, and is found in its place.
  if (spec.kind === ANY_KIND && target.controller) return false;
  if (spec.selector ? !matchesLabels(spec.selector, target.labels) : spec.name !== target.name) return false;
  if (target.namespace === undefined) return true;
  if (!spec.namespaceSelector) return target.namespace === (spec.namespace || ownNamespace);
  const labels = labelsOf(target.namespace);
  return labels !== undefined && matchesLabels(spec.namespaceSelector, labels);
}

/** The level actions of an Automation that name or select one target, in spec order. */
export function actionsOn(
  automation: ReadableAutomation,
  { ref, target, driver }: { ref: TargetRef; target?: Target; driver?: DriverName },
  labelsOf: NamespaceLabels,
): HoldAction[] {
  const { named, selecting } = holdActionsOf(automation);
  const selected = target
    ? selecting.filter((action) => selects(action, automation.namespace, target, labelsOf))
    : [];
  return [...(named.get(ref) ?? []), ...selected]
    .filter((action) => driver === undefined || action.driver === driver)
    .sort((a, b) => a.order - b.order);
}

/** The levels at which these Automations would hold a target. */
export const levelsAskedOf = (
  target: Target,
  automations: readonly ReadableAutomation[],
  labelsOf: NamespaceLabels,
): number[] =>
  automations
    .flatMap((automation) => actionsOn(automation, { ref: target.ref, target, driver: "level" }, labelsOf))
    .flatMap(({ onExit, level }) => (onExit ? [] : (level ?? [])));
