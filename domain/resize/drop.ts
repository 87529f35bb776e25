import { type Cell, cellOf } from "../guards/cells.ts";
import type { Drop } from "./situation.ts";

/** A filter's entry for these cells, or nothing if there are none. */
export const drop = (name: string, cells: readonly Cell[], metadata?: Record<string, string>): Drop[] =>
  cells.length > 0 ? [{ name, ...(metadata && { metadata }), targets: cells.map(cellOf) }] : [];
