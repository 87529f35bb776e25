import type { AutomationId } from "../automation/automation.ts";
import { dateOf, isInTheFuture, type Present, writtenBy } from "../clock.ts";
import { FIELD_MANAGER } from "../resources/names.ts";
import { formatTime, parseTime } from "../time.ts";
import { BASELINE_MARKS, CLAIMED_AT, CLAIMED_BY } from "./annotations.ts";
import { type Baseline, baselineLevel, formatBaseline, parseBaseline } from "./baseline.ts";
import { DISABLED, type Marks, marksIn, marksToSet } from "./keepers/marks.ts";
import { type Fields, hasFields } from "./kinds/fields.ts";
import type { Declared, FieldOwner } from "./kinds/ownership.ts";
import { claimedBy, type Target } from "./kinds/target.ts";

/** The annotations of a held target. */
export interface Hold {
  baseline: string;
  claimedAt: string;
  claimants: AutomationId[];
  marks?: Marks;
}

/** Redis's copy of a target's latest hold, from which dropped and revived annotations are repaired. */
export interface HoldRecord {
  uid: string;
  /** Rises with every store, so that a pass can tell that another has been here. */
  serial: number;
  /** `claimed-at` of the last claim whose level was restored. */
  finished?: string;
  /** And of those before it, the latest first. Dates alone cannot order claims across a step of the clock. */
  earlier?: string[];
  /** The annotations of the finished claim are still to be removed. */
  lingering?: boolean;
  /** The target's generation once that level was restored. A lower one means that etcd has gone back. */
  restoredGeneration?: number;
  /** That level. An HPA has no generation and an annotation moves none, so there only another level of ours shows it. */
  restoredLevel?: number;
  /** Who owned the field of a built-in kind, whose annotation has no room for that. Kept until it is handed back. */
  owners?: FieldOwner[];
  /** The hold that is open. Earlier releases read this field too, so it keeps its name. */
  claim?: Hold & {
    /** The annotations reached the target. Until then the baseline may come from a stale read. */
    annotated: boolean;
    /** The verdict that each claim was made on. */
    madeOn?: Record<AutomationId, { uid: string; transition: number }>;
    /** The level last written. Absent while another is being written. */
    level?: number;
    /** During a release: the level that it was held at. */
    heldAt?: number;
    /** For its keepers, which go first: the level that it is on its way to. */
    towards?: number | "release";
    drift?: Drift;
    /** What the target showed of its manifest once that level was written. */
    declared?: Declared | DeclaredLevel;
  };
}

/** `Declared` as the first release stored it, for a kind with one field. */
interface DeclaredLevel {
  ownsLevel: boolean;
  lastApplied?: number;
}

export function declaredInRecord({ kind }: Target, claim: HoldRecord["claim"]): Declared | undefined {
  const declared = claim?.declared;
  if (!declared || "owns" in declared) return declared;
  const { ownsLevel, lastApplied } = declared;
  const [pointer = ""] = kind.pointers;
  const applied =
    lastApplied === undefined ? undefined : { [pointer]: kind.count ? lastApplied : lastApplied === 0 };
  return { owns: ownsLevel ? [pointer] : [], applied };
}

const UNKNOWN_BASELINE = "unknown";
/** As many as a Deployment keeps revisions, each of which can bring back its annotations. */
const EARLIER_CLAIMS_KEPT = 10;

/** True if Redis lost data in mid-pass, and so has this claim but not the verdict that it was made on. */
export function outlivedItsVerdict(
  record: HoldRecord | undefined,
  id: AutomationId,
  known: { uid?: string; transition?: number },
): boolean {
  const madeOn = record?.claim?.madeOn?.[id];
  return madeOn !== undefined && madeOn.uid === known.uid && (known.transition ?? -1) < madeOn.transition;
}

/** A hold as the fold sees it. An unreadable baseline still marks the target as held, but offers no level. */
export interface Held {
  baseline?: number;
  claimants: readonly AutomationId[];
}

export const heldOf = (target: Target, hold: Hold | undefined): Held | undefined =>
  hold && { baseline: baselineLevel(target.kind, hold.baseline), claimants: hold.claimants };

/** Whether one `claimed-at` is surely the older. The earlier date may be from a clock that had been set back. */
export function precedes(claimedAt: string, other: string | undefined, { now, calendar }: Present): boolean {
  const [one, two] = [parseTime(claimedAt) ?? 0, parseTime(other) ?? -1];
  const today = dateOf(now, calendar);
  if (one >= two || isInTheFuture(one, today) !== isInTheFuture(two, today)) return false;
  return writtenBy(one, now, calendar) <= writtenBy(two, now, calendar);
}

/** Whether the claim of this date is one that the record knows to be over. */
export const hasEnded = (claimedAt: string, record: HoldRecord | undefined, present: Present): boolean =>
  [record?.finished, ...(record?.earlier ?? [])].includes(claimedAt) ||
  precedes(claimedAt, record?.finished, present);

