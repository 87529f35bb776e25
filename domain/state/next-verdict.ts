import { allHold, describeTests, passes, type Test, type Truth } from "../automation/conditions.ts";
import { nextStage, stageAfter } from "./stages.ts";
import type { Backlog } from "./triage.ts";
import type { Change, Drill, Flip, StateView, Verdict } from "./verdict.ts";
import type { VerdictSpec } from "./verdict-spec.ts";

const FLIPS_KEPT = 8;
/** As many as status has room to send edge actions for. */
export const MAX_UNPUBLISHED_FLIPS = 50;
const BACKLOG_RECHECK_MS = 250;

export interface Circumstances {
  state: StateView;
  now: number;
  report?: Flip["report"];
  /** The last moment at which Redis may have lost data. */
  lossAt?: number;
  /** A target shows that it was matching, whatever the verdict says. */
  presumeMatching?: boolean;
  /** Of the spec's providers. Without it, no report is taken to be waiting. */
  backlog?: Backlog;
  /** The latest transition that status is known to have published. */
  published?: number;
}

/** The one rule that moves a verdict, whether a report, an edit or the clock prompts it. */
export function nextVerdict(spec: VerdictSpec, previous: Verdict, circumstances: Circumstances): Verdict {
  const { state, now, report, lossAt = 0, presumeMatching, backlog, published = 0 } = circumstances;
  const edited = spec.generation !== previous.generation;
  const start = {
    ...previous,
    ...(edited && { doubt: undefined }),
    ...(presumeMatching && { matching: true, trend: undefined }),
  };
  const tests = evaluate(spec, start, state);
  const drillEnded = hasDrillEnded(start.drill, tests, now);
  const known = drillEnded ? withoutDrill(start, tests) : tests.known;
  const cause = drillCause(tests, drillEnded);
  const { matching, trend, pending, change } =
    drillEnded && isUndecidable(tests, start)
      ? { matching: start.drill?.matchingBefore, change: lapsedOverride(start, tests) }
      : decide(spec, start, tests, { now, backlog }, cause);

  // A match that is only presumed sends no edge actions. It counts as a flip once a report confirms it.
  const unconfirmed = (presumeMatching || previous.presumed) && !(matching && tests.when);
  const confirmed = previous.presumed && !unconfirmed;
  const flipped = confirmed || (matching ?? false) !== (previous.matching ?? false);
  const transition = previous.transition + (flipped ? 1 : 0);
  const stage = stageAfter(spec, previous, matching ?? false, now);
  const drill = drillAfter(start, tests, drillEnded);
  const moved = edited || matching !== previous.matching || tests.signature !== previous.signature;
  // The wait of a presumed match may have begun on an old report, so its end says nothing about a newer claim.
  const ended = !matching && flipped && !(previous.presumed && previous.trend);
  // An end that Redis replays from an older file says nothing about a claim made since.
  const causedAt = previous.trend?.since ?? report?.acceptedAt ?? now;
  const endedAt = causedAt < lossAt ? causedAt : now;
  const waitEndsAt = waitEnd({ trend, pending }, now, backlog);
  const wakeAt = Math.min(waitEndsAt, drill?.expiresAt ?? Infinity, ...tests.overrides.values());
  const flip: Flip = {
    transition,
    matching: matching ?? false,
    at: now,
    inForce: spec.inForce && previous.inForce && !unconfirmed,
    change,
    state: known,
    report,
    drill: cause ?? previous.trend?.drill,
  };

  return {
    uid: spec.uid,
    generation: spec.generation,
    inForce: spec.inForce,
    revision: previous.revision + (moved ? 1 : 0),
    stagesPassed: previous.stagesPassed,
    changedAt: moved ? now : previous.changedAt,
    matching,
    presumed: (matching && unconfirmed) || undefined,
    transition,
    flips: flipped ? flipsToKeep([...previous.flips, flip], published) : previous.flips,
    known,
    absent: tests.absent,
    missing: tests.missing,
    signature: tests.signature,
    trend,
    pending,
    stage,
    drill,
    doubt: tests.doubt,
    endedAt: ended ? endedAt : previous.endedAt,
    wakeAt: Number.isFinite(wakeAt) ? wakeAt : undefined,
  };
}

const flipsToKeep = (flips: Flip[], published: number): Flip[] =>
  flips
    .filter(({ transition }, at) => transition > published || at >= flips.length - FLIPS_KEPT)
    .slice(-MAX_UNPUBLISHED_FLIPS);

const mayYetBeCancelled = (trend: Verdict["trend"], backlog: Backlog | undefined): boolean =>
  (backlog?.oldestUnhandled ?? Infinity) <= (trend?.cancellableThrough ?? -1);

function waitEnd({ trend, pending }: Match, now: number, backlog: Backlog | undefined): number {
  if (pending?.at === undefined) return Infinity;
  if (pending.at > now) return pending.at;
  return mayYetBeCancelled(trend, backlog) ? now - (now % BACKLOG_RECHECK_MS) + BACKLOG_RECHECK_MS : Infinity;
}

export function withNextStage(spec: VerdictSpec, verdict: Verdict, now: number, awaitsLast = false): Verdict {
  return {
    ...verdict,
    stage: nextStage(spec, verdict, now, awaitsLast),
    revision: verdict.revision + 1,
    stagesPassed: (verdict.stagesPassed ?? 0) + 1,
    changedAt: now,
  };
}

type Match = Pick<Verdict, "matching" | "trend" | "pending"> & { change?: Change };

