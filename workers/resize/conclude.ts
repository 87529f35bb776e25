import { inputsOf } from "../../domain/arbitration/outcome.ts";
import type { Participant } from "../../domain/arbitration/participant.ts";
import { earliest } from "../../domain/guards/findings.ts";
import { blankEntry, type ResizeOutcome } from "../../domain/resize/outcome.ts";
import type { OwnerRef } from "../../domain/resize/owners.ts";
import { heldOf, holdersOf } from "../../domain/resize/records.ts";
import type { Target } from "../../domain/targets/target.ts";
import type { Announcement } from "./announce.ts";
import type { Applied } from "./apply.ts";
import type { ResizeContext } from "./context.ts";
import { entriesOf, type Survey } from "./survey.ts";

type Found = Omit<ResizeOutcome, "at">;

export function outcomeOf(context: ResizeContext, survey: Survey, applied: Applied): Found {
  const { ref, object, participants, claims, held } = survey;
  const { pods, findings, refusals, releasePending, evictedAt, wakeAt, error } = applied;
  const entries = entriesOf(context, survey, pods, findings);
  const allClaim = participants.every(({ claiming }) => claiming.length > 0);
  const isAtSize = [...entries.values()].every(({ resize }) => resize?.podsAtSize === resize?.pods);

  function partyOf({ id, stamp, claiming }: Participant) {
    const entry = entries.get(id) ?? blankEntry(ref);
    // A pending release is shown by those that let go. After an edit to a milder claim, that is nobody in particular.
    if (!releasePending || (claiming.length > 0 && !allClaim)) return { id, stamp, entry };
    const failedChecks = [...(entry.failedChecks ?? []), ...refusals];
    return { id, stamp, releasePending, entry: failedChecks.length > 0 ? { ...entry, failedChecks } : entry };
  }

  return {
    inputs: inputsOf(participants),
    parties: participants.map(partyOf),
    heldBy: held && !context.settings.dryRun ? claims.map(({ claimant }) => claimant) : [],
    record: object && held && { uid: object.metadata.uid, held },
    releasePending: releasePending || (!held && error !== undefined),
    steady: applied.steady ?? (held && isAtSize ? {} : undefined),
    evictedAt,
    wakeAt,
  };
}

/** For a pass that never reached the pods: what was known of them stays as it was. */
export function outcomeOfFailure(
  ref: OwnerRef,
  target: Target | undefined,
  participants: readonly Participant[],
  previous?: ResizeOutcome,
): Found {
  const heldBy = holdersOf(heldOf(target?.annotations ?? {}));
  const claimants = participants.filter(({ claiming }) => claiming.length > 0).map(({ id }) => id);
  const mayBeResized =
    participants.length === 0 || previous?.releasePending || previous?.record !== undefined;
  return {
    inputs: inputsOf(participants),
    parties: participants.map(({ id, stamp }) => ({ id, stamp, entry: blankEntry(ref) })),
    heldBy,
    record: previous?.record,
    releasePending: heldBy.some((id) => !claimants.includes(id)) || (claimants.length === 0 && mayBeResized),
    evictedAt: previous?.evictedAt,
  };
}

/** Before the workload names them: a holder that Redis has no record of reads as lost data. */
export async function recordHolders(
  { resizeOutcomes, settings }: ResizeContext,
  { ref, held, previous }: Survey,
): Promise<void> {
  const recorded = previous?.heldBy ?? [];
  const joining = holdersOf(held).filter((id) => !recorded.includes(id));
  if (joining.length === 0 || settings.dryRun) return;
  const unfinished = { at: 0, parties: [], ...previous, inputs: "", heldBy: [...recorded, ...joining] };
  await resizeOutcomes.store(ref, unfinished, []);
}

/** Stores a pass's outcome, sets its timer, and has the statuses rebuilt. */
export async function conclude(
  { resizeOutcomes, outcomes, work, clock }: ResizeContext,
  ref: OwnerRef,
  { outcome, previous }: { outcome?: ResizeOutcome; previous?: ResizeOutcome },
  { notices, timeline }: Omit<Announcement, "summary">,
): Promise<void> {
  // A timer that is still to come asks again when it fires. A second one would start a second chain of them.
  const pending = (previous?.wakeAt ?? 0) > clock.now() ? previous?.wakeAt : undefined;
  const wakeAt = earliest([outcome?.wakeAt, outcome?.failure?.retryAt, pending]);
  await outcomes.notify(notices);
  await resizeOutcomes.store(ref, outcome && { ...outcome, wakeAt }, timeline);
  if (wakeAt !== undefined && wakeAt !== pending) await work.resizes.signalAt(ref, wakeAt, "look again");
  const parties = [...(outcome?.parties ?? []), ...(previous?.parties ?? [])];
  await work.statuses.signal(parties.map(({ id }) => id));
}
