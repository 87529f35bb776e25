import type { Present } from "../clock.ts";
import { FIELD_MANAGER } from "../resources/names.ts";
import { isEqual } from "../status/merge-patch.ts";
import { formatTime, parseTime } from "../time.ts";
import { CLAIMED_AT } from "./annotations.ts";
import { type Baseline, baselineLevel, formatBaseline, parseBaseline } from "./baseline.ts";
import { declaredInRecord, type Hold, type HoldRecord, hasEnded, nextClaimedAt, precedes } from "./hold.ts";
import { type Fields, hasFields, type Pointer } from "./kinds/fields.ts";
import { ownersAfterApply, UNDO } from "./kinds/ownership.ts";
import { claimedBy, type Target } from "./kinds/target.ts";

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
  /** The annotation cannot be read, so this is Redis's copy. */
  isRepaired?: boolean;
}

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
  if (!hold) return revivedHoldOf(target, record, present);
  const { kind } = target;
  const baseline = parseBaseline(kind, hold.baseline);
  const declared = newlyDeclared(
    target,
    hold.evidence === "record" ? record?.claim : undefined,
    asked,
    baseline,
  );
  if (!baseline && !kind.pointers.every((pointer) => pointer in declared)) return hold;
  // A field that the kind's entry has gained during the hold is still as its owner left it.
  const fields = { ...target.fields, ...baseline?.fields, ...declared };
  const isChanged = !baseline || !hasFields(baseline.fields, declared);
  if (!isChanged && Object.keys(fields).length === Object.keys(baseline.fields).length) return hold;
  const owners = ownersAfterApply(baseline?.owners ?? [], target.owners);
  return {
    ...hold,
    baseline: formatBaseline(target, { ...baseline, fields: kind.madeValid?.(fields) ?? fields, owners }),
    formerBaseline: isChanged ? hold.baseline : undefined,
  };
}

/** A key of Reactor's own is never part of a baseline, so one that has come back by itself is a hold that nothing claims. */
function revivedHoldOf(
  target: Target,
  record: HoldRecord | undefined,
  present: Present,
): FoundHold | undefined {
  if (!target.revived) return undefined;
  const fields = {
    ...target.fields,
    ...Object.fromEntries(target.revived.map((pointer) => [pointer, null])),
  };
  return {
    baseline: formatBaseline(target, { fields, owners: target.owners }),
    claimedAt: nextClaimedAt(record, present),
    claimants: [],
    evidence: "backup",
  };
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
    marks: open.marks,
    evidence: "record",
  };
  const { baselineAnnotation } = target.kind;
  const baseline = target.annotations[baselineAnnotation];
  if (baseline === undefined) return remembered;

  const date = parseTime(target.annotations[CLAIMED_AT]);
  const claimedAt =
    date === undefined ? (open?.claimedAt ?? nextClaimedAt(record, present)) : formatTime(date);
  const named = claimedBy(target);
  const claimants = named.length > 0 ? named : (open?.claimants ?? []);
  const shown = { baseline, claimedAt, claimants, marks: open?.marks };
  const isCopied = (name: string) => COPYING_MANAGERS.includes(target.foreignAnnotations[name] ?? "");
  if (claimedAt === record?.claim?.claimedAt) {
    const isRepaired =
      !target.kind.isBuiltIn && open && baseline !== open.baseline && !parseBaseline(target.kind, baseline);
    // A baseline that was corrected by hand counts. One from earlier in this claim does not.
    const isOutdated = isRepaired || isCopied(baselineAnnotation);
    return {
      ...shown,
      baseline: isOutdated && open ? open.baseline : baseline,
      evidence: "record",
      isRepaired,
    };
  }

  const isOver = hasEnded(claimedAt, record, present);
  if (open && (isOver || isCopied(CLAIMED_AT) || precedes(claimedAt, open.claimedAt, present)))
    return remembered;
  const isUndo = target.foreignAnnotations[CLAIMED_AT] === UNDO && !target.annotatedWithLevel;
  const isOwn = !target.foreignAnnotations[CLAIMED_AT];
  const wentBack = isOwn && isOver && predatesRelease(target, record);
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

/** Whether this version of a target is from before its level was last restored. */
function predatesRelease(
  { generation = Infinity, level, levelManagers }: Target,
  record: HoldRecord | undefined,
): boolean {
  const { restoredGeneration = 0, restoredLevel = level } = record ?? {};
  return (
    generation < restoredGeneration || (level !== restoredLevel && levelManagers.at(-1) === FIELD_MANAGER)
  );
}

/** No annotation says which level was held. A guard or an edit can make it differ from the one in the spec. */
function isAtHeldLevel(
  { kind, level, fields, annotatedWithLevel }: Target,
  annotation: string,
  asked: readonly number[],
): boolean {
  const baseline = baselineLevel(kind, annotation) ?? Infinity;
  // Fields can differ at one level, as when the kind's entry has changed during the hold.
  if (level === baseline)
    return annotatedWithLevel && !hasFields(fields, parseBaseline(kind, annotation)?.fields ?? {});
  if (asked.length === 0) return annotatedWithLevel || level < baseline;
  return asked.includes(level) || (annotatedWithLevel && level < baseline);
}

/**
 * The fields that the owner has declared since Reactor last wrote them. That write takes a field from all its
 * managers, so an apply that owns it now is newer. At the held value itself only the record can tell.
 */
function newlyDeclared(
  target: Target,
  claim: HoldRecord["claim"],
  asked: readonly number[],
  baseline: Baseline | undefined,
): Fields {
  const { kind, fields, level, declared } = target;
  const before = declaredInRecord(target, claim);
  const held = claim?.level ?? claim?.heldAt;
  const mayBeOurs = (held === undefined ? asked : [held]).map((each) =>
    kind.fieldsAt(each, baseline?.fields ?? fields),
  );
  const mayBeEcho =
    held === undefined && declared.mayEcho && level < (baseline ? kind.levelOf(baseline.fields) : Infinity);

  const mayBeHeld = (pointer: Pointer) =>
    mayBeEcho || mayBeOurs.some((ours) => isEqual(ours[pointer] ?? null, fields[pointer]));
  // One value that cannot be Reactor's shows that the apply was no echo, and so all of it counts.
  const isAppliedAnew = !declared.owns.every(mayBeHeld);

  function newValueAt(pointer: Pointer): unknown {
    const isOwned = declared.owns.includes(pointer);
    const [applied, appliedBefore] = [declared.applied?.[pointer], before?.applied?.[pointer]];
    if (isOwned && isAppliedAnew) return fields[pointer];
    // The manifest has dropped it. A built-in kind's field cannot be absent.
    if (declared.applied && applied === undefined && appliedBefore !== undefined && !kind.isBuiltIn)
      return null;
    if (!before || declared.mayEcho) return undefined;
    if (isOwned && !before.owns.includes(pointer)) return fields[pointer];
    return isEqual(applied, appliedBefore) ? undefined : applied;
  }
  const values = kind.pointers.map((pointer) => [pointer, newValueAt(pointer)]);
  return Object.fromEntries(values.filter(([, value]) => value !== undefined));
}
