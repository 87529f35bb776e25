import type { AutomationId } from "../automation/automation.ts";
import { parseBaseline, unreadableBaselineMessage } from "./baseline.ts";
import { type Claim, IMPLIED, reversalLevel } from "./claim.ts";
import { type Held, type Hold, type HoldRecord, wasTakenBack } from "./hold.ts";
import { type Target, whyDataIsLost } from "./kinds/target.ts";

/** What is to become of a target's level. */
export type Decision =
  | { kind: "hold"; level: number; claimants: AutomationId[] }
  /** Without a level, the annotations go and the target stays as it is. */
  | { kind: "release"; level?: number; whyLeft?: string }
  | { kind: "leave" };

/** The most restrictive claim wins. Reversals count only when no claim is left. */
export function fold(claims: readonly Claim[], held: Held | undefined): Decision {
  const levels = claims.flatMap(({ level }) => level ?? []);
  if (levels.length > 0) {
    const claimants = new Set(claims.filter(({ level }) => level !== undefined).map(({ id }) => id));
    return { kind: "hold", level: Math.min(...levels), claimants: [...claimants].sort() };
  }
  if (!held) return { kind: "leave" };

  const offering = claims.filter(({ offers }) => offers);
  const reversals = offering.flatMap((claim) => reversalLevel(claim, held.baseline) ?? []);
  if (reversals.length > 0) return { kind: "release", level: Math.min(...reversals) };

  // Staying down must be somebody's choice. A holder that has gone made none.
  const holderLeft = held.claimants.some((holder) => !claims.some(({ id }) => id === holder));
  return { kind: "release", level: holderLeft || offering.length === 0 ? held.baseline : undefined };
}

/** The level that a held target goes to once every claim has ended. Undefined if it will stay as it is. */
export function levelAfterRelease(claims: readonly Claim[], held: Held): number | undefined {
  const ended = claims
    .filter(({ stamp }) => stamp !== IMPLIED)
    .map((claim) => ({ ...claim, level: undefined, offers: claim.offers || claim.active }));
  const decision = fold(ended, held);
  return decision.kind === "release" ? decision.level : undefined;
}

/** The target is exempt, or a HorizontalPodAutoscaler drives it: it gets back what it had, whatever the reversals say. */
export const handBack = (held: Held | undefined): Decision =>
  held ? { kind: "release", level: held.baseline } : { kind: "leave" };

/** A release writes no level over one that someone has already put back, and none that would delete volumes. */
export function releasingSafely(decision: Decision, target: Target, record?: HoldRecord): Decision {
  if (decision.kind !== "release") return decision;
  if (wasTakenBack(target, record)) return { kind: "release" };
  const whyLeft = whyDataIsLost(target, decision.level);
  return whyLeft ? { kind: "release", whyLeft } : decision;
}

/** `baseline-fields` is the only trace of what several fields were. So one that cannot be read stays, and the release fails. */
export function assertReleasable({ kind, annotations }: Target, hold: Hold | undefined): void {
  if (kind.isBuiltIn || !hold || annotations[kind.baselineAnnotation] === undefined) return;
  if (!parseBaseline(kind, hold.baseline)) throw new Error(unreadableBaselineMessage(kind));
}
