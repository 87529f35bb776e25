import type { AppliedFilter, TargetStatus } from "../automation/status.ts";
import { type Cell, cellOf, findCell } from "../guards/cells.ts";
import { distinct, type Findings, findingsOf, mergeFindings } from "../guards/findings.ts";
import type { Fold } from "./fold.ts";
import { differs, type Pod, running } from "./pod.ts";
import { planRelease } from "./release.ts";

const NO_FINDINGS: Findings = { failedChecks: [], appliedFilters: [] };

/** Everything that was found, about the claims and about the pods, for the workload's record. */
export const summaryOf = ({ offers, filters }: Fold, ofPods: Findings): Findings =>
  mergeFindings([...offers.map(findingsOf), { ...NO_FINDINGS, appliedFilters: filters }, ofPods]);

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
  const offer = fold.offers.find((candidate) => candidate.claimant === claimant);
  if (!offer)
    return { cells: listed(fold.winners.map((cell) => ({ ...cellOf(cell), effective: cell.value }))) };

  const rivals = offer.bids.map((bid) => findCell(fold.winners, bid)?.claimedBy ?? []);
  const wins = rivals.some((claimedBy) => claimedBy.includes(claimant));
  const concerns = ({ targets = [] }: AppliedFilter) =>
    targets.some((cell) => findCell(offer.bids, cell as Cell));
  const { failedChecks, appliedFilters } = mergeFindings([
    findingsOf(offer),
    {
      failedChecks: wins ? ofPods.failedChecks : [],
      appliedFilters: [...fold.filters, ...ofPods.appliedFilters].filter(concerns),
    },
  ]);
  return {
    cells: listed(
      offer.bids.map((bid) => ({
        ...cellOf(bid),
        desired: bid.desired,
        effective: findCell(fold.winners, bid)?.value,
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
