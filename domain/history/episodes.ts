import { conditionsIn, describeCause } from "../automation/conditions.ts";
import type { Episode } from "../automation/episode.ts";
import type { AutomationStatus } from "../automation/status.ts";
import { type Flip, NO_STAGE } from "../state/verdict.ts";
import { type Facts, isCaughtUp, timeOf } from "../status/facts.ts";
import { isEqual, withoutEmpty } from "../status/merge-patch.ts";
import { unpublishedFlips } from "../status/outbox.ts";
import type { TargetFacts } from "../status/target-facts.ts";
import { fitHistory, LONGEST_CAUSE } from "./fit.ts";
import type { Numbers } from "./numbers.ts";

const FAILED_LISTED = 10;

/** A moment at which an Automation may have begun or ceased to claim. */
type Turn = Pick<Flip, "matching" | "state" | "drill" | "numbers"> & { time: string; transition?: number };

/** `status.history`, brought up to date. `executedAt` is when a pass last changed one of its targets. */
export function historyOf(facts: Facts, executedAt = ""): Episode[] {
  const past = facts.automation.status.history ?? [];
  let history = past;
  for (const turn of turnsSince(facts)) {
    const [latest, ...older] = history;
    const isOpen = latest !== undefined && !latest.endedAt;
    if (turn.matching && !isOpen) history = [begin(turn, facts), ...history];
    else if (!turn.matching && isOpen) history = [end(latest, turn, facts), ...older];
  }

  const [latest, ...older] = history;
  if (!latest || latest.restoredAt) return past;
  const writtenAt = later(executedAt, timeOf(facts.verdict.changedAt, facts));
  const followed = (latest.endedAt ? followRestore : followShed)(latest, facts, writtenAt);
  const next = withoutEmpty([followed, ...older]);
  return isEqual(next, past) ? past : fitHistory(next);
}

const later = (a: string, b: string) => (a > b ? a : b);

/** Every flip since status was written, between how things stood then and how they stand now. */
function turnsSince(facts: Facts): Turn[] {
  const { automation, verdict } = facts;
  const flips = unpublishedFlips(facts).map((flip) => ({
    ...flip,
    matching: flip.matching && (flip.inForce || verdict.inForce),
    time: timeOf(flip.at, facts),
  }));
  // To suspend or resume an Automation in mid-match is no flip.
  const now = {
    matching: verdict.inForce && verdict.matching === true,
    time: timeOf(verdict.changedAt, facts),
    transition: verdict.transition,
    state: verdict.known,
    drill: verdict.drill && ("override" as const),
  };
  return [...matchWithoutHistory(automation.status), ...flips, now];
}

/** A status from a release that kept no history still says since when it has matched. */
function matchWithoutHistory(status: AutomationStatus): Turn[] {
  const { history, matching, lastTransition, transition, observedState = {}, drill, conditions } = status;
  const isInForce = !conditions?.some(({ reason }) => reason === "Suspended" || reason === "DryRun");
  return !history && matching && isInForce && lastTransition?.time
    ? [{ matching, time: lastTransition.time, transition, state: observedState, drill: drill && "override" }]
    : [];
}

function begin({ time, transition, state, drill, numbers }: Turn, { automation }: Facts): Episode {
  const cause = [...describeCause(conditionsIn(automation.spec).when, state)];
  return {
    startedAt: time,
    transition,
    cause: cause.length > LONGEST_CAUSE ? `${cause.slice(0, LONGEST_CAUSE - 1).join("")}…` : cause.join(""),
    drill: drill === "override" || undefined,
    targets: 0,
    readings: Object.fromEntries(Object.entries(numbers ?? {}).map(([key, start]) => [key, { start }])),
  };
}

function end(episode: Episode, { time, numbers = {} }: Turn, facts: Facts): Episode {
  return {
    ...episode,
    ...(!episode.shedAt && shedUnseen(episode, time, facts)),
    endedAt: time,
    // What was still being tried has now failed for good.
    retrying: undefined,
    readings: withEnds(episode.readings, numbers),
  };
}

