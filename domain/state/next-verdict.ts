import { describeTerms, windowsIn } from "../automation/conditions.ts";
import { describeAwaited } from "../automation/restore-order.ts";
import { type Calendar, dateOf, instantOf, UNSTEPPED } from "../clock.ts";
import type { Numbers } from "../history/numbers.ts";
import { steadyUntil } from "../windows.ts";
import {
  drillAfter,
  drillCause,
  hasDrillEnded,
  isUndecidable,
  lapsedOverride,
  withoutDrill,
} from "./drills.ts";
import { type Evaluation, evaluate } from "./evaluate.ts";
import { finishStage, highestStageOf, stageAfter, withEntryStagesDue, withExitStagesDue } from "./stages.ts";
import type { AwaitedRestores, Change, Flip, StateView, Verdict } from "./verdict.ts";
import type { VerdictSpec } from "./verdict-spec.ts";
import { type Waited, type Waiting, waitUntil } from "./waits.ts";

const FLIPS_KEPT = 8;
/** As many as status has room to send edge actions for. */
export const MAX_UNPUBLISHED_FLIPS = 50;

/** What only a look at the cluster can tell the rule. */
export interface Sighted {
  /** The pods of the present stage have followed, or its time is up. */
  isStageDone?: boolean;
  /** Who in `restoreAfter` is still not back. */
  awaited?: AwaitedRestores;
  /** A target shows that it was matching, whatever the verdict says. */
  presumeMatching?: boolean;
  /** Likewise, that this stage had started. */
  reached?: number;
}

export interface Circumstances extends Waiting, Sighted {
  state: StateView;
  calendar?: Calendar;
  report?: Flip["report"];
  /** The numeric keys of the providers that the spec names. */
  numbers?(): Numbers | undefined;
  /** The last moment at which Redis may have lost data. */
  lossAt?: number;
  /** The latest transition that status is known to have published. */
  published?: number;
}

/** The one rule that moves a verdict, whether a report, an edit, the clock or the cluster prompts it. */
export function nextVerdict(spec: VerdictSpec, stored: Verdict, circumstances: Circumstances): Verdict {
  const { state, now, calendar = UNSTEPPED, report, lossAt = 0, presumeMatching } = circumstances;
  const previous = circumstances.isStageDone ? { ...stored, ...finishStage(spec, stored, now) } : stored;
  const edited = spec.generation !== previous.generation;
  const start = {
    ...previous,
    ...(edited && { doubt: undefined }),
    ...(presumeMatching && { matching: true, trend: undefined }),
  };
  const date = dateOf(now, calendar);
  const tests = evaluate(spec, start, state, date);
  const drillEnded = hasDrillEnded(start.drill, tests, now);
  const known = drillEnded ? withoutDrill(start, tests) : tests.known;
  const cause = drillCause(tests, drillEnded);
  const match: Match =
    drillEnded && isUndecidable(tests, start)
      ? { matching: start.drill?.matchingBefore, change: lapsedOverride(start, tests) }
      : decide(spec, start, tests, circumstances, cause);
  const { matching, trend, pending, change } = match;
  const sequence = stageAfter(spec, previous, { ...circumstances, matching: matching ?? false, tests });
  const { stage } = sequence;

  // A match that is only presumed sends no edge actions. It counts as a flip once a report confirms it.
  const unconfirmed = (presumeMatching || previous.presumed) && !(matching && tests.when);
  const confirmed = previous.presumed && !unconfirmed;
  const turned = confirmed || (matching ?? false) !== (previous.matching ?? false);
  const edit = spec.exitOnRelease && !unconfirmed ? editThatFlips(spec, previous, matching) : undefined;
  const flip: Flip | undefined =
    turned || edit
      ? {
          transition: previous.transition + 1,
          matching: matching === true && edit !== "released",
          at: now,
          inForce: edit !== undefined || (spec.inForce && previous.inForce && !unconfirmed),
          change: turned ? change : undefined,
          state: known,
          numbers: previous.trend?.numbers ?? circumstances.numbers?.(),
          report,
          drill: cause ?? previous.trend?.drill,
          afterEdit: edited || undefined,
          edit,
          dueBefore: previous.dueStages,
        }
      : undefined;

  const isNews = edited || matching !== previous.matching || tests.signature !== previous.signature;
  const stepped = stage?.holding !== stored.stage?.holding;
  // The wait of a presumed match may have begun on an old report, so its end says nothing about a newer claim.
  const ended = !matching && turned && !(previous.presumed && previous.trend);
  // An end that Redis replays from an older file says nothing about a claim made since.
  const causedAt = previous.trend?.since ?? report?.acceptedAt ?? now;
  const endedAt = causedAt < lossAt ? causedAt : now;
  const drill = drillAfter(start, tests, drillEnded);
  const windows = windowsIn(spec);
  const wakeAt = Math.min(
    ...[match.wakeAt, sequence.wakeAt, drill?.expiresAt].map((at) => at ?? Infinity),
    ...tests.overrides.values(),
    instantOf(steadyUntil(windows, date), calendar),
  );

  return {
    format: spec.format,
    uid: spec.uid,
    generation: spec.generation,
    inForce: spec.inForce,
    revision: previous.revision + (isNews || stepped ? 1 : 0),
    stagesPassed: stepped && !isNews ? (previous.stagesPassed ?? 0) + 1 : previous.stagesPassed,
    changedAt: isNews || stepped ? now : previous.changedAt,
    matching,
    presumed: (matching && unconfirmed) || undefined,
    transition: flip?.transition ?? previous.transition,
    flips: flip ? flipsToKeep([...previous.flips, flip], circumstances.published) : previous.flips,
    known,
    absent: tests.absent,
    missing: tests.missing,
    signature: tests.signature,
    trend,
    pending,
    stage,
    highestStage: highestStageOf(spec),
    dueStages: dueStagesAfter(spec, previous, flip, stage),
    drill,
    doubt: tests.doubt,
    endedAt: ended ? endedAt : previous.endedAt,
    wakeAt: Number.isFinite(wakeAt) ? wakeAt : undefined,
    datedBy: windows.length > 0 ? calendar.offset : undefined,
  };
}

