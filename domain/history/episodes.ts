import type { Automation } from "../automation/automation.ts";
import { conditionsIn, describeCause } from "../automation/conditions.ts";
import type { Episode } from "../automation/episode.ts";
import type { AutomationSpec } from "../automation/spec.ts";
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
interface Turn
  extends Pick<Flip, "matching" | "state" | "drill" | "numbers">,
    Pick<Episode, "transition" | "endedBy"> {
  time: string;
  /** Later than `time` if its report had to wait for a worker. */
  judgedAt?: string;
}

/** `status.history`, brought up to date. `executedAt` is when a pass last changed one of its targets. */
export function historyOf(facts: Facts, executedAt = ""): Episode[] {
  const past = facts.automation.status.history ?? [];
  let history = past;
  for (const turn of turnsSince(facts)) {
    const [latest, ...older] = history;
    const isOpen = latest !== undefined && !latest.endedAt;
    // Two providers' reports may be judged in another order than they came in.
    const time = later(turn.time, latest?.endedAt ?? latest?.startedAt ?? "");
    if (turn.matching && !isOpen) history = [begin({ ...turn, time }, facts.automation.spec), ...history];
    else if (!turn.matching && isOpen) history = [end(latest, { ...turn, time }, facts), ...older];
  }

  const [latest, ...older] = history;
  if (!latest || latest.restoredAt) return past;
  const writtenAt = later(executedAt, timeOf(facts.verdict.changedAt, facts));
  const followed = latest.endedAt
    ? followRestore(latest, facts, writtenAt)
    : followShed(followCondition(latest, facts), facts, writtenAt);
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
    time: timeOf(Math.min(flip.at, flip.report?.acceptedAt ?? Infinity), facts),
    judgedAt: timeOf(flip.at, facts),
    endedBy: flip.edit ? ("suspension" as const) : flip.afterEdit ? ("edit" as const) : undefined,
  }));
  // To suspend or resume an Automation in mid-match is no flip.
  const now = {
    matching: verdict.inForce && verdict.matching === true,
    time: timeOf(verdict.changedAt, facts),
    transition: verdict.transition,
    state: verdict.known,
    drill: verdict.drill && ("override" as const),
    endedBy: verdict.inForce ? undefined : ("suspension" as const),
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

/** Its history, with the match that an upgrade found under way. That gets no write of its own. */
export function episodesOf({ spec, status }: Automation): Episode[] {
  const inherited = spec ? matchWithoutHistory(status).map((turn) => begin(turn, spec)) : [];
  return status.history ?? inherited.map((episode) => ({ ...episode, targets: status.targetCount ?? 0 }));
}

function begin({ time, transition, state, drill, numbers }: Turn, spec: AutomationSpec): Episode {
  const cause = [...describeCause(conditionsIn(spec).when, state)];
  return {
    startedAt: time,
    transition,
    cause: cause.length > LONGEST_CAUSE ? `${cause.slice(0, LONGEST_CAUSE - 1).join("")}…` : cause.join(""),
    drill: drill === "override" || undefined,
    targets: 0,
    readings: Object.fromEntries(Object.entries(numbers ?? {}).map(([key, start]) => [key, { start }])),
  };
}

function end(episode: Episode, { time, judgedAt = time, endedBy, numbers }: Turn, facts: Facts): Episode {
  return {
    ...episode,
    ...(!episode.shedAt && shedUnseen(episode, judgedAt, facts)),
    endedAt: time,
    endedBy,
    readings: withEnds(episode.readings, numbers),
  };
}

/** Ends that it already has are from when its condition ended, and so stay. */
function withEnds(readings: Episode["readings"] = {}, numbers: Numbers = {}): Episode["readings"] {
  if (Object.values(readings).some(({ end }) => end !== undefined)) return readings;
  const keys = [...new Set([...Object.keys(readings), ...Object.keys(numbers)])];
  const kept = keys.slice(0, Math.max(Object.keys(readings).length, Object.keys(numbers).length));
  const ends = new Map(Object.entries(numbers));
  return Object.fromEntries(kept.map((key) => [key, { start: readings[key]?.start, end: ends.get(key) }]));
}

/** While a release waits, status keeps the last readings of the outage, since Redis may not. */
function followCondition(episode: Episode, { verdict: { pending, trend, drill } }: Facts): Episode {
  if (pending) return { ...episode, readings: withEnds(episode.readings, trend?.numbers) };
  const starts = Object.entries(episode.readings ?? {}).map(([key, { start }]) => [key, { start }]);
  return { ...episode, readings: Object.fromEntries(starts), drill: drill && episode.drill };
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

  const failing = failingAmong(reached);
  const next = { ...episode, targets, ...listFailed(failing), notShed: failing.length || undefined };
  const isFurther = stage > (episode.stageReached ?? NO_STAGE);
  const hasRecovered = failing.length < (episode.notShed ?? 0);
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
  const { failed = [], notShed = 0 } = episode;
  const unshed = failed.slice(0, notShed);
  return {
    ...episode,
    ...listFailed([...new Set([...unshed, ...failingAmong(stillHeld)])], notShed - unshed.length),
    restoredAt: stillHeld.length === 0 ? later(writtenAt, episode.endedAt ?? "") : undefined,
  };
}

const failingAmong = (targets: TargetFacts[]) => [
  ...new Set(targets.flatMap(({ failure, entry }) => (failure ? entry.ref : []))),
];

function listFailed(refs: string[], unnamed = 0): Pick<Episode, "failed" | "failedCount"> {
  const [failed, total] = [refs.slice(0, FAILED_LISTED), refs.length + unnamed];
  return { failed, failedCount: total > failed.length ? total : undefined };
}
