import type { Verdict } from "./verdict.ts";
import type { VerdictSpec } from "./verdict-spec.ts";

type Stage = Verdict["stage"];

/** What `holding` is once the last stage has been released, while edge actions wait for it to be Ready. */
export const NO_STAGE = -1;

/** Starts a sequence, or turns one round, when an Automation begins or ceases to claim. */
export function stageAfter(spec: VerdictSpec, previous: Verdict, matching: boolean, now: number): Stage {
  const { stages, inForce } = spec;
  if (!inForce || stages.length < 2) return undefined;
  const wasClaiming = previous.inForce && previous.matching === true;
  if (matching === wasClaiming) return previous.stage;
  if (matching)
    return { holding: Math.max(previous.stage?.holding ?? NO_STAGE, Math.min(...stages)), since: now };
  return stepDown(stages, previous.stage?.holding ?? Math.max(...stages), now);
}

/** The sequence once its present wait is over. The last stage is waited for only if edge actions follow it. */
export function nextStage(
  { stages }: VerdictSpec,
  { stage, matching }: Verdict,
  now: number,
  awaitsLast: boolean,
): Stage {
  if (!stage) return undefined;
  const [holding, ...later] = matching
    ? stages.filter((each) => each > stage.holding)
    : [NO_STAGE, ...stages].filter((each) => each < stage.holding).reverse();
  return holding !== undefined && (later.length > 0 || awaitsLast) ? { holding, since: now } : undefined;
}

function stepDown(stages: readonly number[], from: number, now: number): Stage {
  const holding = stages.findLast((each) => each < from);
  return holding === undefined ? undefined : { holding, since: now };
}
