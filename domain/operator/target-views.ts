import { type Calendar, dateOf, type Present } from "../clock.ts";
import type { Failure } from "../holds/budget.ts";
import { findHold } from "../holds/find-hold.ts";
import { levelAfterRelease } from "../holds/fold.ts";
import { heldOf } from "../holds/hold.ts";
import type { TargetRef } from "../holds/kinds/ref.ts";
import type { Target } from "../holds/kinds/target.ts";
import { isReleasePending, type LevelOutcome } from "../holds/outcome.ts";
import { POWER_WORDS } from "../power/hold.ts";
import { claimingIn, type PowerOutcome } from "../power/outcome.ts";
import type { TargetFacts } from "../status/target-facts.ts";
import { formatTime } from "../time.ts";
import { type Findings, isObstructed, levelFindings, powerFindings, resizeFindings } from "./findings.ts";

/** A target that is held, or in trouble. The rest are left out. */
export interface TargetView extends Findings {
  /** `not shed`: it is claimed, and the write fails. `withheld`: only a dry run keeps it from being held. */
  state: "held" | "not shed" | "releasing" | "withheld" | "not held";
  level?: number;
  /** The lowest claim. */
  effective?: number;
  baseline?: number;
  /** Its level once every claim has ended, which `onExit` can set apart from the baseline. */
  returnsTo?: number;
  /** Under `reversal: None`, nothing is put back. */
  staysAsItIs?: boolean;
  /** While it is `withheld` or `not shed`, those that claim it. */
  heldBy: string[];
  claimedAt?: string;
  contestedBy?: string;
  failure?: { error: string; attempts: number; attemptsLeft: number; retryAt?: string };
}

/** What a view needs to know beyond its own target. */
export interface Install {
  dryRun: boolean;
  retry: { attempts: number };
  calendar: Calendar;
  /** When an Automation's latest episode ended, if it has. */
  endedAt(id: string): string | undefined;
  leavesAsItIs(id: string): boolean;
}

const endedSince =
  (claimedAt: string | undefined, { endedAt }: Install) =>
  (id: string) =>
    Boolean(claimedAt && (endedAt(id) ?? "") >= claimedAt);

function failureView(failure: Failure | undefined, { retry, calendar }: Install): TargetView["failure"] {
  if (!failure) return undefined;
  const { error, attempts, spent, retryAt } = failure;
  const attemptsLeft = spent ? 0 : Math.max(1, retry.attempts - attempts);
  return {
    error,
    attempts,
    attemptsLeft,
    retryAt: retryAt === undefined ? undefined : formatTime(dateOf(retryAt, calendar)),
  };
}

export function levelView(ref: TargetRef, outcome: LevelOutcome, install: Install): TargetView {
  const { seen, effective, baseline, heldBy, claimedAt, contestedBy, claims, failure } = outcome;
  const claiming = claims.filter(({ level }) => level !== undefined);
  const isUnshed = failure !== undefined && claiming.length > 0 && effective === undefined;
  const isWithheld = install.dryRun && effective !== undefined && heldBy.length === 0;
  const lowest = isUnshed ? Math.min(...claiming.flatMap(({ level }) => level ?? [])) : effective;
  const isHandedBack = outcome.managedBy || outcome.exemption?.exemptUntil;
  const afterwards = isHandedBack ? baseline : levelAfterRelease(claims, { baseline, claimants: heldBy });
  const isHeld = heldBy.length > 0 || baseline !== undefined;
  const unheld = isWithheld ? "withheld" : "not held";
  const settled = isReleasePending(outcome) ? "releasing" : heldBy.length > 0 ? "held" : unheld;
  return {
    ...levelFindings(ref, { ...outcome, effective: lowest }, endedSince(claimedAt, install)),
    state: isUnshed ? "not shed" : settled,
    level: seen?.level,
    effective: lowest,
    baseline,
    returnsTo: isHeld ? afterwards : undefined,
    staysAsItIs: (afterwards === undefined && baseline !== undefined) || undefined,
    heldBy: isUnshed || isWithheld ? claiming.map(({ id }) => id).sort() : heldBy,
    claimedAt,
    contestedBy,
    failure: failureView(failure, install),
  };
}

/** A held target that no pass has recorded yet, as just after Redis was emptied. */
export function annotatedView(target: Target, present: Present): TargetView {
  const hold = findHold(target, undefined, present);
  return {
    ...levelFindings(target.ref, { claims: [] }),
    state: hold ? "held" : "not held",
    level: target.level,
    baseline: heldOf(target, hold)?.baseline,
    heldBy: hold?.claimants ?? [],
    claimedAt: hold?.claimedAt,
  };
}

/** One workload's resize, as each Automation that names it sees it. */
export function resizeView(
  ref: TargetRef,
  facts: ReadonlyMap<string, TargetFacts>,
  install: Install,
): TargetView {
  const all = [...facts];
  const claiming = all.filter(
    ([, { held, entry }]) =>
      held ||
      entry.exemptUntil ||
      entry.invalidExemption ||
      entry.failedChecks?.length ||
      (!entry.preview && entry.resize?.cells?.some(({ desired }) => desired)),
  );
  const releasing = all.filter(([, { releasePending }]) => releasePending);
  const findings = resizeFindings(
    ref,
    new Map([...claiming, ...releasing].map(([id, { entry }]) => [id, entry])),
  );
  const isSized = findings.resize?.cells?.some(({ effective }) => effective);
  const failure = all.find(([, { failure }]) => failure)?.[1].failure;
  const { pods = 0, podsAtSize = 0 } = findings.resize ?? {};
  const isUnshed = failure && releasing.length === 0 && (isSized ? podsAtSize < pods : claiming.length > 0);
  const sized = install.dryRun ? "withheld" : "held";
  return {
    ...findings,
    state: isUnshed ? "not shed" : isSized ? sized : releasing.length > 0 ? "releasing" : "not held",
    staysAsItIs: (isSized && all.every(([id]) => install.leavesAsItIs(id))) || undefined,
    heldBy: (isSized || isUnshed ? claiming : releasing).map(([id]) => id).sort(),
    failure: failureView(failure, install),
  };
}

export function powerView(ref: TargetRef, outcome: PowerOutcome, install: Install): TargetView {
  const { hold, claims, problem, failure } = outcome;
  const claiming = claimingIn(claims);
  const isWithheld = install.dryRun && claiming.length > 0 && !problem;
  const isUnshed = failure !== undefined && claiming.length > 0 && hold?.phase !== "off";
  const unheld = isWithheld ? "withheld" : "not held";
  const settled = hold ? (hold.released ? "releasing" : "held") : unheld;
  const baseline = hold && POWER_WORDS.indexOf(hold.baseline);
  return {
    ...powerFindings(ref, outcome, endedSince(hold?.claimedAt, install)),
    state: isUnshed ? "not shed" : settled,
    level: hold ? 0 : 1,
    effective: isWithheld || isUnshed || (hold && !hold.released) ? 0 : undefined,
    baseline,
    returnsTo: baseline,
    heldBy: hold?.holders ?? (isWithheld || isUnshed ? claiming : []),
    claimedAt: hold?.claimedAt || undefined,
    failure: failureView(failure, install),
  };
}

export const isWorthShowing = (target: TargetView): boolean =>
  target.state !== "not held" ||
  target.failure !== undefined ||
  target.invalidExemption !== undefined ||
  isObstructed(target);
