import { amountOf } from "../guards/quantity.ts";
import { isAvailable, type Resolved } from "../guards/strategy.ts";
import * as checks from "./checks.ts";
import type { Rule, WorkloadFacts } from "./facts.ts";
import { limitRangeViolated, nodeCapacityInsufficient } from "./filters.ts";
import { safetyOf } from "./fold.ts";
import { changesQos } from "./method.ts";
import { type Change, changesBetween, type Pod, resized, sizeOf } from "./pod.ts";
import { baselineFor, heldResourcesOf } from "./records.ts";
import { type Evaluation, runSteps, STEPS, type Steps } from "./steps.ts";

/** A held workload, as admission sees it. */
export interface HeldWorkload extends WorkloadFacts {
  ref: string;
  /** The strategy of each Automation that is in force and still names this resize. */
  claimants: ReadonlyMap<string, Resolved>;
}

export interface Admission extends Evaluation {
  changes: Change[];
  baseline: Change[];
}

const NEED_A_STORED_POD: Rule[] = [
  checks.podTerminating,
  nodeCapacityInsufficient,
  checks.commonResizeMethod,
];

const containerLimitRange: Rule = ({ limits }, actions) => limitRangeViolated(limits, actions);

const ADMISSION_STEPS: Steps = [
  [containerLimitRange],
  ...STEPS.slice(0, 4).map((step) =>
    step
      .filter((rule) => !NEED_A_STORED_POD.includes(rule))
      .map((rule) => (rule === checks.overQuota ? checks.newPodOverQuota : rule)),
  ),
];

/** The API server refuses a pod that a patch makes invalid, so when in doubt there are no changes. */
export function planAdmission(pod: Pod, held: HeldWorkload): Admission {
  const cells = held.configuration.ready ? (heldResourcesOf(held.workload.annotations)?.cells ?? []) : [];
  const winners = cells.map((cell) => ({
    ...cell,
    suppliers: cell.claimedBy.flatMap((claimant) => held.claimants.get(claimant) ?? []).filter(isAvailable),
  }));
  // With these off, the API server would refuse the pod itself and not only its resize.
  const safety = { ...safetyOf(winners), enablePodLimitRangeFilter: true, enableResourceQuotaFilter: true };
  const facts = { ...held, pod, siblings: [], winners, safety, heldSince: held.now };
  const evaluation = runSteps(ADMISSION_STEPS, facts);

  const planned = changesBetween(pod, resized(pod, evaluation.actions));
  const grows = (change: Change) => amountOf(change.value) > amountOf(sizeOf(pod, change));
  const isUnsafe =
    // Only an eviction can give a pod its QoS class back.
    (!safety.eviction && changesQos(pod, planned)) ||
    // A container must stay within the pod's own budget.
    (pod.hasPodResources && planned.some(grows));
  const changes = isUnsafe ? [] : planned;
  return { ...evaluation, changes, baseline: baselineFor(pod, changes) };
}
