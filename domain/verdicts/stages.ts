import type { Subject } from "./subject.ts";
import type { Verdict } from "./verdict.ts";

type Stage = Verdict["stage"];

/** Starts a sequence, or turns one round, when an Automation begins or ceases to claim. */
export function stageAfter(subject: Subject, previous: Verdict, matching: boolean, now: number): Stage {
  const { stages, inForce } = subject;
  if (!inForce || stages.length < 2) return undefined;
  const wasClaiming = previous.inForce && previous.matching === true;
  if (matching === wasClaiming) return previous.stage;
  if (matching) return { holding: previous.stage?.holding ?? Math.min(...stages), since: now };
  return stepDown(stages, previous.stage?.holding ?? Math.max(...stages), now);
}

/** The sequence once its present wait is over. Nothing follows the last stage, so there it ends. */
export function nextStage({ stages }: Subject, { stage, matching }: Verdict, now: number): Stage {
  if (!stage) return undefined;
  if (!matching) return stepDown(stages, stage.holding, now);
  const [holding, ...later] = stages.filter((each) => each > stage.holding);
  return holding === undefined || later.length === 0 ? undefined : { holding, since: now };
}

function stepDown(stages: readonly number[], from: number, now: number): Stage {
  const holding = stages.findLast((each) => each < from);
  return holding === undefined ? undefined : { holding, since: now };
}
