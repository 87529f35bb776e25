import type { Automation } from "../../automation/automation.ts";
import { conditionsIn, isTest, leavesIn } from "../../automation/conditions.ts";
import type { Episode } from "../../automation/episode.ts";
import type { Occurrence } from "../../automation/status.ts";
import type { TargetRef } from "../../holds/kinds/ref.ts";
import { UPS_NUMBERS } from "../../providers/ups/numbers.ts";
import type { StateView, Verdict } from "../../state/verdict.ts";
import { keyReader } from "../../templates/state-keys.ts";
import { parseTime } from "../../time.ts";
import { type HoldNow, type ToldTarget, tellTargets } from "./targets.ts";

/** How things stand when an action is sent, which may be long after its transition. */
export interface Surroundings {
  date: number;
  /** An IANA name. Default: the process's own. */
  timeZone?: string;
  current?: StateView;
  verdict?: Verdict;
  holds?: readonly HoldNow[];
}

/** What there is to tell of an occurrence, for templates and for the default message. */
export interface Story {
  automation: Automation;
  occurrence: Occurrence;
  episode?: Episode;
  /** The Automation has flipped since, so the targets of now say nothing of this transition. */
  isOutdated: boolean;
  isDrill: boolean;
  /** Without those that were not shed. */
  targets: ToldTarget[];
  notShed: TargetRef[];
  targetCount: number;
  failed: TargetRef[];
  failedCount: number;
  stage: number;
  /** Only on exit, and if there is an episode. */
  durationMs?: number;
  readings: Record<string, string>;
  /** The value that a key has now. */
  valueNow(name: string): string | undefined;
}

export function storyOf(automation: Automation, occurrence: Occurrence, around: Surroundings): Story {
  const { spec, status } = automation;
  const { transition, matching } = occurrence;
  const { verdict, current, holds = [] } = around;
  const episode = status.history?.find((each) => (each.transition ?? 0) <= transition);
  const isOutdated = Math.max(status.transition ?? 0, verdict?.transition ?? 0) > transition;

  const reached = matching && !isOutdated ? verdict?.stage?.holding : reachedIn(episode);
  const all = tellTargets(holds, automation, matching && !isOutdated, reached ?? Infinity);
  const targets = all.filter(({ effect }) => effect !== "not shed");
  const failing = isOutdated ? [] : targets.flatMap(({ ref, effect }) => (effect === "failed" ? ref : []));
  // While it sheds, the targets know best. Afterwards only the episode remembers what could not be shed.
  const recorded = matching && !isOutdated ? undefined : episode;
  const unshed = recorded?.failed?.slice(0, isOutdated ? undefined : (recorded.notShed ?? 0)) ?? [];
  const failed = [...new Set([...failing, ...unshed])];

  const readKey = spec && keyReader(spec, (provider, key) => current?.(provider, key)?.value);
  const valueNow = (name: string) => readKey?.(name) || undefined;
  const tests = spec ? leavesIn(conditionsIn(spec).when).filter(isTest) : [];
  const isOverridden =
    !isOutdated && tests.some(({ provider, key }) => current?.(provider, key)?.overriddenUntil);
  return {
    automation,
    occurrence,
    episode,
    isOutdated,
    // An override can also end a real outage, on paper.
    isDrill: matching && episode ? episode.drill === true : episode?.drill === true || isOverridden,
    targets,
    notShed: all.flatMap(({ ref, effect }) => (effect === "not shed" ? ref : [])),
    targetCount: recorded?.targets ?? targets.length,
    failed,
    failedCount:
      failed.length +
      Math.max(0, ((isOutdated ? recorded?.failedCount : recorded?.notShed) ?? 0) - unshed.length),
    stage: occurrence.stage ?? episode?.stageReached ?? 0,
    durationMs: matching ? undefined : lengthOf(episode, occurrence),
    readings: readingsOf(episode, valueNow),
    valueNow,
  };
}

/** An episode that took no target reached no stage that matters. */
const reachedIn = (episode?: Episode) => (episode?.targets === 0 ? -1 : episode?.stageReached);

function lengthOf(episode: Episode | undefined, { time }: Occurrence): number | undefined {
  const [start, end] = [parseTime(episode?.startedAt), parseTime(episode?.endedAt ?? time)];
  return start === undefined || end === undefined ? undefined : Math.max(0, end - start);
}

/** The episode's keys, or else a UPS's. One that has no value now keeps its last. */
function readingsOf(episode: Episode | undefined, valueNow: Story["valueNow"]): Record<string, string> {
  const recorded = new Map(Object.entries(episode?.readings ?? {}));
  const labels = recorded.size > 0 ? [...recorded.keys()] : Object.keys(UPS_NUMBERS);
  return Object.fromEntries(
    labels.flatMap((label) => {
      const value = valueNow(label) ?? recorded.get(label)?.end ?? recorded.get(label)?.start;
      return value === undefined ? [] : [[label, String(value)]];
    }),
  );
}

/** Rounded as a person would say it: `40 s`, `35 min`, `2 h 5 min`, `3 d 4 h`. */
export function sayDuration(ms: number): string {
  const [seconds, minutes, hours] = [
    Math.round(ms / 1_000),
    Math.round(ms / 60_000),
    Math.round(ms / 3_600_000),
  ];
  const both = (large: string, small: number, unit: string) =>
    small > 0 ? `${large} ${small} ${unit}` : large;
  if (seconds < 60) return `${seconds} s`;
  if (minutes < 60) return `${minutes} min`;
  return minutes < 24 * 60
    ? both(`${Math.floor(minutes / 60)} h`, minutes % 60, "min")
    : both(`${Math.floor(hours / 24)} d`, hours % 24, "h");
}