/** With `exitOnRelease`, to let go in mid-match is an exit as far as edge actions go, and to resume is an entry. */
function editThatFlips(
  { inForce }: VerdictSpec,
  previous: Verdict,
  matching: boolean | undefined,
): Flip["edit"] {
  if (inForce === previous.inForce) return undefined;
  if (inForce) return matching ? "resumed" : undefined;
  return previous.matching ? "released" : undefined;
}

function dueStagesAfter(
  spec: VerdictSpec,
  previous: Verdict,
  flip: Flip | undefined,
  stage: Verdict["stage"],
) {
  const due = flip ? undefined : previous.dueStages;
  if (flip?.matching && flip.inForce) return withEntryStagesDue(spec, { stage });
  // Every stage is released at once, also the rest of a restore that was under way.
  const letsGo = spec.exitOnRelease && previous.inForce && !spec.inForce;
  return letsGo && !flip?.matching ? withExitStagesDue(spec, previous, due) : due;
}

const flipsToKeep = (flips: Flip[], published = 0): Flip[] =>
  flips
    .filter(({ transition }, at) => transition > published || at >= flips.length - FLIPS_KEPT)
    .map((flip) => (flip.transition > published ? flip : { ...flip, numbers: undefined }))
    .slice(-MAX_UNPUBLISHED_FLIPS);

type Match = Pick<Verdict, "matching" | "trend" | "pending" | "wakeAt"> & { change?: Change };

/** `matching` follows the condition once every wait is over: `for`; or `clearFor`, `until` and `restoreAfter`. */
function decide(
  spec: VerdictSpec,
  previous: Verdict,
  tests: Evaluation,
  circumstances: Circumstances,
  drill: Flip["drill"],
): Match {
  const holds = tests.when ?? previous.trend?.holds ?? previous.matching;
  if (holds === undefined || holds === (previous.matching ?? false)) return { matching: holds };

  const { now } = circumstances;
  const begun = previous.trend ?? {
    holds,
    since: now,
    change: tests.change,
    drill,
    numbers: holds ? undefined : circumstances.numbers?.(),
  };
  const at = begun.since + (holds ? spec.forMs : spec.clearForMs);
  const timed = { matching: !holds, pending: { matching: holds, at } };
  // A missing key holds everything. But a wait that outlived Redis may never be reported on again, so it runs out.
  if (tests.when === undefined && !begun.inherited)
    return { ...timed, trend: begun, wakeAt: now < at ? at : undefined };
  const { isOver, cancellableThrough, wakeAt }: Waited =
    at > begun.since ? waitUntil(at, begun.cancellableThrough, circumstances) : { isOver: true };
  const trend = { ...begun, cancellableThrough };
  if (!isOver) return { ...timed, trend, wakeAt };

  // A release that waits for others is past `until`, which a key that goes missing does not undo.
  if (!holds && !(tests.until ?? previous.pending?.awaited))
    return { matching: true, trend, pending: { matching: false, waitingFor: describeTerms(spec.until) } };
  const awaited =
    spec.restoreAfter && (circumstances.awaited ?? previous.pending?.awaited ?? { ids: spec.restoreAfter });
  if (!holds && awaited?.ids.length) {
    // The change that let `until` pass is the one that explains the flip.
    const change = previous.pending?.awaited ? trend.change : (tests.change ?? trend.change);
    const pending = { matching: false, waitingFor: describeAwaited(awaited.ids), awaited };
    return { matching: true, trend: { ...trend, change }, pending };
  }
  const awaitedUntil = previous.pending?.waitingFor && !previous.pending.awaited;
  return { matching: holds, change: awaitedUntil ? (tests.change ?? trend.change) : trend.change };
}