function withEnds(readings: Episode["readings"] = {}, numbers: Numbers): Episode["readings"] {
  const keys = [...new Set([...Object.keys(readings), ...Object.keys(numbers)])];
  const kept = keys.slice(0, Math.max(Object.keys(readings).length, Object.keys(numbers).length));
  const ends = new Map(Object.entries(numbers));
  return Object.fromEntries(kept.map((key) => [key, { start: readings[key]?.start, end: ends.get(key) }]));
}

/** Of an episode that was over before status saw its shed, only the passes' notices tell. */
function shedUnseen({ startedAt, targets }: Episode, endedAt: string, facts: Facts): Partial<Episode> {
  const { matching, targetCount = 0 } = facts.automation.status;
  // A match from before there was history has none left, but status has counted its targets.
  if (matching && !facts.automation.status.history) return { targets: targetCount };
  const times = facts.notices
    .flatMap(({ executed, at }) => (executed && !executed.onExit ? timeOf(at, facts) : []))
    .filter((time) => startedAt <= time && time <= endedAt);
  return { shedAt: times.at(-1), targets: Math.max(targets, Math.min(times.length, facts.targets.length)) };
}

function followShed(episode: Episode, facts: Facts, writtenAt: string): Episode {
  const { stage: sequence, highestStage = 0 } = facts.verdict;
  const stage = sequence?.holding ?? highestStage;
  if (stage === NO_STAGE) return episode;
  const reached = facts.targets.filter((target) => (target.stage ?? 0) <= stage);
  const taken = new Set(reached.flatMap(({ held, failure, entry }) => (held || failure ? entry.ref : [])));
  const targets = Math.max(episode.targets, taken.size);
  if (!isCaughtUp(facts)) return { ...episode, targets };

  const next = { ...episode, targets, ...failuresAfter(episode, reached) };
  const isFurther = stage > (episode.stageReached ?? NO_STAGE);
  const hasRecovered = episode.retrying?.some((ref) => !next.failed?.includes(ref));
  // A target that is newly selected, or repaired after drift, does not make the shed later.
  if (!isFurther && !hasRecovered && (episode.shedAt || targets === 0)) return next;
  const at = later(writtenAt, episode.startedAt);
  const earlier = (episode.stages ?? []).filter((each) => each.stage < stage);
  return {
    ...next,
    shedAt: targets > 0 ? at : undefined,
    stageReached: stage,
    stages: highestStage > 0 ? [...earlier, { stage, at, targets }] : undefined,
  };
}

function followRestore(episode: Episode, facts: Facts, writtenAt: string): Episode {
  if (!isCaughtUp(facts)) return episode;
  const stillHeld = facts.targets.filter(({ held, releasePending }) => held || releasePending);
  return {
    ...episode,
    ...failuresAfter(episode, stillHeld),
    restoredAt: stillHeld.length === 0 ? later(writtenAt, episode.endedAt ?? "") : undefined,
  };
}

/** A target stays listed once it has spent its budget. One that succeeds within it has not failed. */
function failuresAfter({ failed = [], retrying = [], failedCount = 0 }: Episode, targets: TargetFacts[]) {
  const failing = targets.filter(({ failure }) => failure);
  const final = new Set([
    ...failed.filter((ref) => !retrying.includes(ref)),
    ...failing.flatMap(({ entry, failure }) => (failure?.spent ? entry.ref : [])),
  ]);
  const all = [...new Set([...final, ...failing.map(({ entry }) => entry.ref)])];
  const listed = all.slice(0, FAILED_LISTED);
  const total = Math.max(all.length, retrying.length === 0 ? failedCount : 0);
  return {
    failed: listed,
    failedCount: total > listed.length ? total : undefined,
    retrying: listed.filter((ref) => !final.has(ref)),
  };
}
