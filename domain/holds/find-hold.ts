import type { Present } from "../clock.ts";
import { formatTime, parseTime } from "../time.ts";
import { type Hold, type HoldRecord, hasEnded, nextClaimedAt, precedes } from "./hold.ts";
import { CLAIMED_AT, claimedBy, type Target } from "./kinds/target.ts";

export interface FoundHold extends Hold {
  /**
   * - `record`: Redis knows the claim.
   * - `backup`: Redis knows that it has ended, but its annotations and its level are back.
   * - `target`: only the target shows it, so Redis has lost data.
   * - `annotations`: the same, but the level is not the held one. It counts only while a holder claims.
   */
  evidence: "record" | "backup" | "target" | "annotations";
  /** The baseline before its owner declared this one. */
  formerBaseline?: string;
}

/** The field manager of `kubectl rollout undo`. */
const UNDO = "kubectl";
const COPYING_MANAGERS = [UNDO, "kubectl-replace"];

/**
 * The hold that a target is really under. `kubectl replace` drops annotations, and a rollback or a backup
 * revives old ones, so they are weighed against the record and the level. `docs/reliability.md` has the table.
 * `asked` is the levels that the Automations in `claimed-by` ask for, as far as their specs are known.
 */
export function findHold(
  target: Target,
  record: HoldRecord | undefined,
  present: Present,
  asked: readonly number[] = [],
): FoundHold | undefined {
  const hold = weighAnnotations(target, record, present, asked);
  if (!hold) return undefined;
  const { parseBaseline, fieldValueOf } = target.kind;
  const baseline = parseBaseline(hold.baseline) ?? Infinity;
  const level = newlyDeclared(
    target,
    hold.evidence === "record" ? record?.claim : undefined,
    asked,
    baseline,
  );
  if (level === undefined || level === baseline) return hold;
  return { ...hold, baseline: String(fieldValueOf(level)), formerBaseline: hold.baseline };
}

function weighAnnotations(
  target: Target,
  record: HoldRecord | undefined,
  present: Present,
  asked: readonly number[],
): FoundHold | undefined {
  const open = record?.claim?.annotated ? record.claim : undefined;
  const remembered: FoundHold | undefined = open && {
    baseline: open.baseline,
    claimedAt: open.claimedAt,
    claimants: open.claimants,
    evidence: "record",
  };
  const { baselineAnnotation } = target.kind;
  const baseline = target.annotations[baselineAnnotation];
  if (baseline === undefined) return remembered;

  const date = parseTime(target.annotations[CLAIMED_AT]);
  const claimedAt =
    date === undefined ? (open?.claimedAt ?? nextClaimedAt(record, present)) : formatTime(date);
  const named = claimedBy(target);
  const shown = { baseline, claimedAt, claimants: named.length > 0 ? named : (open?.claimants ?? []) };
  const isCopied = (name: string) => COPYING_MANAGERS.includes(target.foreignAnnotations[name] ?? "");
  if (claimedAt === record?.claim?.claimedAt) {
    // A baseline that was corrected by hand counts. One from earlier in this claim does not.
    return {
      ...shown,
      baseline: isCopied(baselineAnnotation) && open ? open.baseline : baseline,
      evidence: "record",
    };
  }

  const isOver = hasEnded(claimedAt, record, present);
  if (open && (isOver || isCopied(CLAIMED_AT) || precedes(claimedAt, open.claimedAt, present)))
    return remembered;
  const isUndo = target.foreignAnnotations[CLAIMED_AT] === UNDO && !target.annotatedWithLevel;
  const isOwn = !target.foreignAnnotations[CLAIMED_AT];
  const wentBack = isOwn && isOver && (target.generation ?? Infinity) < (record?.restoredGeneration ?? 0);
  // Annotations that a release has yet to remove came back with nothing, whatever the level is by now.
  const lingers =
    isOwn && record?.lingering && claimedAt === record.finished && !asked.includes(target.level);
  if (wentBack || (!isUndo && !lingers && isAtHeldLevel(target, baseline, asked))) {
    return isOver
      ? { ...shown, claimedAt: nextClaimedAt(record, present), evidence: "backup" }
      : { ...shown, evidence: "target" };
  }
  const isLeftover = isOver || (isUndo && !asked.includes(target.level));
  return isLeftover ? undefined : { ...shown, evidence: "annotations" };
}

/** No annotation says which level was held. A guard or an edit can make it differ from the one in the spec. */
function isAtHeldLevel(
  { kind, level, annotatedWithLevel }: Target,
  annotation: string,
  asked: readonly number[],
): boolean {
  const baseline = kind.parseBaseline(annotation) ?? Infinity;
  if (level === baseline) return false;
  if (asked.length === 0) return annotatedWithLevel || level < baseline;
  return asked.includes(level) || (annotatedWithLevel && level < baseline);
}

/**
 * The level that the owner has declared since Reactor last wrote one. That write takes the field from all
 * its managers, so an apply that owns it now is newer. At the held level itself only the record can tell.
 */
function newlyDeclared(
  { level, declared }: Target,
  claim: HoldRecord["claim"],
  asked: readonly number[],
  baseline: number,
): number | undefined {
  const held = claim?.level ?? claim?.heldAt;
  const mayBeHeld =
    held === undefined ? asked.includes(level) || (declared.mayEcho && level < baseline) : held === level;
  if (declared.ownsLevel && !mayBeHeld) return level;
  if (!claim?.declared || declared.mayEcho) return undefined;
  if (declared.ownsLevel && !claim.declared.ownsLevel) return level;
  return declared.lastApplied === claim.declared.lastApplied ? undefined : declared.lastApplied;
}
