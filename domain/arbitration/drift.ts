import { FIELD_MANAGER } from "../resources/names.ts";
import type { Target } from "../targets/target.ts";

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

export function noteDrift(drift: Drift | undefined, target: Target, heldLevel: number): Drift {
  const known = drift ?? { count: 0, open: false };
  if (known.open || target.level === heldLevel) return known;
  const by = target.levelManagers.findLast((manager) => manager !== FIELD_MANAGER) ?? known.by;
  return { ...known, count: known.count + 1, by, open: true };
}

/** The first repair is at once, and the rest are a resync apart, so a fight with a controller cannot spin. */
export const nextRepairAt = ({ repairedAt }: Drift, resyncMs: number): number =>
  repairedAt === undefined ? 0 : repairedAt + resyncMs;

export const contenderOf = (drift: Drift | undefined): string | undefined =>
  drift && drift.count >= UNDOINGS_IN_A_FIGHT ? (drift.by ?? "unknown") : undefined;
