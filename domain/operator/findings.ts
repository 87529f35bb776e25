import type { AppliedFilter, FailedCheck, KeeperStatus, TargetStatus } from "../automation/status.ts";
import { distinct } from "../guards/findings.ts";
import { isBlocked, reversalLevel } from "../holds/claim.ts";
import type { Exemption } from "../holds/exemption.ts";
import { describeLevel, type LevelWords } from "../holds/kinds/kind.ts";
import { kindOf, type TargetRef } from "../holds/kinds/ref.ts";
import type { LevelOutcome } from "../holds/outcome.ts";
import { POWER_WORDS } from "../power/hold.ts";
import { claimingIn, type PowerOutcome, powerStatusOf } from "../power/outcome.ts";
import { count, listSome } from "../wording.ts";

/** Why a target is not simply where one Automation asks. `status` and `plan` both give these. */
export interface Findings extends Omit<Exemption, "wakeAt"> {
  ref: TargetRef;
  /** Those that ask for another level than the one that wins. */
  outvoted: { id: string; wants?: number; hasEnded?: boolean }[];
  /** Those that outvote them. */
  winners?: string[];
  failedChecks: FailedCheck[];
  appliedFilters: AppliedFilter[];
  managedBy?: string;
  protected?: boolean;
  losesData?: boolean;
  /** The cause behind either of those. */
  why?: string;
  keepers?: KeeperStatus[];
  /** For a further kind, which the command that shows this may not know. */
  words?: LevelWords;
  /** Those whose claim a guard or its volumes keep from taking effect. */
  blocked?: string[];
  /** Present when this is about the size of its pods, and not its level. */
  resize?: TargetStatus["resize"];
  /** Present when this is about a machine's power. */
  power?: TargetStatus["power"];
}

/** `endedInHold` says whether an Automation's condition has ended since the target was first held. */
export function levelFindings(
  ref: TargetRef,
  { claims, effective, baseline, managedBy, keepers, exemption }: Omit<LevelOutcome, "heldBy">,
  endedInHold: (id: string) => boolean = () => false,
): Findings {
  const outvoted = claims.flatMap((claim) => {
    const isIdle = claim.offers && !claim.active && claim.level === undefined;
    const hasEnded = (isIdle && endedInHold(claim.id)) || undefined;
    // One that has had no part in this hold, and would only restore the baseline, has asked for nothing.
    const asksForReturn = isIdle && (hasEnded || claim.reversal !== "baseline");
    const wants = claim.level ?? (asksForReturn ? reversalLevel(claim, baseline) : undefined);
    return wants === undefined || effective === undefined || wants === effective
      ? []
      : { id: claim.id, wants, hasEnded };
  });
  const winners = claims.flatMap(({ id, level }) => (level !== undefined && level === effective ? id : []));
  const blocked = claims.filter((claim) => isBlocked(claim, effective)).map(({ id }) => id);
  const { isBuiltIn, words } = kindOf(ref);
  return {
    ref,
    words: isBuiltIn ? undefined : words,
    keepers,
    exemptUntil: exemption?.exemptUntil,
    invalidExemption: exemption?.invalidExemption,
    why: claims.find(({ why }) => why)?.why,
    outvoted,
    winners: outvoted.length > 0 ? winners.sort() : undefined,
    failedChecks: distinct(claims.flatMap(({ failedChecks = [] }) => failedChecks)),
    appliedFilters: distinct(claims.flatMap(({ appliedFilters = [] }) => appliedFilters)),
    managedBy: claims.some(({ active }) => active) ? managedBy : undefined,
    protected: claims.some((claim) => claim.protected) || undefined,
    losesData: claims.some(({ losesData }) => losesData) || undefined,
    blocked: blocked.length > 0 ? blocked : undefined,
  };
}

