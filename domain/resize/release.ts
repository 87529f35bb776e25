import { type Cell, findCell, USAGES } from "../guards/cells.ts";
import { amountOf, type Quantity } from "../guards/quantity.ts";
import { DEFAULT_STRATEGY } from "../guards/strategy.ts";
import type { PodFacts } from "./facts.ts";
import { containerSkipActive, hpaResourceManaged, isBelowThreshold, vpaResourceManaged } from "./filters.ts";
import { changesQos } from "./method.ts";
import {
  type Change,
  changesBetween,
  differs,
  type Pod,
  requestsAboveLimits,
  resized,
  sizeOf,
} from "./pod.ts";
import { baselineOf } from "./records.ts";

export interface Release {
  inPlace: Change[];
  /** Whether something is left that only a new pod can undo. */
  evict: boolean;
  /** The pod's record once `inPlace` is written. A cell leaves it when it is unclaimed and back at its baseline. */
  baseline: Change[];
}

/** An unset request orders as zero and an unset limit as infinite. */
function median(cell: Cell, values: (Quantity | undefined)[]): Quantity | undefined {
  const rank = (value: Quantity | undefined) =>
    value === undefined && cell.usage === "limits" ? Number.POSITIVE_INFINITY : amountOf(value);
  return values.map((value) => ({ value })).sort((a, b) => (rank(a.value) < rank(b.value) ? -1 : 1))[1]
    ?.value;
}

/** The moves, cut short where a request would pass its limit: a rising request yields first, then the limit. */
function keepRequestsWithinLimits(pod: Pod, moves: readonly Change[]): Change[] {
  const moved = resized(pod, moves);
  const corrections = requestsAboveLimits(moved).flatMap((request) => {
    const limit = { ...request, usage: "limits" as const };
    const [current, ceiling] = [sizeOf(pod, request), sizeOf(moved, limit)];
    const value = amountOf(current) > amountOf(ceiling) ? current : ceiling;
    return [request, limit].map((cell) => ({ ...cell, value }));
  });
  return changesBetween(pod, resized(moved, corrections));
}

/** As much of the moves as the API server takes in place: no unsetting, no GPU and no other QoS class. */
function possibleInPlace(pod: Pod, moves: readonly Change[]): Change[] {
  const candidates = moves.filter(({ value, resource }) => value !== undefined && resource !== "gpu");
  const all = keepRequestsWithinLimits(pod, candidates);
  if (!changesQos(pod, all)) return all;
  const keepsQos = (changes: Change[]) => !changesQos(pod, keepRequestsWithinLimits(pod, changes));
  const accepted: Change[] = [];
  for (const move of candidates) {
    // A Guaranteed pod stays so only if a request and its limit move together.
    const pair = candidates.filter(
      (other) => other.container === move.container && other.resource === move.resource,
    );
    accepted.push(...([pair, [move]].find((changes) => keepsQos([...accepted, ...changes])) ?? []));
  }
  return keepRequestsWithinLimits(pod, accepted);
}

/** Moves each recorded cell as far back as the claims that remain allow. With none, that is all the way. */
export function planRelease(
  pod: Pod,
  claimed: readonly Change[] = [],
  safety = DEFAULT_STRATEGY.safety,
): Release {
  const recorded = baselineOf(pod);
  const wanted = recorded.flatMap((baseline) => {
    const held = findCell(claimed, baseline);
    if (!held) return [baseline];
    const current = sizeOf(pod, baseline);
    const move = { ...baseline, value: median(baseline, [current, held.value, baseline.value]) };
    return isBelowThreshold(move, current, safety) ? [] : [move];
  });
  const moves = keepRequestsWithinLimits(pod, wanted);
  const inPlace = possibleInPlace(pod, moves);
  const after = resized(pod, inPlace);
  const isClaimed = (cell: Change) =>
    // A request that was unset follows its limit.
    findCell(claimed, cell) ?? (cell.value === undefined && findCell(claimed, { ...cell, usage: "limits" }));
  // A move can also be cut short by a value that is not ours, such as a limit that a LimitRange has added.
  const isFree = (cell: Cell) => USAGES.every((usage) => !findCell(claimed, { ...cell, usage }));
  return {
    inPlace,
    evict: [...moves, ...recorded.filter(isFree)].some((move) => differs(after, move)),
    baseline: recorded.filter((baseline) => isClaimed(baseline) || differs(after, baseline)),
  };
}

/** The release that comes before step 1. A held cell that someone else has come to own counts as unclaimed. */
export function planPartialRelease(facts: PodFacts): Release {
  const { pod, winners, safety } = facts;
  const covered = [containerSkipActive, hpaResourceManaged, vpaResourceManaged]
    .flatMap((filter) => filter(facts, winners))
    .flatMap(({ targets }) => targets);
  const claimed = winners.filter((winner) => !findCell(covered, winner));
  return planRelease(pod, claimed, safety);
}
