import type { Automation } from "../automation/automation.ts";
import { passes } from "../automation/conditions.ts";
import type { AutomationStatus } from "../automation/status.ts";
import { type Calendar, dateOf, instantOf, UNSTEPPED, waitingSince, writtenBy } from "../clock.ts";
import { parseTime } from "../time.ts";
import { nextVerdict } from "./next-verdict.ts";
import type { StateView, Verdict } from "./verdict.ts";
import type { VerdictSpec } from "./verdict-spec.ts";

export interface Recovery {
  state: StateView;
  now: number;
  /** The last moment at which Redis may have lost data: a dropped connection, a flush, or our own start. */
  lossAt: number;
  calendar?: Calendar;
}

/**
 * From when a report is surely newer than something that the cluster dates to a whole second. Within that
 * second, and when the writer's clock was ahead, a report is newer if Redis accepted it after the loss.
 */
export function trustedFrom(
  date: number,
  { now, lossAt, calendar = UNSTEPPED }: Omit<Recovery, "state">,
): number {
  const second = writtenBy(date, now, calendar);
  return Math.min(second + 1_000, Math.max(lossAt, second <= now ? second : 0));
}

/** Status has seen a flip that the verdict has not, so Redis has gone back in time. */
export const isBehindStatus = (verdict: Verdict, status: AutomationStatus): boolean =>
  (status.transition ?? 0) > verdict.transition;

/** Where to start when Redis has no verdict, or an outdated one: from what status last said. */
export function verdictFromStatus(spec: VerdictSpec, status: AutomationStatus, recovery: Recovery): Verdict {
  const { matching, presumed, pending, stage, drill, observedState: known = {} } = status;
  const { now, calendar = UNSTEPPED } = recovery;
  const since = (date: number) => waitingSince(date, now, calendar);
  const flippedAt = parseTime(status.lastTransition?.time);
  const afterFlip = flippedAt === undefined ? undefined : trustedFrom(flippedAt, recovery);
  // A flip that is dated ahead shows that the time of day has been set back, which must not stretch a drill.
  const setBackBy = Math.max(0, (flippedAt ?? 0) - dateOf(now, calendar));
  const wait = pending?.matching ? spec.forMs : spec.clearForMs;
  // Also keys with no reading yet: an older file can hold their reports as jobs that are still to run.
  const labels = [...spec.when, ...spec.until]
    .map(({ label }) => label)
    .filter((label) => presumed || Object.hasOwn(known, label));
  return {
    uid: spec.uid,
    generation: spec.generation,
    inForce: spec.inForce,
    revision: 0,
    changedAt: now,
    matching,
    presumed,
    transition: status.transition ?? 0,
    flips: [],
    known,
    absent: [],
    missing: [],
    signature: "",
    trend: pending && {
      holds: pending.matching,
      since: pending.at === undefined ? 0 : since((parseTime(pending.at) ?? 0) - wait),
      inherited: true,
    },
    stage: stage && { holding: stage.holding, since: since(parseTime(stage.since) ?? Infinity) },
    drill: drill && {
      expiresAt: instantOf((parseTime(drill.expiresAt) ?? 0) - setBackBy, calendar),
      matchingBefore: drill.matchingBefore,
    },
    doubt:
      afterFlip === undefined
        ? undefined
        : { labels, before: afterFlip, agreed: presumed ? undefined : known },
    // A staged release that is under way explains the claims from before it began.
    endedAt: stage && !matching ? (afterFlip ?? now) : undefined,
  };
}

/** Whether a claim made at this time could be one that Redis has forgotten. */
export const cannotExplainClaim = (verdict: Verdict, trusted: number): boolean =>
  verdict.inForce && (!verdict.matching || verdict.presumed === true) && (verdict.endedAt ?? -1) < trusted;

/** A target names this Automation and Redis does not know why: it matches until a newer report ends it. */
export function withForgottenClaim(spec: VerdictSpec, verdict: Verdict, trusted: number, recovery: Recovery) {
  const { state, now } = recovery;
  const wouldEnd = [
    ...spec.when.filter((test) => passes(test, state(test.provider, test.key)?.value) === false),
    ...spec.until,
  ];
  const labels = wouldEnd.map(({ label }) => label);
  const stillAgreed = Object.entries(verdict.doubt?.agreed ?? {}).filter(
    ([label]) => !labels.includes(label),
  );
  const doubt = {
    labels: [...labels, ...(verdict.doubt?.labels ?? [])],
    before: Math.max(trusted, verdict.doubt?.before ?? 0),
    agreed: Object.fromEntries(stillAgreed),
  };
  const next = nextVerdict(spec, { ...verdict, doubt }, { state, now, presumeMatching: !verdict.matching });
  // This answers for claims as old as this one only. Another target may show one that is newer than the report.
  return { ...next, endedAt: trusted };
}

/** Whether the ledger has yet to hear of something that this Automation shows. */
export const needsRegistration = (automation: Automation, verdict: Verdict | undefined): boolean =>
  verdict?.uid !== automation.uid ||
  verdict.generation < automation.generation ||
  isBehindStatus(verdict, automation.status);