/** One workload's resize, from the entry of each Automation that claims it. */
export function resizeFindings(ref: TargetRef, entries: ReadonlyMap<string, TargetStatus>): Findings {
  const all = [...entries.values()];
  const { pods = 0, podsAtSize = 0 } = all[0]?.resize ?? {};
  const cells = all
    .flatMap(({ resize }) => resize?.cells ?? [])
    .map(({ desired, ...cell }) => (cell.effective === undefined ? { ...cell, desired } : cell));
  const winners = distinct(all.flatMap(({ deferredBy = [] }) => deferredBy)).sort();
  return {
    ref,
    outvoted: [...entries].flatMap(([id, { deferredBy }]) => (deferredBy?.length ? { id } : [])),
    winners: winners.length > 0 ? winners : undefined,
    failedChecks: distinct(all.flatMap(({ failedChecks = [] }) => failedChecks)),
    appliedFilters: distinct(all.flatMap(({ appliedFilters = [] }) => appliedFilters)),
    exemptUntil: all[0]?.exemptUntil,
    invalidExemption: all[0]?.invalidExemption,
    resize: { pods, podsAtSize, cells: distinct(cells) },
  };
}

export function powerFindings(
  ref: TargetRef,
  outcome: Omit<PowerOutcome, "heldBy">,
  endedInHold: (id: string) => boolean = () => false,
): Findings {
  const { claims, problem, exemption, hold } = outcome;
  const winners = claimingIn(claims);
  const isKeptOff = hold?.baseline === "on" && winners.length > 0;
  const ended = claims.filter(({ id, active }) => isKeptOff && !active && endedInHold(id));
  const blocked = claims.flatMap(({ id, active, counts }) => (active && (problem || !counts) ? id : []));
  return {
    ...levelFindings(ref, { claims: [], exemption }),
    words: POWER_WORDS,
    outvoted: ended.map(({ id }) => ({ id, wants: POWER_WORDS.indexOf("on"), hasEnded: true })),
    winners: ended.length > 0 ? winners : undefined,
    failedChecks: distinct(claims.flatMap(({ failedChecks = [] }) => failedChecks)),
    blocked: blocked.length > 0 ? blocked : undefined,
    power: powerStatusOf(outcome),
  };
}

/** Something stands between a claim and its target. */
export const isObstructed = (findings: Findings): boolean =>
  Boolean(findings.managedBy || findings.protected || findings.losesData || findings.exemptUntil) ||
  findings.power?.reason !== undefined ||
  findings.failedChecks.length + findings.appliedFilters.length > 0;

/** Such as `app requests.cpu → 100m`. */
export function describeCells({ resize }: Findings): string {
  return (resize?.cells ?? [])
    .map(
      ({ container, usage, resource, effective, desired }) =>
        `${container} ${usage}.${resource} → ${effective ?? `${desired} (not applied)`}`,
    )
    .join(", ");
}

export const describeCheck = ({ name, message }: FailedCheck): string =>
  message ? `${name}: ${message}` : name;

/** A level of the target that these findings are about, in words. */
export const describeLevelOf = ({ ref, words }: Findings, level: number): string =>
  describeLevel({ words: words ?? kindOf(ref).words }, level);

const describeKeeper = ({ ref, held, problem }: KeeperStatus): string =>
  `keeper ${ref}${held ? " is held back" : ""}${problem ? `: ${problem}` : ""}`;

export function describeFindings(findings: Findings): string[] {
  const { outvoted, winners = [], failedChecks, appliedFilters, managedBy, keepers = [], power } = findings;
  return [
    ...(findings.exemptUntil ? [`exempt until ${findings.exemptUntil}`] : []),
    ...(managedBy ? [`left to ${managedBy}`] : []),
    ...(findings.protected ? ["protected, so it is never taken to zero"] : []),
    ...(findings.losesData ? [`declined (TargetWouldLoseData): ${findings.why}`] : []),
    ...(power?.podsLeft ? [`${count(power.podsLeft, "pod")} still to go`] : []),
    ...(power?.reason ? [`${power.reason}: ${power.message}`] : []),
    ...keepers.map(describeKeeper),
    ...failedChecks.map((check) => `blocked by ${describeCheck(check)}`),
    ...appliedFilters.map((filter) => `filtered by ${describeCheck(filter)}`),
    ...outvoted.map(({ id, wants, hasEnded }) => {
      const by = winners.length > 0 ? ` by ${listSome(winners)}` : "";
      const wish = wants === undefined ? "" : `: it wants ${describeLevelOf(findings, wants)}`;
      return `${id} ${hasEnded ? "has ended, but is" : "is"} outvoted${by}${wish}`;
    }),
  ];
}
