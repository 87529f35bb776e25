import { findCell } from "../guards/cells.ts";
import type { Block } from "../guards/findings.ts";
import * as checks from "./checks.ts";
import type { Action, Drop, PodFacts, Rule } from "./facts.ts";
import * as filters from "./filters.ts";
import { podLimitRangeViolated } from "./filters.ts";
import { type Method, methodFor } from "./method.ts";
import { differs, running, sizeOf } from "./pod.ts";

export type Steps = readonly (readonly Rule[])[];

/** Steps 2 to 7. Step 1 is `actionsFor`; step 8 is the resize or the eviction itself. */
export const STEPS: Steps = [
  // 2. Enablement
  [filters.strategyDisabled],
  // 3. Early pre-checks
  [checks.podTerminating, checks.inProtectedNamespace, checks.paused, checks.overQuota],
  // 4. Pod filters
  [
    filters.changeBelowThreshold,
    filters.containerSkipActive,
    filters.hpaResourceManaged,
    filters.vpaResourceManaged,
    filters.nodeCapacityInsufficient,
    podLimitRangeViolated,
  ],
  // 5. Plan consistency
  [checks.requestsExceedLimits, checks.gpuPlanConsistency, checks.commonResizeMethod],
  // 6. Windows
  [checks.outsideWindows],
  // 7. Health
  [checks.minReadyDuration, checks.ownerPodsReady, checks.maxUnavailable],
];

export interface Evaluation {
  /** What is left to do. Empty if anything blocks. */
  actions: Action[];
  blocks: Block[];
  filters: Drop[];
}

const actionsFor = ({ pod, winners }: PodFacts): Action[] =>
  winners
    .filter((winner) => winner.suppliers.length > 0 && differs(pod, winner))
    .map((winner) => ({ ...winner, current: sizeOf(pod, winner) }));

/** Within a step every rule runs. A step that fails, or leaves nothing to do, ends the evaluation. */
export function runSteps(steps: Steps, facts: PodFacts): Evaluation {
  const evaluation: Evaluation = { actions: actionsFor(facts), blocks: [], filters: [] };
  for (const step of steps) {
    if (evaluation.actions.length === 0) break;
    for (const rule of step) {
      for (const finding of rule(facts, evaluation.actions)) {
        if ("check" in finding) {
          evaluation.blocks.push(finding);
        } else {
          evaluation.filters.push(finding);
          evaluation.actions = evaluation.actions.filter((action) => !findCell(finding.targets, action));
        }
      }
    }
    if (evaluation.blocks.length > 0) evaluation.actions = [];
  }
  return evaluation;
}

/** Evaluates a pod that exists. It has a method only if there is something to do. */
export function evaluatePod(stored: PodFacts): Evaluation & { method?: Method } {
  const facts = { ...stored, pod: running(stored.pod) };
  const evaluation = runSteps(STEPS, facts);
  const method = evaluation.actions.length > 0 ? methodFor(facts, evaluation.actions) : undefined;
  return method?.ok ? { ...evaluation, method: method.value } : evaluation;
}
