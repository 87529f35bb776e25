import type { Numbers } from "../history/numbers.ts";

/** Whether an Automation's condition counts, for one generation of its spec. Its times are instants. */
export interface Verdict {
  /** That of the stored spec that it was worked out from. */
  format?: number;
  uid: string;
  generation: number;
  /** The Automation is not suspended, a dry run or being deleted. */
  inForce: boolean;
  /** Counts the changes that its targets must hear of. */
  revision: number;
  /** How many of those were only a sequence moving on, which earns a failing target no new budget. */
  stagesPassed?: number;
  changedAt: number;
  /** Absent until first evaluated. */
  matching?: boolean;
  /** It matches on a target's word alone, and no report has yet agreed. */
  presumed?: boolean;
  transition: number;
  /** The latest flips, for status to publish. */
  flips: Flip[];
  /** The last value seen of each key, also of those now missing. */
  known: Record<string, string>;
  /** The keys that have no value now. */
  absent: string[];
  /** Those, and the keys whose value a comparison cannot use, such as text for `below`. */
  missing: string[];
  /** What its tests saw, without the digits of numbers: a change here is a state change. */
  signature: string;
  /** The condition is known to differ from `matching`, and a wait stands between them. */
  trend?: {
    holds: boolean;
    since: number;
    change?: Change;
    drill?: Flip["drill"];
    numbers?: Numbers;
    inherited?: boolean;
    /** Once the wait's time is up: the order of the last report that may still cancel it. */
    cancellableThrough?: number;
  };
  pending?: { matching: boolean; at?: number; waitingFor?: string; awaited?: AwaitedRestores };
  /** During a staged sequence, and with gates for as long as it matches. */
  stage?: Stage;
  /** That of its spec, which is how far a sequence that has ended got. */
  highestStage?: number;
  /** The stages whose edge actions have come due in this transition, in that order. */
  dueStages?: number[];
  drill?: Drill;
  /** After a loss of data: keys whose readings from before this time are outdated, but for the `agreed` value. */
  doubt?: { labels: string[]; before: number; agreed?: Record<string, string> };
  /** Claims made before this time are accounted for: by the end of its last match, or by weighing a forgotten one. */
  endedAt?: number;
  /** When to look again, with no report. */
  wakeAt?: number;
  /** With `during`: the calendar's offset when it was judged. After a step of the clock it is judged again. */
  datedBy?: number;
}

/** What `holding` is while no stage is held: at a gate before the first, or once the last has been released. */
export const NO_STAGE = -1;

export interface Stage {
  /** Claims up to this stage count. */
  holding: number;
  /** When the wait for pods began. */
  since: number;
  /** That wait is over, and the sequence is at a gate or at its end. */
  done?: boolean;
  /** The stage that was let go last, and is not yet known to be Ready. */
  released?: number;
  /** The lowest stage above `holding` that has a gate. */
  gate?: number;
  /** With gates: the Automation's own condition, from whose start `after` counts. */
  condition?: Run;
  /** The `when` of the gate that it is at. */
  gateRun?: Run;
  /** When that gate opens, if nothing changes. */
  opensAt?: number;
  cancellableThrough?: number;
}

/** Something has been true since this instant. */
export interface Run {
  since: number;
  /** Only status says so: Redis has been emptied, and no report has come since. */
  inherited?: boolean;
}

/** Those in `restoreAfter` that a release is waiting for. */
export interface AwaitedRestores {
  ids: string[];
  /** Set once all of them have released: when the wait for their targets ends. */
  readyBy?: number;
}

export interface Change {
  key: string;
  from?: string;
  to?: string;
}

export interface Flip {
  transition: number;
  matching: boolean;
  at: number;
  inForce: boolean;
  /** Absent when no key changed, as after an edit. */
  change?: Change;
  state: Record<string, string>;
  /** For history, until status has published it. Those of an exit are from when the condition ended. */
  numbers?: Numbers;
  /** The report behind it, to measure the reaction. */
  report?: { provider: string; acceptedAt: number };
  drill?: "override" | "override ended";
  /** The spec had just changed. */
  afterEdit?: boolean;
  /** With `exitOnRelease`: a suspension or deletion that counts as an exit, or a resumption as an entry. */
  edit?: "released" | "resumed";
  /** The `dueStages` of the transition that this ends, in case status has not seen them. */
  dueBefore?: number[];
}

export interface Drill {
  expiresAt: number;
  matchingBefore: boolean;
  /** The overridden keys. Absent when only status remembers the drill. */
  labels?: string[];
}

/** A key's current value, from a report or an override. */
export interface CurrentValue {
  value: string;
  acceptedAt: number;
  overriddenUntil?: number;
}

export type StateView = (provider: string, key: string) => CurrentValue | undefined;

/** Equal stamps mean that a target's pass would see the same from this Automation. */
export const stampOf = ({ uid, generation, revision }: Verdict): string => `${uid}:${generation}:${revision}`;

/** Whether a claim at this stage counts. A sequence never lets go on its way in, nor takes hold on its way out. */
export function claimCounts(verdict: Verdict, stage: number, alreadyHeld: boolean): boolean {
  if (!verdict.inForce) return false;
  const { matching } = verdict;
  if (!verdict.stage) return matching === true;
  const reached = stage <= verdict.stage.holding;
  return matching ? reached || alreadyHeld : reached && alreadyHeld;
}

/** Whether this stage is at or behind a gate that has not opened. */
export const isBehindGate = (verdict: Verdict, stage: number): boolean =>
  stage >= (verdict.stage?.gate ?? Infinity);

/**
 * A claim that waits for its stage takes nothing down, but neither does it let a held target rise meanwhile.
 * A stage behind a gate may never come, so it keeps only what is already its own.
 */
export const awaitsStage = (verdict: Verdict, stage: number, alreadyHeld: boolean): boolean =>
  verdict.matching === true &&
  stage > (verdict.stage?.holding ?? Infinity) &&
  (alreadyHeld || !isBehindGate(verdict, stage));

/** Whether its next stage depends on a look at the pods. */
export const awaitsPods = ({ stage }: Verdict): boolean => stage !== undefined && !stage.done;

/** Whether it matches, or still holds a stage on its way back. */
export const isYetToRelease = ({ inForce, matching, stage }: Verdict): boolean =>
  inForce && (matching === true || (stage?.holding ?? NO_STAGE) > NO_STAGE);

/** Whether the verdict is about this very generation of this Automation. */
export const isVerdictOf = (
  verdict: Verdict | undefined,
  { uid, generation }: { uid: string; generation: number },
): verdict is Verdict => verdict?.uid === uid && verdict.generation === generation;
