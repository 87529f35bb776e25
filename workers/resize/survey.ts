import { type Participant, timeoutMsOf } from "../../domain/arbitration/participant.ts";
import type { Intent } from "../../domain/automation/intents.ts";
import type { TargetStatus } from "../../domain/automation/status.ts";
import type { Findings } from "../../domain/guards/findings.ts";
import { countPods, entryOf, previewOf } from "../../domain/resize/entries.ts";
import { type Fold, foldClaims, type ResizeClaim } from "../../domain/resize/fold.ts";
import {
  hasFinished,
  type PodObject,
  readWorkload,
  type WorkloadObject,
} from "../../domain/resize/objects.ts";
import type { ResizeOutcome } from "../../domain/resize/outcome.ts";
import { type OwnerRef, parentOf, splitOwner } from "../../domain/resize/owners.ts";
import { type Held, heldOf, nextHeld, RESIZED_LABEL } from "../../domain/resize/records.ts";
import type { Surroundings } from "../../domain/resize/situation.ts";
import { selectorQuery } from "../../domain/targets/selectors.ts";
import { awaitsStage } from "../../domain/verdicts/verdict.ts";
import { PODS, pathOf } from "../../infra/kubernetes/paths.ts";
import { LivePod } from "../../infra/kubernetes/pods.ts";
import type { Parties } from "../participants.ts";
import type { ResizeContext } from "./context.ts";

/** A workload's resize as it stands, and what the claims on it come to. */
export interface Survey {
  ref: OwnerRef;
  /** Absent when the pods have outlived their workload. */
  object?: WorkloadObject;
  participants: readonly Participant[];
  surroundings: Surroundings;
  claims: ResizeClaim[];
  fold: Fold;
  /** The record that these claims call for. Absent when nothing is to be held. */
  held?: Held;
  previous?: ResizeOutcome;
  timeoutMs: number;
}

const claimOf = (
  { inputs }: ResizeContext,
  { id, automation }: Participant,
  { action }: Intent,
): ResizeClaim => ({
  ...action.resize,
  claimant: id,
  strategy: inputs.strategyOf(automation),
});

function currentClaim(context: ResizeContext, party: Participant, recorded: Held | undefined) {
  const [intent] = party.intents;
  if (intent && awaitsStage(party.verdict, intent.stage)) {
    return recorded && { ...claimOf(context, party, intent), awaitsStage: true };
  }
  return party.claiming[0] && claimOf(context, party, party.claiming[0]);
}

export function surveyOf(
  context: ResizeContext,
  ref: OwnerRef,
  object: WorkloadObject | undefined,
  parties: Parties,
  previous?: ResizeOutcome,
): Survey {
  const { participants, unreadable } = parties;
  const workload = readWorkload(object);
  const remembered = previous?.record?.uid === object?.metadata.uid ? previous?.record?.held : undefined;
  const recorded = heldOf(workload.annotations) ?? remembered;
  const surroundings = context.inputs.surroundingsOf(ref, workload, context.clock.date());
  const claims = [
    ...participants.flatMap((party) => currentClaim(context, party, recorded) ?? []),
    ...unreadable.map((claimant) => ({ claimant })),
  ];
  const fold = foldClaims(object ? claims : [], surroundings, recorded);
  const holds = fold.offers.some(({ fault, bids }) => fault === undefined || bids.length > 0);
  const held = holds ? nextHeld(recorded, fold.winners, surroundings.now) : undefined;
  return {
    ref,
    object,
    participants,
    surroundings,
    claims,
    fold,
    held,
    previous,
    timeoutMs: timeoutMsOf(participants),
  };
}

/** Read live, by name: from a cache that lags, two evictions could each count on the other pod being there. */
export async function podsOf({ kube, inputs }: ResizeContext, { ref, object, timeoutMs }: Survey) {
  const selector = object?.spec?.selector;
  const query = { labelSelector: selector ? selectorQuery(selector) : RESIZED_LABEL };
  const pods: LivePod[] = [];
  for (const pod of await kube.list<PodObject>(pathOf(PODS, splitOwner(ref).namespace), {
    query,
    timeoutMs,
  })) {
    if ((await inputs.ownerOf(parentOf(pod), timeoutMs)) === ref)
      pods.push(new LivePod(kube, pod, timeoutMs));
  }
  return pods.sort((a, b) => (a.pod.name < b.pod.name ? -1 : 1));
}

export const unfinished = (pods: readonly LivePod[]) =>
  pods.filter(({ object }) => !hasFinished(object)).map(({ pod }) => pod);

/** What each participant shows in `status.targets`. */
export function entriesOf(
  context: ResizeContext,
  survey: Survey,
  pods: readonly LivePod[],
  findings: Findings,
) {
  const { ref, object, fold, claims, surroundings } = survey;
  const counts = countPods(unfinished(pods), fold);
  const entryFor = (party: Participant): TargetStatus => {
    const { spec } = party.automation;
    const intent = object && (spec.dryRun || spec.suspend) ? party.intents[0] : undefined;
    const withClaim = intent && foldClaims([...claims, claimOf(context, party, intent)], surroundings);
    const { cells, ...rest } = withClaim
      ? previewOf(party.id, fold, withClaim, spec.reversal !== "None")
      : entryOf(party.id, fold, findings);
    return { ref, resize: { ...counts, cells }, ...rest };
  };
  return new Map(survey.participants.map((party) => [party.id, entryFor(party)]));
}
