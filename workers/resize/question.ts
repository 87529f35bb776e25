import type { ResizeOutcome } from "../../domain/resize/outcome.ts";
import { isWorkload, type OwnerRef } from "../../domain/resize/owners.ts";
import { heldOf, holdersOf } from "../../domain/resize/records.ts";
import type { Target } from "../../domain/targets/target.ts";
import { parseTime } from "../../domain/time.ts";
import { Backlog } from "../backlog.ts";
import type { Parties, Question } from "../participants.ts";
import type { ResizeContext } from "./context.ts";

const NOBODY: Parties = { participants: [], unreadable: [] };

export function questionOf(ref: OwnerRef, target: Target | undefined, previous?: ResizeOutcome): Question {
  const held = heldOf(target?.annotations ?? {});
  const recorded = previous?.heldBy ?? [];
  const ids = holdersOf(held).filter((id) => !recorded.includes(id));
  const unrecorded = ids.length > 0 ? { ids, claimedAt: parseTime(held?.updatedAt) ?? 0 } : undefined;
  return { ref, target, aspect: "resize", holders: [...recorded, ...ids], unrecorded };
}

/** Who has a say, once the reports that came before a release have been heard. */
export async function partiesOf(
  { participants, outcomes }: ResizeContext,
  question: Question,
): Promise<Parties> {
  const { ref, holders } = question;
  if (!isWorkload(ref)) return NOBODY;
  for (const backlog = new Backlog(); ; ) {
    const { verdicts, reports } = await outcomes.fileOf(ref, participants.candidates(ref, holders));
    const parties = await participants.of(question, verdicts);
    const letsGo = parties.participants.some(({ holder, claiming }) => holder && claiming.length === 0);
    if (!letsGo || !(await backlog.waitedFor({ reports }))) return parties;
  }
}
