import type { TargetKindName } from "../targets/kinds.ts";
import { refOf, type TargetRef } from "../targets/ref.ts";
import type { Action } from "./action-schema.ts";
import { ACTION_TYPES, isLevelAction } from "./action-types.ts";
import type { ReadableAutomation } from "./automation.ts";
import type { AutomationSpec } from "./spec.ts";
import type { TargetSpec } from "./target-schema.ts";

/** One level action of a spec, with its defaults filled in. */
export interface Intent {
  action: Action;
  target: TargetSpec;
  /** Its place in the spec. Where two name one target, the first counts. */
  order: number;
  onExit: boolean;
  /** A resize is arbitrated apart from the target's own level. */
  aspect: Aspect;
  stage: number;
  level?: number;
}

export type Aspect = "level" | "resize";

export interface Intents {
  named: ReadonlyMap<TargetRef, readonly Intent[]>;
  selecting: readonly Intent[];
  selectedKinds: readonly TargetKindName[];
  /** The stages of `actions`, rising. */
  stages: readonly number[];
}

// A pass looks at one target, and must not pay for a spec that names a thousand.
const bySpec = new WeakMap<AutomationSpec, Intents>();

export function intentsOf({ spec, namespace }: ReadableAutomation): Intents {
  const known = bySpec.get(spec);
  if (known) return known;

  const all = [...spec.actions, ...(spec.onExit ?? [])].flatMap((action, order): Intent[] => {
    if (!isLevelAction(action) || !action.target) return [];
    const aspect = action.type === "kubernetes.resize" ? "resize" : "level";
    const onExit = order >= spec.actions.length;
    const stage = action.stage ?? 0;
    return [{ action, target: action.target, order, onExit, aspect, stage, level: levelAskedBy(action) }];
  });
  const named = new Map<TargetRef, Intent[]>();
  const selecting: Intent[] = [];
  for (const intent of all) {
    const ref = namedRef(intent.target, namespace);
    if (ref) named.set(ref, [...(named.get(ref) ?? []), intent]);
    else selecting.push(intent);
  }
  const selectedKinds = [...new Set(selecting.map(({ target }) => target.kind))];
  const stages = new Set(all.filter(({ onExit }) => !onExit).map(({ stage }) => stage));
  const intents = { named, selecting, selectedKinds, stages: [...stages].sort((a, b) => a - b) };
  bySpec.set(spec, intents);
  return intents;
}

export function hasLevelTargets(automation: ReadableAutomation): boolean {
  const { named, selecting } = intentsOf(automation);
  return named.size > 0 || selecting.length > 0;
}

/** The one target that a block names, unless it selects. */
export function namedRef(target: TargetSpec, ownNamespace: string): TargetRef | undefined {
  if (target.name === undefined || target.namespaceSelector) return undefined;
  return refOf({ kind: target.kind, namespace: target.namespace || ownNamespace, name: target.name });
}

function levelAskedBy(action: Action): number | undefined {
  const { levelField } = ACTION_TYPES[action.type];
  if (levelField === undefined) return undefined;
  if (levelField === "replicas") return action.replicas;
  return (action[levelField] ?? true) ? 0 : 1;
}
