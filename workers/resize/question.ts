import type { ResizeOutcome } from "../../domain/resize/outcome.ts";
import { isWorkload, type OwnerRef } from "../../domain/resize/owners.ts";
import { HELD_RESOURCES, heldOf, holdersOf } from "../../domain/resize/records.ts";
import type { Target } from "../../domain/targets/target.ts";
import { parseTime } from "../../domain/time.ts";
import type { EarlierReports } from "../backlog.ts";
import type { Parties, Question } from "../participants.ts";
import type { ResizeContext } from "./context.ts";

const NOBODY: Parties = { participants: [], unreadable: [] };

export function questionOf(ref: OwnerRef, target: Target | undefined, previous?: ResizeOutcome): Question {
  const held = heldOf(target?.annotations ?? {});
  const recorded = previous?.heldBy ?? [];
  const ids = holdersOf(held).filter((id) => !recorded.includes(id));
  // A record that a rollback or a backup has put back is no sign that Redis lost a report.
  const isRevived = target?.foreignAnnotations[HELD_RESOURCES] !== undefined;
  const unrecorded =
    ids.length > 0 && !isRevived ? { ids, claimedAt: parseTime(held?.updatedAt) ?? 0 } : undefined;
  return { ref, target, aspect: "resize", holders: [...recorded, ...ids], unrecorded };
}

/** A holder may be unknown only because another worker recorded it after this pass began. */
export async function currentQuestion(
  { resizeOutcomes }: ResizeContext,
  ref: OwnerRef,
  target: Target | undefined,
  previous?: ResizeOutcome,
): Promise<Question> {
  const question = questionOf(ref, target, previous);
  return question.unrecorded ? questionOf(ref, target, (await resizeOutcomes.fileOf(ref)).outcome) : question;
}

/** Who has a say, once the reports that came before a release have been heard. */
export async function partiesOf(
  { participants, outcomes }: ResizeContext,
  question: Question,
  earlierReports: EarlierReports,
): Promise<Parties> {
  const { ref, holders } = question;
  if (!isWorkload(ref)) return NOBODY;
  for (;;) {
    const { verdicts } = await outcomes.fileOf(ref, participants.candidates(ref, holders));
    const parties = await participants.of(question, verdicts);
    const letsGo = holders.some(
      (id) => !parties.participants.some((each) => each.id === id && each.claiming.length > 0),
    );
    if (!letsGo || !(await earlierReports.waitFor(parties.participants))) return parties;
  }
}
