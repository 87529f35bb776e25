import { type AutomationId, isInForce, type ReadableAutomation } from "../automation/automation.ts";
import { type Test, testsOf } from "../automation/conditions.ts";
import { intentsOf } from "../automation/intents.ts";
import type { TargetKindName } from "../targets/kinds.ts";
import type { TargetRef } from "../targets/ref.ts";
import { parseDuration } from "../time.ts";

/**
 * What a verdict needs from one generation of a spec. It is stored beside the verdict, so that a report is
 * judged the same by every worker, however far behind its watch is and even while the API server is away.
 */
export interface Subject {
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
  selectedKinds: readonly TargetKindName[];
}

export function subjectOf(automation: ReadableAutomation): Subject {
  const { id, uid, generation, resourceVersion, spec } = automation;
  const { named, stages, selectedKinds } = intentsOf(automation);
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
    resized: [...named].flatMap(([ref, intents]) =>
      intents.some(({ aspect }) => aspect === "resize") ? ref : [],
    ),
    selectedKinds,
  };
}

export const keyTopic = (provider: string, key: string): string => `key:${provider}:${key}`;
export const targetTopic = (ref: TargetRef): string => `target:${ref}`;
export const kindTopic = (kind: TargetKindName): string => `kind:${kind}`;

/** The index entries under which a subject is found. */
export function topicsOf({ when, until, targets, selectedKinds }: Subject): Set<string> {
  const keys = [...when, ...until].map(({ provider, key }) => keyTopic(provider, key));
  return new Set([...keys, ...targets.map(targetTopic), ...selectedKinds.map(kindTopic)]);
}
