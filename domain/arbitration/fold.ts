import type { AutomationId } from "../automation/automation.ts";
import { type Position, reversalLevel } from "./position.ts";

export type Decision =
  | { kind: "hold"; level: number; claimants: AutomationId[] }
  /** Without a level, the annotations go and the target stays as it is. */
  | { kind: "release"; level?: number; keepsVolumes?: boolean }
  | { kind: "leave" };

/** What a held target remembers. An unreadable baseline still marks it as held, but offers no level. */
export interface Held {
  baseline?: number;
  claimants: readonly AutomationId[];
}

/** The most restrictive claim wins. Reversals count only when no claim is left. */
export function fold(positions: readonly Position[], held: Held | undefined): Decision {
  const claims = positions.flatMap(({ claim }) => claim ?? []);
  if (claims.length > 0) {
    const claimants = positions.filter(({ claim }) => claim !== undefined).map(({ id }) => id);
    return { kind: "hold", level: Math.min(...claims), claimants: claimants.sort() };
  }
  if (!held) return { kind: "leave" };

  const offering = positions.filter(({ offers }) => offers);
  const reversals = offering.flatMap((position) => reversalLevel(position, held.baseline) ?? []);
  if (reversals.length > 0) return { kind: "release", level: Math.min(...reversals) };

  // Staying down must be somebody's choice. A holder that has gone made none.
  const holderLeft = held.claimants.some((holder) => !positions.some(({ id }) => id === holder));
  return { kind: "release", level: holderLeft || offering.length === 0 ? held.baseline : undefined };
}

/** A HorizontalPodAutoscaler drives the target: it gets back what it had, whatever the reversals say. */
export const handBack = (held: Held | undefined): Decision =>
  held ? { kind: "release", level: held.baseline } : { kind: "leave" };
