import type { ReadableAutomation } from "../automation/automation.ts";
import type { AppliedFilter, TargetStatus } from "../automation/status.ts";
import { type Cell, cellOf, findCell } from "../guards/cells.ts";
import { distinct, type Findings, findingsOf, mergeFindings } from "../guards/findings.ts";
import type { TargetRef } from "../holds/kinds/ref.ts";
import type { Outcome, Stamped } from "../holds/outcome.ts";
import type { TargetFacts } from "../status/target-facts.ts";
import type { Fold } from "./fold.ts";
import { differs, type Pod, running } from "./pod.ts";
import type { HeldResources } from "./records.ts";
import { planRelease } from "./release.ts";

export interface ResizeOutcome extends Outcome<Stamped & { entry: TargetStatus; releasePending?: boolean }> {
  at: number;
  /** A copy of `held-resources`, for when `kubectl replace` drops it. */
  record?: { uid: string; held: HeldResources };
  releasePending?: boolean;
  /** Set once every pod has had these cells, so that a difference is drift. With when that was last undone. */
  steady?: { repairedAt?: number };
  /** When a release last evicted a pod. */
  evictedAt?: number;
  /** After a failure: the workload and the cells that it was about. Others earn a new budget. */
  failedOn?: string;
}

/** What an Automation's status says of a workload's resize. */
export function resizeFactsOf(
  ref: TargetRef,
  outcome: ResizeOutcome | undefined,
  { id }: ReadableAutomation,
): TargetFacts {
  const held = outcome?.heldBy.includes(id) ?? false;
  const own = outcome?.claims.find((claim) => claim.id === id);
  if (!outcome || !own) return { entry: blankEntry(ref), held };
  const failure = (outcome.blamed?.includes(id) ?? true) ? outcome.failure : undefined;
  return { entry: own.entry, stamp: own.stamp, held, failure, releasePending: own.releasePending };
}

export const blankEntry = (ref: TargetRef): TargetStatus => ({ ref, resize: { pods: 0, podsAtSize: 0 } });

const NO_FINDINGS: Findings = { failedChecks: [], appliedFilters: [] };

/** Everything that was found, about the claims and about the pods, for the workload's record. */
export const summaryOf = ({ claims, filters }: Fold, ofPods: Findings): Findings =>
  mergeFindings([...claims.map(findingsOf), { ...NO_FINDINGS, appliedFilters: filters }, ofPods]);

/** A pod is at size when it has every held cell, and its own value in every other. */
export function countPods(pods: readonly Pod[], { winners }: Fold): { pods: number; podsAtSize: number } {
  const live = pods.filter(({ terminating }) => !terminating);
  const isAtSize = (pod: Pod) => {
    const { inPlace, evict } = planRelease(pod, winners);
    return inPlace.length === 0 && !evict && !winners.some((winner) => differs(running(pod), winner));
  };
  return { pods: live.length, podsAtSize: live.filter(isAtSize).length };
}

const listed = <T>(entries: T[]) => (entries.length > 0 ? entries : undefined);

/** One Automation's view of a resize: the cells that it claims, and what was found about those. */
export function entryOf(claimant: string, fold: Fold, ofPods: Findings) {
  const claim = fold.claims.find((candidate) => candidate.claimant === claimant);
  if (!claim)
    return { cells: listed(fold.winners.map((cell) => ({ ...cellOf(cell), effective: cell.value }))) };

  const rivals = claim.cells.map((cell) => findCell(fold.winners, cell)?.claimedBy ?? []);
  const wins = rivals.some((claimedBy) => claimedBy.includes(claimant));
  const concerns = ({ targets = [] }: AppliedFilter) =>
    targets.some((cell) => findCell(claim.cells, cell as Cell));
  const { failedChecks, appliedFilters } = mergeFindings([
    findingsOf(claim),
    {
      failedChecks: wins ? ofPods.failedChecks : [],
      appliedFilters: [...fold.filters, ...ofPods.appliedFilters].filter(concerns),
    },
  ]);
  return {
    cells: listed(
      claim.cells.map((cell) => ({
        ...cellOf(cell),
        desired: cell.desired,
        effective: findCell(fold.winners, cell)?.value,
      })),
    ),
    deferredBy: listed(distinct(rivals.filter((claimedBy) => !claimedBy.includes(claimant)).flat()).sort()),
    failedChecks: listed(failedChecks),
    appliedFilters: listed(appliedFilters),
  };
}

/** For an Automation that is suspended or in a dry run: how the fold would change if it claimed. */
export function previewOf(claimant: string, now: Fold, withClaim: Fold, restores: boolean) {
  const { cells, deferredBy } = entryOf(claimant, withClaim, NO_FINDINGS);
  const displaced = now.winners.flatMap((winner) =>
    winner.claimedBy.filter((id) => !findCell(withClaim.winners, winner)?.claimedBy.includes(id)),
  );
  const preview: TargetStatus["preview"] = {
    deferredBy,
    wouldDefer: listed(distinct(displaced).sort()),
    onExit: restores ? "each pod's own size" : "left as found",
  };
  return { cells, preview };
}
