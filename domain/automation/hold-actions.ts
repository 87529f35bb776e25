import { refOf, type TargetRef } from "../holds/kinds/ref.ts";
import { resolveKinds } from "../holds/kinds/registry.ts";
import { kindsOfAction } from "./action-kinds.ts";
import type { Action } from "./action-schema.ts";
import { ACTION_TYPES, type DriverName } from "./action-types.ts";
import type { ReadableAutomation } from "./automation.ts";
import type { AutomationSpec } from "./spec.ts";
import { allActionsOf } from "./spec.ts";
import type { TargetSpec } from "./target-schema.ts";

/** An action of a spec that holds a target, with its defaults filled in. */
export interface HoldAction {
  action: Action;
  target: TargetSpec;
  /** The kind's name in refs. `kind: "*"` gives an action for each kind that it stands for. */
  kind: string;
  /** Its place in the spec. Where two name one target, the first counts. */
  order: number;
  onExit: boolean;
  driver: DriverName;
  stage: number;
  level?: number;
}

export interface HoldActions {
  /** In the order of the spec, whether they name their target or select it. */
  all: readonly HoldAction[];
  named: ReadonlyMap<TargetRef, readonly HoldAction[]>;
  selecting: readonly HoldAction[];
  selectedKinds: readonly string[];
  /** Every kind that it names or selects. */
  kinds: readonly string[];
  /** Why each action that this install cannot take is left out. */
  faults: readonly string[];
}

// A pass looks at one target, and must not pay for a spec that names a thousand.
const bySpec = new WeakMap<AutomationSpec, HoldActions>();

/** An Automation's hold actions, sorted by how they find their targets. */
export function holdActionsOf({ spec, namespace }: ReadableAutomation): HoldActions {
  const known = bySpec.get(spec);
  if (known) return known;

  const faults = new Set<string>();
  const all = allActionsOf(spec).flatMap((action, order): HoldAction[] => {
    const { driver } = ACTION_TYPES[action.type];
    if (!driver || !action.target) return [];
    const onExit = order >= spec.actions.length;
    const stage = action.stage ?? 0;
    const common = {
      action,
      target: action.target,
      order,
      onExit,
      driver,
      stage,
      level: levelAskedBy(action),
    };
    const kinds = kindsOfAction(action.type, action.target);
    if (kinds.ok) return kinds.value.map(({ name }) => ({ ...common, kind: name }));
    faults.add(`${action.type}: ${kinds.message}`);
    return [];
  });
  const named = new Map<TargetRef, HoldAction[]>();
  const selecting: HoldAction[] = [];
  for (const action of all) {
    const ref = namedRef({ ...action.target, kind: action.kind }, namespace);
    if (ref) named.set(ref, [...(named.get(ref) ?? []), action]);
    else selecting.push(action);
  }
  const selectedKinds = [...new Set(selecting.map(({ kind }) => kind))];
  const kinds = [...new Set(all.map(({ kind }) => kind))];
  const actions = { all, named, selecting, selectedKinds, kinds, faults: [...faults] };
  bySpec.set(spec, actions);
  return actions;
}

/** The stage at which these actions on one target take it: that of the first in `actions`. */
export const entryStageOf = (actions: readonly HoldAction[]): number | undefined =>
  actions.filter(({ onExit }) => !onExit).sort((a, b) => a.order - b.order)[0]?.stage;

export const usesDriver = ({ spec }: ReadableAutomation, driver: DriverName): boolean =>
  allActionsOf(spec).some(({ type }) => ACTION_TYPES[type].driver === driver);

export function holdsTargets(automation: ReadableAutomation): boolean {
  const { kinds, faults } = holdActionsOf(automation);
  return kinds.length > 0 || faults.length > 0;
}

/** The one target that a block names, unless it selects. */
export function namedRef(target: TargetSpec, ownNamespace: string): TargetRef | undefined {
  if (target.name === undefined || target.namespaceSelector) return undefined;
  return refOf({ kind: target.kind, namespace: target.namespace || ownNamespace, name: target.name });
}

function levelAskedBy(action: Action): number | undefined {
  const { levelField, level } = ACTION_TYPES[action.type];
  if (levelField === undefined) return level;
  if (levelField === "replicas") return action.replicas;
  return (action[levelField] ?? true) ? 0 : 1;
}

export const isTrusted = (namespace: string, trustedNamespaces: readonly string[]): boolean =>
  trustedNamespaces.includes("*") || trustedNamespaces.includes(namespace);

/** Whether an action reaches beyond its Automation's namespace, which only a trusted one may. */
function needsTrust({ type, target }: Action, ownNamespace: string): boolean {
  if (!target) return ACTION_TYPES[type].needsTrust === true;
  const elsewhere = (target.namespace || ownNamespace) !== ownNamespace;
  if (elsewhere || target.namespaceSelector) return true;
  const kinds = resolveKinds(target);
  return kinds.ok && kinds.value.some(({ namespaced }) => !namespaced);
}

/** Whether an Automation in this namespace is allowed this action. */
export const mayAct = (action: Action, namespace: string, trustedNamespaces: readonly string[]): boolean =>
  isTrusted(namespace, trustedNamespaces) || !needsTrust(action, namespace);
