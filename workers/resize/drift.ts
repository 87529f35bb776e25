import { findCell } from "../../domain/guards/cells.ts";
import { differs } from "../../domain/resize/pod.ts";
import { baselineOf, sameCells } from "../../domain/resize/records.ts";
import type { LivePod } from "../../infra/kubernetes/pods.ts";
import type { Survey } from "./survey.ts";

/**
 * The pods that someone else has resized since all had the held size. That is undone at once,
 * and then once in each resync, so that a fight with another controller cannot spin.
 */
export function driftOf(
  { held, previous }: Survey,
  pods: readonly LivePod[],
  resyncMs: number,
  now: () => number,
) {
  const steady = sameCells(held, previous?.record?.held) ? previous?.steady : undefined;
  const hasDrifted = ({ pod }: LivePod) =>
    held?.cells.some((cell) => differs(pod, cell) && findCell(baselineOf(pod), cell));
  const drifted = steady ? pods.filter(hasDrifted) : [];
  const dueAt = (steady?.repairedAt ?? 0) + resyncMs;
  const mustWait = drifted.length > 0 && now() < dueAt;
  return {
    postponed: mustWait ? drifted : [],
    dueAt: mustWait ? dueAt : undefined,
    /** What to remember once the pods have been visited. */
    steady: () => (drifted.some(({ resized }) => resized) ? { repairedAt: now() } : steady),
  };
}
