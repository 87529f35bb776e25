import type { AppliedFilter } from "../automation/status.ts";
import type { ResizeSpec } from "../automation/target-schema.ts";
import { type Cell, cellOf, cellsOfContainer, findCell } from "../guards/cells.ts";
import { strategyUnavailable } from "../guards/checks.ts";
import { clamp } from "../guards/clamp.ts";
import type { Block } from "../guards/findings.ts";
import { amountOf, type Quantity } from "../guards/quantity.ts";
import { isAvailable, type Resolved, type Safety, type Strategy, strictest } from "../guards/strategy.ts";
import { limitRangeViolated } from "./limit-ranges.ts";
import { containerOf } from "./pod.ts";
import { type Held, heldOf } from "./records.ts";
import type { Drop, Surroundings, Vpa, Winner } from "./situation.ts";

export interface ResizeClaim extends ResizeSpec {
  claimant: string;
  /** Absent for a holder whose spec cannot be read. */
  strategy?: Resolved;
  awaitsStage?: boolean;
}

/** One claim's value for one cell: as it was asked for, and after its own strategy's bounds. */
export interface Bid extends Cell {
  desired: Quantity;
  value: Quantity;
}

export interface Offer {
  claimant: string;
  bids: Bid[];
  /** Absent for a claim that only keeps what it holds. */
  strategy?: Strategy;
  blocks: Block[];
  filters: AppliedFilter[];
  /** Why the claim cannot be made as written. */
  fault?: string;
}

export interface Fold {
  offers: Offer[];
  /** In the order of the template's containers. */
  winners: Winner[];
  /** Winners that a LimitRange keeps out. */
  filters: Drop[];
  safety: Safety;
}

function recommendationProblem(vpa: Vpa | undefined): string | undefined {
  if (!vpa) return "does not exist or targets another workload";
  if (!vpa.off) return 'does not have updateMode "Off"';
  return vpa.recommendations.length > 0 ? undefined : "has no recommendation yet";
}

function recommended({ fromVPA: name }: ResizeClaim, { vpas }: Surroundings) {
  const vpa = vpas.find((candidate) => candidate.name === name);
  const problem = name !== undefined && recommendationProblem(vpa);
  if (!problem) return { recommendations: vpa?.recommendations ?? [], filters: [] };
  const message = `VerticalPodAutoscaler/${name} ${problem}`;
  const filter = { name: "recommendation-unavailable", message, metadata: { name } };
  return { recommendations: [], filters: [filter] };
}

function keepWhatItHolds(claimant: string, held: Held | undefined): Offer {
  const own = held?.cells.filter(({ claimedBy }) => claimedBy.includes(claimant)) ?? [];
  const bids = own.map((cell) => ({ ...cellOf(cell), desired: cell.value, value: cell.value }));
  return { claimant, bids, blocks: [], filters: [] };
}

const cellsOfTemplate = ({ workload }: Surroundings): Cell[] =>
  workload.template.containers.flatMap(({ name, role }) => (role === "init" ? [] : cellsOfContainer(name)));

function offerOf(claim: ResizeClaim, surroundings: Surroundings, held: Held | undefined): Offer {
  const { claimant, strategy, containers = [] } = claim;
  if (!strategy) return keepWhatItHolds(claimant, held);
  if (!isAvailable(strategy)) {
    return {
      ...keepWhatItHolds(claimant, held),
      blocks: [strategyUnavailable(strategy, surroundings.now)],
    };
  }
  const unknown = containers.find(({ name }) => !containerOf(surroundings.workload.template, name));
  if (unknown) {
    const known = new Set(cellsOfTemplate(surroundings).map(({ container }) => container));
    const fault = `has no container "${unknown.name}" to resize, only ${[...known].join(", ")}`;
    return { ...keepWhatItHolds(claimant, held), fault };
  }

  const { recommendations, filters } = recommended(claim, surroundings);
  const offer: Offer = { claimant, strategy, bids: [], blocks: [], filters };
  for (const cell of cellsOfTemplate(surroundings)) {
    const explicit = containers.find(({ name }) => name === cell.container)?.[cell.usage]?.[cell.resource];
    const advised = recommendations.find(({ container }) => container === cell.container)?.target[
      cell.resource
    ];
    const desired =
      explicit?.toString() ?? (cell.usage === "requests" && amountOf(advised) > 0n ? advised : undefined);
    if (desired === undefined) continue;
    const clamped = clamp(desired, strategy.boundsOf(cell), strategy.rule, cell);
    offer.bids.push({ ...cell, desired, value: clamped.value });
    offer.filters.push(...clamped.filters);
  }
  return claim.awaitsStage ? { ...offer, bids: noLowerThan(held, offer.bids) } : offer;
}

/** The bids on cells that are held already, each raised to what is held. */
function noLowerThan(held: Held | undefined, bids: readonly Bid[]): Bid[] {
  return bids.flatMap((bid) => {
    const value = findCell(held?.cells ?? [], bid)?.value;
    if (value === undefined) return [];
    return amountOf(value) > amountOf(bid.value) ? { ...bid, value } : bid;
  });
}

function winnerOf(cell: Cell, offers: readonly Offer[]): Winner[] {
  const bids = offers.flatMap((offer) => {
    const value = findCell(offer.bids, cell)?.value;
    return value === undefined ? [] : [{ offer, value, amount: amountOf(value) }];
  });
  const lowest = bids.filter(({ amount }) => bids.every((other) => amount <= other.amount));
  if (!lowest[0]) return [];
  const claimedBy = lowest.map(({ offer }) => offer.claimant);
  const suppliers = lowest.flatMap(({ offer }) => offer.strategy ?? []);
  return [{ ...cell, value: lowest[0].value, claimedBy, suppliers }];
}

export const safetyOf = (winners: readonly Winner[]): Safety =>
  strictest([...new Set(winners.flatMap(({ suppliers }) => suppliers))]);

/** Clamps each claim by its own strategy, then lets the lowest quantity win each cell. */
export function foldClaims(
  claims: readonly ResizeClaim[],
  surroundings: Surroundings,
  held = heldOf(surroundings.workload.annotations),
): Fold {
  const offers = claims
    .toSorted((a, b) => (a.claimant < b.claimant ? -1 : 1))
    .map((claim) => offerOf(claim, surroundings, held));
  const lowest = cellsOfTemplate(surroundings).flatMap((cell) => winnerOf(cell, offers));
  const safety = safetyOf(lowest);
  const filters = safety.enableLimitRangeFilter ? limitRangeViolated(surroundings.limits, lowest) : [];
  // A winner that is filtered out does not promote the runner-up.
  const isDropped = (cell: Cell) => filters.some(({ targets }) => findCell(targets, cell));
  return { offers, winners: lowest.filter((winner) => !isDropped(winner)), filters, safety };
}
