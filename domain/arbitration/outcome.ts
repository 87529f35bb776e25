import type { AutomationId } from "../automation/automation.ts";
import { isOlderVersion } from "../resources/object.ts";
import { fingerprintOf, type Target } from "../targets/target.ts";
import type { Failure } from "./budget.ts";
import type { Position } from "./position.ts";

/** What the last pass over a target found and did. Statuses are built from these. */
export interface Outcome {
  /** The target as that pass left it. Absent if it could not be read. */
  seen?: Seen;
  /** The stamps of the Automations that took part. */
  inputs: string;
  positions: Position[];
  heldBy: AutomationId[];
  claimedAt?: string;
  baseline?: number;
  /** The lowest claim. */
  effective?: number;
  managedBy?: string;
  contestedBy?: string;
  failure?: Failure;
}

export interface Seen {
  uid: string;
  resourceVersion: string;
  generation?: number;
  level: number;
  fingerprint: string;
}

export function seenOf(target: Target): Seen {
  const { uid, resourceVersion, generation, level } = target;
  return { uid, resourceVersion, generation, level, fingerprint: fingerprintOf(target) };
}

/** A pass has already seen a later version than this. */
export const isBehind = (target: Target, seen: Seen | undefined): boolean =>
  seen !== undefined && isOlderVersion(target.resourceVersion, seen.resourceVersion);

/** Someone else has created the target, or changed its spec, since a pass saw it. */
export function wasChangedSince(target: Target, seen: Seen | undefined): boolean {
  return !isBehind(target, seen) && fingerprintOf(target) !== seen?.fingerprint;
}

export const inputsOf = (parties: readonly { id: AutomationId; stamp: string }[]): string =>
  parties
    .map(({ id, stamp }) => `${id}=${stamp}`)
    .sort()
    .join(" ");

/** Nothing claims it, and it is not yet back. */
export const isReleasePending = ({ heldBy, positions, baseline }: Outcome): boolean =>
  positions.every(({ claim }) => claim === undefined) && (heldBy.length > 0 || baseline !== undefined);

/** Something that happened to a target, for an Automation's Events and `lastExecution`. */
export interface Notice {
  at: number;
  event?: EventNote;
  /** The pass changed a target. */
  executed?: { onExit: boolean };
}

export interface EventNote {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
}
