import type { Block } from "../../domain/guards/findings.ts";
import { baselineFor } from "../../domain/resize/records.ts";
import { EVICTION_REFUSED, quotaRefusal } from "../../domain/resize/refusals.ts";
import type { Situation } from "../../domain/resize/situation.ts";
import { type Evaluation, evaluatePod } from "../../domain/resize/steps.ts";
import { hasStatus } from "../../infra/kubernetes/errors.ts";
import type { LivePod } from "../../infra/kubernetes/pods.ts";

/** Evaluates a pod and takes step 8: resize in place, or else evict. */
export async function claimPod(live: LivePod, situation: Situation): Promise<Evaluation> {
  const evaluation = evaluatePod(situation);
  const blockedBy = (block: Block) => ({ ...evaluation, blocks: [block] });
  if (evaluation.method === undefined) return evaluation;
  if (evaluation.method === "eviction") {
    const retryAt = situation.now + situation.safety.retryMs;
    return (await live.evict()) ? evaluation : blockedBy({ check: EVICTION_REFUSED, retryAt });
  }

  await live.record(baselineFor(live.pod, evaluation.actions));
  try {
    await live.resize(evaluation.actions);
    return evaluation;
  } catch (error) {
    if (hasStatus(error, 422)) return claimPod(live, { ...situation, inPlaceRefused: true });
    const check = hasStatus(error, 403) && quotaRefusal(error.message);
    if (!check) throw error;
    return blockedBy({ check });
  }
}
