import { type AutomationId, isInForce, type ReadableAutomation } from "../automation/automation.ts";
import { type Test, testsOf } from "../automation/conditions.ts";
import { holdActionsOf } from "../automation/hold-actions.ts";
import type { TargetRef } from "../holds/kinds/ref.ts";
import { parseDuration } from "../time.ts";

/**
 * What a verdict needs from one generation of a spec. It is stored beside the verdict, so that a report is
 * judged the same by every worker, however far behind its watch is and even while the API server is away.
 */
export interface VerdictSpec {
  id: AutomationId;
  uid: string;
  generation: number;
  resourceVersion: string;
  inForce: boolean;
  when: Test[];
  until: Test[];
  forMs: number;
  clearForMs: number;
  stages: readonly number[];
  /** The targets that it names, and those of them that it resizes. */
  targets: TargetRef[];
  resized: TargetRef[];
  selectedKinds: readonly string[];
}

export function verdictSpecOf(automation: ReadableAutomation): VerdictSpec {
  const { id, uid, generation, resourceVersion, spec } = automation;
  const { named, stages, selectedKinds } = holdActionsOf(automation);
  return {
    id,
    uid,
    generation,
    resourceVersion,
    inForce: isInForce(automation),
    ...testsOf(spec),
    forMs: parseDuration(spec.when.for ?? "0") ?? 0,
    clearForMs: parseDuration(spec.when.clearFor ?? "0") ?? 0,
    stages,
    targets: [...named.keys()],
    resized: [...named].flatMap(([ref, actions]) =>
      actions.some(({ driver }) => driver === "resize") ? ref : [],
    ),
    selectedKinds,
  };
}

export const keyTopic = (provider: string, key: string): string => `key:${provider}:${key}`;
export const targetTopic = (ref: TargetRef): string => `target:${ref}`;
export const kindTopic = (kind: string): string => `kind:${kind}`;

/** The index entries under which a spec is found. */
export function topicsOf({ when, until, targets, selectedKinds }: VerdictSpec): Set<string> {
  const keys = [...when, ...until].map(({ provider, key }) => keyTopic(provider, key));
  return new Set([...keys, ...targets.map(targetTopic), ...selectedKinds.map(kindTopic)]);
}
