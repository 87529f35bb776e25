import type { AppliedFilter } from "../automation/status.ts";
import type { ResizeSpec } from "../automation/target-schema.ts";
import { type Cell, cellOf, cellsOfContainer, findCell } from "../guards/cells.ts";
import { strategyUnavailable } from "../guards/checks.ts";
import type { Block } from "../guards/findings.ts";
import { amountOf, type Quantity } from "../guards/quantity.ts";
import {
  clamp,
  isAvailable,
  type Resolved,
  type Safety,
  type Strategy,
  strictest,
} from "../guards/strategy.ts";
import type { Drop, Vpa, Winner, WorkloadFacts } from "./facts.ts";
import { limitRangeViolated } from "./filters.ts";
import { containerOf } from "./pod.ts";
import { type HeldResources, heldResourcesOf } from "./records.ts";

export interface ResizeClaim extends ResizeSpec {
  claimant: string;
  /** Absent for a holder whose spec cannot be read. */
  strategy?: Resolved;
  awaitsStage?: boolean;
}

/** One claim's value for one cell: as it was asked for, and after its own strategy's bounds. */
export interface ClaimedCell extends Cell {
  desired: Quantity;
  value: Quantity;
}

/** One claim, cell by cell. */
export interface ClaimedCells {
  claimant: string;
  cells: ClaimedCell[];
  /** Absent for a claim that only keeps what it holds. */
  strategy?: Strategy;
  blocks: Block[];
  filters: AppliedFilter[];
  /** Why the claim cannot be made as written. */
  fault?: string;
}

export interface Fold {
  claims: ClaimedCells[];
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

function recommended({ fromVPA: name }: ResizeClaim, { vpas }: WorkloadFacts) {
  const vpa = vpas.find((candidate) => candidate.name === name);
  const problem = name !== undefined && recommendationProblem(vpa);
  if (!problem) return { recommendations: vpa?.recommendations ?? [], filters: [] };
  const message = `VerticalPodAutoscaler/${name} ${problem}`;
  const filter = { name: "recommendation-unavailable", message, metadata: { name } };
  return { recommendations: [], filters: [filter] };
}

function keepWhatItHolds(claimant: string, held: HeldResources | undefined): ClaimedCells {
  const own = held?.cells.filter(({ claimedBy }) => claimedBy.includes(claimant)) ?? [];
  const cells = own.map((cell) => ({ ...cellOf(cell), desired: cell.value, value: cell.value }));
  return { claimant, cells, blocks: [], filters: [] };
}

const cellsOfTemplate = ({ workload }: WorkloadFacts): Cell[] =>
  workload.template.containers.flatMap(({ name, role }) => (role === "init" ? [] : cellsOfContainer(name)));

function cellsClaimedBy(
  claim: ResizeClaim,
  facts: WorkloadFacts,
  held: HeldResources | undefined,
): ClaimedCells {
  const { claimant, strategy, containers = [] } = claim;
  if (!strategy) return keepWhatItHolds(claimant, held);
  if (!isAvailable(strategy)) {
    return {
      ...keepWhatItHolds(claimant, held),
      blocks: [strategyUnavailable(strategy, facts.now)],
    };
  }
  const unknown = containers.find(({ name }) => !containerOf(facts.workload.template, name));
  if (unknown) {
    const known = new Set(cellsOfTemplate(facts).map(({ container }) => container));
    const fault = `has no container "${unknown.name}" to resize, only ${[...known].join(", ")}`;
    return { ...keepWhatItHolds(claimant, held), fault };
  }

  const { recommendations, filters } = recommended(claim, facts);
  const claimed: ClaimedCells = { claimant, strategy, cells: [], blocks: [], filters };
  for (const cell of cellsOfTemplate(facts)) {
    const explicit = containers.find(({ name }) => name === cell.container)?.[cell.usage]?.[cell.resource];
    const advised = recommendations.find(({ container }) => container === cell.container)?.target[
      cell.resource
    ];
    const desired =
      explicit?.toString() ?? (cell.usage === "requests" && amountOf(advised) > 0n ? advised : undefined);
    if (desired === undefined) continue;
    const clamped = clamp(desired, strategy.boundsOf(cell), strategy.rule, cell);
    claimed.cells.push({ ...cell, desired, value: clamped.value });
    claimed.filters.push(...clamped.filters);
  }
  return claim.awaitsStage ? { ...claimed, cells: noLowerThan(held, claimed.cells) } : claimed;
}

/** Those of the cells that are held already, each raised to what is held. */
function noLowerThan(held: HeldResources | undefined, cells: readonly ClaimedCell[]): ClaimedCell[] {
  return cells.flatMap((cell) => {
    const value = findCell(held?.cells ?? [], cell)?.value;
    if (value === undefined) return [];
    return amountOf(value) > amountOf(cell.value) ? { ...cell, value } : cell;
  });
}

function winnerOf(cell: Cell, claims: readonly ClaimedCells[]): Winner[] {
  const values = claims.flatMap((claim) => {
    const value = findCell(claim.cells, cell)?.value;
    return value === undefined ? [] : [{ claim, value, amount: amountOf(value) }];
  });
  const lowest = values.filter(({ amount }) => values.every((other) => amount <= other.amount));
  if (!lowest[0]) return [];
  const claimedBy = lowest.map(({ claim }) => claim.claimant);
  const suppliers = lowest.flatMap(({ claim }) => claim.strategy ?? []);
  return [{ ...cell, value: lowest[0].value, claimedBy, suppliers }];
}

export const safetyOf = (winners: readonly Winner[]): Safety =>
  strictest([...new Set(winners.flatMap(({ suppliers }) => suppliers))]);

/** Clamps each claim by its own strategy, then lets the lowest quantity win each cell. */
export function foldClaims(
  asked: readonly ResizeClaim[],
  facts: WorkloadFacts,
  held = heldResourcesOf(facts.workload.annotations),
): Fold {
  const claims = asked
    .toSorted((a, b) => (a.claimant < b.claimant ? -1 : 1))
    .map((claim) => cellsClaimedBy(claim, facts, held));
  const lowest = cellsOfTemplate(facts).flatMap((cell) => winnerOf(cell, claims));
  const safety = safetyOf(lowest);
  const filters = safety.enableLimitRangeFilter ? limitRangeViolated(facts.limits, lowest) : [];
  // A winner that is filtered out does not promote the runner-up.
  const isDropped = (cell: Cell) => filters.some(({ targets }) => findCell(targets, cell));
  return { claims, winners: lowest.filter((winner) => !isDropped(winner)), filters, safety };
}