function decide(
  spec: VerdictSpec,
  previous: Verdict,
  tests: Evaluation,
  { now, backlog }: Pick<Circumstances, "now" | "backlog">,
  drill: Flip["drill"],
): Match {
  const holds = tests.when ?? previous.trend?.holds ?? previous.matching;
  if (holds === undefined || holds === (previous.matching ?? false)) return { matching: holds };

  let trend = previous.trend ?? { holds, since: now, change: tests.change, drill };
  const at = trend.since + (holds ? spec.forMs : spec.clearForMs);
  // A missing key holds everything. But a wait that outlived Redis may never be reported on again, so it runs out.
  const isBlind = tests.when === undefined && !trend.inherited;
  if (now < at || isBlind) return { matching: !holds, trend, pending: { matching: holds, at } };
  // A worker may come to a deadline late, with a report that was accepted in time still waiting.
  if (at > trend.since && backlog)
    trend = { ...trend, cancellableThrough: trend.cancellableThrough ?? backlog.latest };
  if (mayYetBeCancelled(trend, backlog)) return { matching: !holds, trend, pending: { matching: holds, at } };
  if (!holds && !tests.until) {
    return { matching: true, trend, pending: { matching: false, waitingFor: describeTests(spec.until) } };
  }
  return {
    matching: holds,
    change: previous.pending?.waitingFor ? (tests.change ?? trend.change) : trend.change,
  };
}

function hasDrillEnded(drill: Drill | undefined, tests: Evaluation, now: number): boolean {
  if (!drill) return false;
  return drill.labels ? drill.labels.some((label) => !tests.overrides.has(label)) : now >= drill.expiresAt;
}

/** Real reports cannot say where the Automation belongs, so only going back is safe. */
const isUndecidable = (tests: Evaluation, { matching }: Verdict): boolean =>
  tests.when === undefined || (matching === true && !tests.when && tests.until === undefined);

function lapsedOverride({ drill }: Verdict, tests: Evaluation): Change | undefined {
  const key = tests.missing.find((label) => drill?.labels?.includes(label) ?? true);
  return tests.change ?? (key === undefined ? undefined : { key, from: tests.known[key] });
}

function drillAfter({ drill, matching }: Verdict, tests: Evaluation, ended: boolean): Drill | undefined {
  if (tests.overrides.size === 0) return ended || tests.when !== undefined ? undefined : drill;
  return {
    expiresAt: Math.max(...tests.overrides.values()),
    matchingBefore: drill?.matchingBefore ?? matching ?? false,
    labels: [...tests.overrides.keys()],
  };
}

/** What is known once a drill is over: its values were never real, so they must not pass for the last ones. */
function withoutDrill({ drill }: Verdict, { known, absent }: Evaluation): Verdict["known"] {
  const wasInvented = (label: string) => absent.includes(label) && (drill?.labels?.includes(label) ?? true);
  return Object.fromEntries(Object.entries(known).filter(([label]) => !wasInvented(label)));
}

function drillCause(tests: Evaluation, ended: boolean): Flip["drill"] {
  if (tests.overrides.size > 0) return "override";
  return ended ? "override ended" : undefined;
}

/** What a spec's tests see right now. */
export interface Evaluation {
  when: Truth;
  until: Truth;
  known: Record<string, string>;
  absent: string[];
  missing: string[];
  signature: string;
  /** The key that best explains a flip. */
  change?: Change;
  /** Overridden keys, and when each override ends. */
  overrides: Map<string, number>;
  doubt: Verdict["doubt"];
}

const valueIn = (values: Record<string, string>, label: string) =>
  Object.hasOwn(values, label) ? values[label] : undefined;

export function evaluate(spec: VerdictSpec, previous: Verdict, state: StateView): Evaluation {
  const { doubt } = previous;
  const doubted = new Set<string>();
  const overrides = new Map<string, number>();

  const look = (test: Test) => {
    const { label } = test;
    let current = state(test.provider, test.key);
    if (current?.overriddenUntil) overrides.set(label, current.overriddenUntil);
    if (
      doubt?.labels.includes(label) &&
      (!current || current.overriddenUntil || current.acceptedAt < doubt.before)
    ) {
      doubted.add(label);
      if (!current?.overriddenUntil && current?.value !== valueIn(doubt.agreed ?? {}, label))
        current = undefined;
    }
    const before = valueIn(previous.known, label);
    return { test, before, value: current?.value, result: passes(test, current?.value) };
  };
  const when = spec.when.map(look);
  const until = spec.until.map(look);
  const all = [...when, ...until];

  const changed = all.filter(({ value, before }) => value !== undefined && value !== before);
  const decisive = changed.find(({ test, before, result }) => passes(test, before) !== result) ?? changed[0];
  const known = all.flatMap(({ test, before, value = before }) =>
    value === undefined ? [] : [[test.label, value]],
  );
  const missing = all.filter(({ result }) => result === undefined).map(({ test }) => test.label);

  return {
    when: allHold(when.map(({ result }) => result)),
    until: allHold(until.map(({ result }) => result)),
    known: Object.fromEntries(known),
    absent: all.filter(({ value }) => value === undefined).map(({ test }) => test.label),
    missing: [...new Set(missing)].sort(),
    signature: JSON.stringify(all.map(({ test, value, result }) => (test.in ? value : result))),
    change: decisive && { key: decisive.test.label, from: decisive.before, to: decisive.value },
    overrides,
    doubt: doubt && doubted.size > 0 ? { ...doubt, labels: [...doubted] } : undefined,
  };
}
