import { type AutomationId, splitId } from "../../automation/automation.ts";
import { isTrusted } from "../../automation/hold-actions.ts";
import type { Present } from "../../clock.ts";
import { parseBaseline } from "../baseline.ts";
import { type Claim, IMPLIED } from "../claim.ts";
import { findHold } from "../find-hold.ts";
import type { Held, HoldRecord } from "../hold.ts";
import { carriesHold, needsScaleRead, type Target } from "../kinds/target.ts";
import { keeperOfKind } from "./keepers.ts";

/** A hold on one of a keeper's targets. */
export interface KeptHold {
  target: Target;
  holders: readonly AutomationId[];
  /** The level that it is at or on its way to. Absent if Redis has lost that. */
  towards?: number | "release";
  /** Its baseline is known to be recorded. Until then its keeper stays held, but does not begin to be. */
  isRecorded: boolean;
}

export function keptHoldOf(
  target: Target,
  stored: HoldRecord | undefined,
  present: Present,
): KeptHold | undefined {
  const record = stored?.uid === target.uid ? stored : undefined;
  const hold = findHold(target, record, present);
  const claim = hold?.evidence === "record" ? record?.claim : undefined;
  // Both must name a holder: anyone who may edit the target can add to `claimed-by`, and the record is slow to drop one.
  const agreed = claim?.claimants.filter((id) => hold?.claimants.includes(id));
  const holders = agreed?.length ? agreed : (claim ?? hold ?? record?.claim)?.claimants;
  return (
    holders && { target, holders, towards: claim?.towards ?? claim?.level, isRecorded: claim !== undefined }
  );
}

/** An untrusted namespace cannot cause a hold on a keeper outside it. */
export function mayHoldKeeper(
  id: AutomationId,
  keeper: Target,
  trustedNamespaces: readonly string[],
): boolean {
  const { namespace } = splitId(id);
  return namespace === keeper.namespace || isTrusted(namespace, trustedNamespaces);
}

/**
 * The claims on a keeper that follow from the holds on its targets. They rest on those holds and on no verdict,
 * so whatever keeps a target held, such as a silent provider, keeps its keeper held too.
 */
export function impliedClaims(
  keeper: Target,
  held: Held | undefined,
  kept: readonly KeptHold[],
  trustedNamespaces: readonly string[],
): Claim[] {
  const rules = keeperOfKind(keeper.kind);
  const own = { baseline: held?.baseline ?? keeper.level, held: held && keeper.level };
  const levels = new Map<AutomationId, number>();
  for (const { target, holders, towards, isRecorded } of kept) {
    const mayBegin = isRecorded && towards !== "release";
    if (!(mayBegin || held) || (towards === "release" && rules?.goesBackFirst)) continue;
    const level = rules?.levelFor(
      { towards: towards === "release" ? undefined : towards, level: target.level },
      own,
    );
    if (level === undefined) continue;
    for (const id of holders) {
      // As with any claim, one that is already held needs no trust to run to its end.
      if (held?.claimants.includes(id) || mayHoldKeeper(id, keeper, trustedNamespaces))
        levels.set(id, Math.min(level, levels.get(id) ?? level));
    }
  }
  const { kind, annotations, fields } = keeper;
  const baseline = parseBaseline(kind, annotations[kind.baselineAnnotation])?.fields ?? fields;
  // As it will read back: an HPA from 0 to 1 is pinned at 1 by a minimum of 1.
  const asWritten = (level: number) => kind.levelOf(kind.fieldsAt(level, baseline));
  return [...levels].map(([id, level]) => ({
    id,
    stamp: IMPLIED,
    level: asWritten(level),
    active: true,
    offers: false,
  }));
}

/**
 * What a keeper's pass went by. A resync compares it with what the cache shows of those targets,
 * so a pass that saw one in mid-change is followed by another, even if that target's own pass dies.
 */
export function summarizeKept(kept: readonly Omit<KeptHold, "isRecorded">[]): string | undefined {
  const holds = kept.map(({ target, holders, towards }) => {
    const isAtRest =
      carriesHold(target) && (needsScaleRead(target.kind) || (towards ?? target.level) === target.level);
    return `${target.ref}=${target.generation}:${holders}${isAtRest ? "" : `>${towards}`}`;
  });
  return holds.join(" ") || undefined;
}
