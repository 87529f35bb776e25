import type { AutomationId } from "../automation/automation.ts";
import { TARGET_KINDS } from "../targets/kinds.ts";
import { CLAIMED_AT, CLAIMED_BY, claimedBy, type Target } from "../targets/target.ts";
import { formatTime, parseTime } from "../time.ts";
import type { Drift } from "./drift.ts";
import type { Held } from "./fold.ts";

/** The three annotations of a held target. */
export interface Hold {
  baseline: string;
  claimedAt: string;
  claimants: AutomationId[];
}

/** Redis's copy of a target's latest claim, from which dropped and revived annotations are repaired. */
export interface ClaimRecord {
  uid: string;
  /** Rises with every store, so that a pass can tell that another has been here. */
  serial: number;
  /** `claimed-at` of the last claim whose level was restored. */
  finished?: string;
  claim?: Hold & {
    /** The annotations reached the target. Until then the baseline may come from a stale read. */
    annotated: boolean;
    /** The verdict that each claim was made on. */
    madeOn?: Record<AutomationId, { uid: string; transition: number }>;
    /** The level last written. */
    level?: number;
    drift?: Drift;
  };
}

const UNKNOWN_BASELINE = "unknown";

/**
 * The hold that a target is really under. `kubectl replace` drops annotations and `kubectl rollout undo`
 * revives old ones, so they are weighed against the record.
 */
export function holdOf(target: Target, record: ClaimRecord | undefined, now: number): Hold | undefined {
  const recorded = record?.claim?.annotated ? record.claim : undefined;
  const remembered = recorded && {
    baseline: recorded.baseline,
    claimedAt: recorded.claimedAt,
    claimants: recorded.claimants,
  };
  const baseline = target.annotations[TARGET_KINDS[target.kind].baselineAnnotation];
  const claimedAt = parseTime(target.annotations[CLAIMED_AT]);
  const finished = claimedAt !== undefined && claimedAt <= (parseTime(record?.finished) ?? -1);
  const superseded = claimedAt !== undefined && claimedAt < (parseTime(recorded?.claimedAt) ?? -1);
  if (baseline === undefined || finished || superseded) return remembered;

  const claimants = claimedBy(target);
  return {
    baseline,
    claimedAt: claimedAt === undefined ? (recorded?.claimedAt ?? formatTime(now)) : formatTime(claimedAt),
    claimants: claimants.length > 0 ? claimants : (recorded?.claimants ?? []),
  };
}

/** A pass that straddles a loss of Redis's data can record a claim whose verdict is gone. That record proves nothing. */
export function outlivedItsVerdict(
  record: ClaimRecord | undefined,
  id: AutomationId,
  known: { uid?: string; transition?: number },
): boolean {
  const madeOn = record?.claim?.madeOn?.[id];
  return madeOn !== undefined && madeOn.uid === known.uid && (known.transition ?? -1) < madeOn.transition;
}

export const heldOf = (target: Target, hold: Hold | undefined): Held | undefined =>
  hold && { baseline: TARGET_KINDS[target.kind].parseBaseline(hold.baseline), claimants: hold.claimants };

/** The start of a hold on a target that is under none. */
export function beginHold(target: Target, record: ClaimRecord | undefined, level: number, now: number) {
  const finishedAt = parseTime(record?.finished) ?? -Infinity;
  // Only the baseline is gone, so a level this low is probably Reactor's own.
  const halfMarked =
    claimedBy(target).length > 0 && (parseTime(target.annotations[CLAIMED_AT]) ?? now) > finishedAt;
  const original = String(TARGET_KINDS[target.kind].fieldValueOf(target.level));
  return {
    baseline: halfMarked && target.level <= level ? UNKNOWN_BASELINE : original,
    // Later than the last claim even within its second, or it would be taken for that claim revived.
    claimedAt: formatTime(Math.max(now, finishedAt + 1_000)),
  };
}

export const annotationsOf = (target: Target, hold: Hold): Record<string, string> => ({
  [TARGET_KINDS[target.kind].baselineAnnotation]: hold.baseline,
  [CLAIMED_AT]: hold.claimedAt,
  [CLAIMED_BY]: hold.claimants.join(","),
});

export const isAnnotatedWith = (target: Target, hold: Hold): boolean =>
  Object.entries(annotationsOf(target, hold)).every(([name, value]) => target.annotations[name] === value);

/** The annotations are gone and the level is no longer ours: someone has already put the target back. */
export function wasTakenBack(target: Target, record: ClaimRecord | undefined): boolean {
  const level = record?.claim?.level;
  const baseline = target.annotations[TARGET_KINDS[target.kind].baselineAnnotation];
  return baseline === undefined && level !== undefined && level !== target.level;
}
