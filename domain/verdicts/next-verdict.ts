import { describeTests } from "../automation/conditions.ts";
import type { Backlog } from "../reports/triage.ts";
import { drillAfter, drillCause, hasEnded, isUndecidable, lapsedOverride, withoutDrill } from "./drills.ts";
import { type Observation, observe } from "./observation.ts";
import { nextStage, stageAfter } from "./stages.ts";
import type { Subject } from "./subject.ts";
import type { Change, Flip, StateView, Verdict } from "./verdict.ts";

const FLIPS_KEPT = 8;
/** As many as status has room to send edge actions for. */
export const MAX_UNANNOUNCED_FLIPS = 50;
const BACKLOG_RECHECK_MS = 250;

export interface Circumstances {
  state: StateView;
  now: number;
  report?: Flip["report"];
  /** The last moment at which Redis may have lost data. */
  lossAt?: number;
  /** A target shows that it was matching, whatever the verdict says. */
  presumeMatching?: boolean;
  /** Of the subject's providers. Without it, no report is taken to be waiting. */
  backlog?: Backlog;
  /** The latest transition that status is known to have announced. */
  announced?: number;
}

/** The one rule that moves a verdict, whether a report, an edit or the clock prompts it. */
export function nextVerdict(subject: Subject, previous: Verdict, circumstances: Circumstances): Verdict {
  const { state, now, report, lossAt = 0, presumeMatching, backlog, announced = 0 } = circumstances;
  const edited = subject.generation !== previous.generation;
  const start = {
    ...previous,
    ...(edited && { doubt: undefined }),
    ...(presumeMatching && { matching: true, trend: undefined }),
  };
  const seen = observe(subject, start, state);
  const drillEnded = hasEnded(start.drill, seen, now);
  const known = drillEnded ? withoutDrill(start, seen) : seen.known;
  const cause = drillCause(seen, drillEnded);
  const { matching, trend, pending, change } =
    drillEnded && isUndecidable(seen, start)
      ? { matching: start.drill?.matchingBefore, change: lapsedOverride(start, seen) }
      : decide(subject, start, seen, { now, backlog }, cause);

  // Nobody saw a presumed match begin, so neither end of it sends anything. A report that agrees is its entry.
  const unconfirmed = (presumeMatching || previous.presumed) && !(matching && seen.when);
  const confirmed = previous.presumed && !unconfirmed;
  const flipped = confirmed || (matching ?? false) !== (previous.matching ?? false);
  const transition = previous.transition + (flipped ? 1 : 0);
  const stage = stageAfter(subject, previous, matching ?? false, now);
  const drill = drillAfter(start, seen, drillEnded);
  const moved = edited || matching !== previous.matching || seen.signature !== previous.signature;
  const ended = !matching && (flipped || presumeMatching);
  // An end that Redis replays from an older file says nothing about a claim made since.
  const causedAt = previous.trend?.since ?? report?.acceptedAt ?? now;
  const endedAt = causedAt < lossAt ? causedAt : now;
  const waitEndsAt = waitEnd({ trend, pending }, now, backlog);
  const wakeAt = Math.min(waitEndsAt, drill?.expiresAt ?? Infinity, ...seen.overrides.values());
  const flip: Flip = {
    transition,
    matching: matching ?? false,
    at: now,
    inForce: subject.inForce && previous.inForce && !unconfirmed,
    change,
    state: known,
    report,
    drill: cause ?? previous.trend?.drill,
  };

  return {
    uid: subject.uid,
    generation: subject.generation,
    inForce: subject.inForce,
    revision: previous.revision + (moved ? 1 : 0),
    stagesPassed: previous.stagesPassed,
    changedAt: moved ? now : previous.changedAt,
    matching,
    presumed: (matching && unconfirmed) || undefined,
    transition,
    flips: flipped ? flipsToKeep([...previous.flips, flip], announced) : previous.flips,
    known,
    absent: seen.absent,
    missing: seen.missing,
    signature: seen.signature,
    trend,
    pending,
    stage,
    drill,
    doubt: seen.doubt,
    endedAt: ended ? endedAt : previous.endedAt,
    wakeAt: Number.isFinite(wakeAt) ? wakeAt : undefined,
  };
}

const flipsToKeep = (flips: Flip[], announced: number): Flip[] =>
  flips
    .filter(({ transition }, at) => transition > announced || at >= flips.length - FLIPS_KEPT)
    .slice(-MAX_UNANNOUNCED_FLIPS);

const mayYetBeCancelled = (trend: Verdict["trend"], backlog: Backlog | undefined): boolean =>
  (backlog?.oldestUnhandled ?? Infinity) <= (trend?.cancellableThrough ?? -1);

function waitEnd({ trend, pending }: Decision, now: number, backlog: Backlog | undefined): number {
  if (pending?.at === undefined) return Infinity;
  if (pending.at > now) return pending.at;
  return mayYetBeCancelled(trend, backlog) ? now - (now % BACKLOG_RECHECK_MS) + BACKLOG_RECHECK_MS : Infinity;
}

export function withNextStage(subject: Subject, verdict: Verdict, now: number, awaitsLast = false): Verdict {
  return {
    ...verdict,
    stage: nextStage(subject, verdict, now, awaitsLast),
    revision: verdict.revision + 1,
    stagesPassed: (verdict.stagesPassed ?? 0) + 1,
    changedAt: now,
  };
}

type Decision = Pick<Verdict, "matching" | "trend" | "pending"> & { change?: Change };

function decide(
  subject: Subject,
  previous: Verdict,
  seen: Observation,
  { now, backlog }: Pick<Circumstances, "now" | "backlog">,
  drill: Flip["drill"],
): Decision {
  const holds = seen.when ?? previous.trend?.holds ?? previous.matching;
  if (holds === undefined || holds === (previous.matching ?? false)) return { matching: holds };

  let trend = previous.trend ?? { holds, since: now, change: seen.change, drill };
  const at = trend.since + (holds ? subject.forMs : subject.clearForMs);
  // A missing key holds everything. But a wait that outlived Redis may never be reported on again, so it runs out.
  const isBlind = seen.when === undefined && !trend.inherited;
  if (now < at || isBlind) return { matching: !holds, trend, pending: { matching: holds, at } };
  // A worker may come to a deadline late, with a report that was accepted in time still waiting.
  if (at > trend.since && backlog)
    trend = { ...trend, cancellableThrough: trend.cancellableThrough ?? backlog.latest };
  if (mayYetBeCancelled(trend, backlog)) return { matching: !holds, trend, pending: { matching: holds, at } };
  if (!holds && !seen.until) {
    return { matching: true, trend, pending: { matching: false, waitingFor: describeTests(subject.until) } };
  }
  return {
    matching: holds,
    change: previous.pending?.waitingFor ? (seen.change ?? trend.change) : trend.change,
  };
}