/** Later than the last claim even within its second, or it would be taken for that claim revived. */
export function nextClaimedAt(record: HoldRecord | undefined, present: Present): string {
  let date = dateOf(present.now, present.calendar);
  while (hasEnded(formatTime(date), record, present)) date += 1_000;
  return formatTime(date);
}

/** The record's part once this claim's level is restored. */
export function afterClaim(record: HoldRecord | undefined, claimedAt: string | undefined) {
  const [finished, ...earlier] = new Set(
    [claimedAt, record?.finished, ...(record?.earlier ?? [])].filter(Boolean),
  );
  return { finished, earlier: earlier.slice(0, EARLIER_CLAIMS_KEPT) as string[], claim: undefined };
}

/** The start of a hold on a target that is under none. */
export function beginHold(target: Target, record: HoldRecord | undefined, level: number, present: Present) {
  const { baselineAnnotation } = target.kind;
  const claimedAt = target.annotations[CLAIMED_AT];
  // Only the baseline is gone, so a level this low is probably Reactor's own.
  const halfMarked =
    claimedBy(target).length > 0 &&
    target.annotations[baselineAnnotation] === undefined &&
    !(claimedAt && hasEnded(claimedAt, record, present));
  return {
    baseline: halfMarked && target.level <= level ? UNKNOWN_BASELINE : formatBaseline(target, target),
    claimedAt: nextClaimedAt(record, present),
  };
}

export const annotationsOf = (target: Target, hold: Hold): Record<string, string> => ({
  [target.kind.baselineAnnotation]: hold.baseline,
  [CLAIMED_AT]: hold.claimedAt,
  [CLAIMED_BY]: hold.claimants.join(","),
  ...(hold.marks && {
    [BASELINE_MARKS]: JSON.stringify(hold.marks),
    ...Object.fromEntries(Object.keys(hold.marks).map((name) => [name, DISABLED])),
  }),
});

/** The marks that a hold has set so far, and with `adding` those that the target still lacks. */
export function marksOf(target: Target, hold: Hold | undefined, adding = false): Marks | undefined {
  const marks = { ...(adding && marksToSet(target)), ...marksIn(target.annotations), ...hold?.marks };
  return Object.keys(marks).length > 0 ? marks : undefined;
}

/** A target's fields while it is held at a level. If its baseline cannot be read, what it has now stands in. */
export const heldFields = ({ kind, fields }: Target, hold: Pick<Hold, "baseline">, level: number): Fields =>
  kind.fieldsAt(level, parseBaseline(kind, hold.baseline)?.fields ?? fields);

/** What a release to this level writes. At the baseline's own level that is the baseline, to the letter. */
export function releasedTo(target: Target, hold: Hold, level: number): Baseline {
  const baseline = parseBaseline(target.kind, hold.baseline);
  const isBaseline = baseline && target.kind.levelOf(baseline.fields) === level;
  return isBaseline ? baseline : { fields: heldFields(target, hold, level) };
}

/** Who gets the fields back. A target that is not as its baseline has them is as nobody declared it. */
export function formerOwnersOf(
  target: Target,
  hold: Hold | undefined,
  record: HoldRecord | undefined,
): FieldOwner[] {
  const baseline = parseBaseline(
    target.kind,
    hold?.baseline ?? target.annotations[target.kind.baselineAnnotation],
  );
  return baseline && hasFields(target.fields, baseline.fields)
    ? (baseline.owners ?? record?.owners ?? [])
    : [];
}

export const isAnnotatedWith = (target: Target, hold: Hold): boolean =>
  Object.entries(annotationsOf(target, hold)).every(([name, value]) => target.annotations[name] === value);

/** The annotations are gone and the level is no longer ours: someone has already put the target back. */
export function wasTakenBack(target: Target, record: HoldRecord | undefined): boolean {
  const level = record?.claim?.level ?? record?.claim?.heldAt;
  const baseline = target.annotations[target.kind.baselineAnnotation];
  return baseline === undefined && level !== undefined && level !== target.level;
}

/** Someone else's changes to a held target, during one claim. */
export interface Drift {
  /** How often the level was undone. */
  count: number;
  by?: string;
  /** The latest has been counted and not yet repaired. */
  open: boolean;
  repairedAt?: number;
}

const UNDOINGS_IN_A_FIGHT = 2;

/** Counts a change of the held level, once, however many passes see it before it is repaired. */
export function noteDrift(drift: Drift | undefined, target: Target, heldLevel: number): Drift {
  const known = drift ?? { count: 0, open: false };
  if (known.open || target.level === heldLevel) return known;
  const by = target.levelManagers.findLast((manager) => manager !== FIELD_MANAGER) ?? known.by;
  return { ...known, count: known.count + 1, by, open: true };
}

/** The first repair is at once, and the rest are a resync apart, so a fight with a controller cannot spin. */
export const nextRepairAt = ({ repairedAt }: Drift, resyncMs: number): number =>
  repairedAt === undefined ? 0 : repairedAt + resyncMs;

/** The field manager that keeps undoing the level, if that has become a fight. */
export const contesterOf = (drift: Drift | undefined): string | undefined =>
  drift && drift.count >= UNDOINGS_IN_A_FIGHT ? (drift.by ?? "unknown") : undefined;
