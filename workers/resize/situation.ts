import { raisesRequest } from "../../domain/resize/filters.ts";
import type { Pod } from "../../domain/resize/pod.ts";
import type { Situation } from "../../domain/resize/situation.ts";
import { parseTime } from "../../domain/time.ts";
import { type LivePod, readNodeRoom } from "../../infra/kubernetes/pods.ts";
import type { ResizeContext } from "./context.ts";
import { type Survey, unfinished } from "./survey.ts";

/** Enough for a release, which looks at neither the other pods nor the node. */
export function situationAround({ surroundings, fold, held }: Survey, pod: Pod, now: number): Situation {
  const heldSince = parseTime(held?.updatedAt) ?? now;
  return { ...surroundings, winners: fold.winners, safety: fold.safety, pod, siblings: [], now, heldSince };
}

/** The node is read afresh for each pod that would grow, so that it counts the pods that just have. */
export async function situationOf(
  { kube, settings, clock }: ResizeContext,
  survey: Survey,
  live: LivePod,
  pods: readonly LivePod[],
): Promise<Situation> {
  const { winners, safety } = survey.fold;
  const nodeName = live.object.spec?.nodeName;
  const needsRoom =
    safety.requireNodeAllocatable && winners.some((winner) => raisesRequest(live.pod, winner));
  return {
    ...situationAround(survey, live.pod, clock.date()),
    siblings: unfinished(pods.filter((other) => other !== live)),
    node:
      needsRoom && nodeName
        ? await readNodeRoom(kube, nodeName, settings.watchNamespace, survey.timeoutMs)
        : undefined,
  };
}
