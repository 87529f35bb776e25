import type { AppliedFilter, FailedCheck } from "../automation/status.ts";

export interface Findings {
  failedChecks: FailedCheck[];
  appliedFilters: AppliedFilter[];
}

/** A pre-check that failed. */
export interface Block {
  check: FailedCheck;
  /** When to try again. Without it the block stands until something changes. */
  retryAt?: number;
  /** When its cause lapses by itself, as a pause does. */
  expiresAt?: number;
}

/** What a blocked scale, suspend or cordon counts as: it keeps a hold and never deepens it, or else sits out. */
export const levelWhenBlocked = (
  claim: number,
  { held, current, baseline }: { held: boolean; current: number; baseline: number },
): number | undefined => (held ? Math.max(current, Math.min(claim, baseline)) : undefined);

/** Entries that are equal, as they tend to be across the pods of a workload, appear once. */
export const distinct = <T>(entries: readonly T[]): T[] => [
  ...new Map(entries.map((entry) => [JSON.stringify(entry), entry])).values(),
];

export const findingsOf = ({ blocks, filters }: { blocks: Block[]; filters: AppliedFilter[] }): Findings => ({
  failedChecks: blocks.map(({ check }) => check),
  appliedFilters: filters,
});

export const mergeFindings = (all: readonly Findings[]): Findings => ({
  failedChecks: distinct(all.flatMap(({ failedChecks }) => failedChecks)),
  appliedFilters: distinct(all.flatMap(({ appliedFilters }) => appliedFilters)),
});

export function earliest(times: readonly (number | undefined)[]): number | undefined {
  const known = times.filter((time) => time !== undefined);
  return known.length > 0 ? Math.min(...known) : undefined;
}

/** When the first of these blocks is worth another look. */
export const wakeTimeOf = (blocks: readonly Block[]): number | undefined =>
  earliest(blocks.map(({ retryAt, expiresAt }) => retryAt ?? expiresAt));
