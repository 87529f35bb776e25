import type { Episode } from "../automation/episode.ts";
import { compareTimes, NEVER } from "../time.ts";
import { type OutageStep, stepsOf } from "./steps.ts";

/** One Automation's part in the history. */
export interface Chronicle {
  id: string;
  /** Newest first. */
  history: readonly Episode[];
  /** Those that its conditions name, the main one first. */
  providers: readonly string[];
  /** What it names or selects today, up to a stage. An episode has only their number. */
  refsUpTo(stage: number): Iterable<string>;
}

/** Episodes that overlap in time. `reactor history` and `/api/history` give these. */
export interface Outage {
  startedAt: string;
  /** Absent while any of its Automations matches. */
  endedAt?: string;
  state: "ongoing" | "restoring" | "over";
  /** That of its first episode. Of several that began in one second, the longest. */
  cause: string;
  /** Every episode was a drill. */
  drill?: boolean;
  automations: string[];
  targets: number;
  shedAt?: string;
  restoredAt?: string;
  /** So far, if it is ongoing. */
  lengthSeconds: number;
  /** These two are the longest that any of its Automations took. */
  shedSeconds?: number;
  restoreSeconds?: number;
  failed: string[];
  failedCount: number;
  /** How many of those could not be shed. The others cannot be restored. */
  notShed: number;
  /** The provider of the keys in `readings` that name none. */
  provider?: string;
  readings: NonNullable<Episode["readings"]>;
  steps: OutageStep[];
}

export interface History {
  time: string;
  /** Newest first. */
  outages: Outage[];
}

interface Part {
  of: Chronicle;
  episode: Episode;
  /** Its Automation has had another episode since. */
  isSuperseded: boolean;
}

const FAILED_LISTED = 50;

const secondsBetween = (from: string, to: string) => Math.max(0, (Date.parse(to) - Date.parse(from)) / 1_000);

/** Newest first. What goes by the time of day alone is kept apart, or an evening's schedule would swallow a power cut. */
export function outagesOf(chronicles: readonly Chronicle[], now: string): Outage[] {
  return [true, false]
    .flatMap((isReported) =>
      merge(
        chronicles.filter(({ providers }) => providers.length > 0 === isReported),
        now,
      ),
    )
    .sort((a, b) => compareTimes(b.startedAt, a.startedAt));
}

function merge(chronicles: readonly Chronicle[], now: string): Outage[] {
  const parts = chronicles
    .flatMap((of) => of.history.map((episode, index) => ({ of, episode, isSuperseded: index > 0 })).reverse())
    .sort(
      ({ episode: a }, { episode: b }) =>
        compareTimes(a.startedAt, b.startedAt) || compareTimes(a.endedAt ?? NEVER, b.endedAt ?? NEVER),
    );
  const groups: { start: string; end: string; parts: [Part, ...Part[]] }[] = [];
  for (const part of parts) {
    const { startedAt, endedAt = NEVER } = part.episode;
    const last = groups.at(-1);
    // Times are whole seconds. Two that begin in the same one overlap, unless they are one Automation's.
    const overlaps =
      last &&
      (startedAt < last.end || (startedAt === last.start && last.parts.every(({ of }) => of !== part.of)));
    if (!overlaps) groups.push({ start: startedAt, end: endedAt, parts: [part] });
    else {
      last.parts.push(part);
      if (endedAt > last.end) last.end = endedAt;
    }
  }
  return groups.reverse().map(({ parts, end }) => summarize(parts, end === NEVER ? undefined : end, now));
}

/** The outage that this time falls in, so that a link still works once its first episode has been dropped. */
export const outageAt = (outages: readonly Outage[], time: string): Outage | undefined =>
  outages.find(({ startedAt, endedAt = NEVER }) => startedAt <= time && time <= endedAt);

function summarize(parts: [Part, ...Part[]], endedAt: string | undefined, now: string): Outage {
  const episodes = parts.map(({ episode }) => episode);
  const lead = parts.findLast(({ episode }) => episode.startedAt === parts[0].episode.startedAt) ?? parts[0];
  const { episode: first, of } = lead;
  const latest = (field: "shedAt" | "restoredAt") =>
    episodes
      .flatMap((episode) => episode[field] ?? [])
      .sort()
      .at(-1);
  const longest = (from: "startedAt" | "endedAt", to: "shedAt" | "restoredAt") =>
    episodes
      .flatMap(({ [from]: start, [to]: end }) => (start && end ? secondsBetween(start, end) : []))
      .sort((a, b) => a - b)
      .at(-1);
  const lastOfEach = [...new Map(parts.map((part) => [part.of.id, part])).values()];
  const isRestored = lastOfEach.every(({ episode }) => episode.restoredAt);
  const isOver = lastOfEach.every(({ episode, isSuperseded }) => episode.restoredAt || isSuperseded);
  const failed = [...new Set(episodes.flatMap(({ failed = [] }) => failed))];
  const unlisted = episodes.map(
    ({ failed = [], failedCount = failed.length }) => failedCount - failed.length,
  );
  const targets = countTargets(parts);
  const failedCount = Math.max(failed.length, Math.min(targets, failed.length + sum(unlisted)));
  return {
    startedAt: first.startedAt,
    endedAt,
    state: !endedAt ? "ongoing" : isOver ? "over" : "restoring",
    cause: first.cause,
    drill: episodes.every(({ drill }) => drill) || undefined,
    automations: lastOfEach.map(({ of }) => of.id).sort(),
    targets,
    shedAt: latest("shedAt"),
    restoredAt: isRestored ? latest("restoredAt") : undefined,
    lengthSeconds: secondsBetween(first.startedAt, endedAt ?? now),
    shedSeconds: longest("startedAt", "shedAt"),
    restoreSeconds: isRestored ? longest("endedAt", "restoredAt") : undefined,
    failed: failed.slice(0, FAILED_LISTED),
    failedCount,
    notShed: Math.min(failedCount, sum(episodes.map(({ notShed = 0 }) => notShed))),
    provider: of.providers[0],
    readings: readingsOf([lead, ...parts.filter((part) => part !== lead)]),
    steps: stepsOf(parts.map(({ of, episode }) => ({ id: of.id, episode }))),
  };
}

const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);

/** A target that several Automations share is counted once, as far as their present specs tell. */
function countTargets(parts: readonly Part[]): number {
  const bySize = parts
    .filter(({ episode }) => episode.targets > 0)
    .sort((a, b) => a.episode.targets - b.episode.targets);
  const largestOfEach = [...new Map(bySize.map((part) => [part.of.id, part])).values()];
  const counts = largestOfEach.map(({ episode }) => episode.targets);
  if (counts.length < 2) return sum(counts);
  const refs = largestOfEach.flatMap(({ of, episode }) => [...of.refsUpTo(episode.stageReached ?? Infinity)]);
  const shared = refs.length - new Set(refs).size;
  return Math.max(bySize.at(-1)?.episode.targets ?? 0, sum(counts) - shared);
}

/** `ups.charge` is a key of the main provider, and `unifi:wan` one of another. */
export function keyOfLabel(label: string, main = ""): { provider: string; key: string } {
  const [, provider = main, key = label] = /^([a-z0-9-]+):(.+)$/.exec(label) ?? [];
  return { provider, key };
}

/**
 * A key's readings are those of the first cause that has it. One that came later, such as a low charge,
 * may end on mains, and would pass the recharge off as what shedding bought.
 */
function readingsOf(parts: [Part, ...Part[]]): Outage["readings"] {
  const [main = ""] = parts[0].of.providers;
  const found = new Map<string, { cause: string; endedAt: string; span: Outage["readings"][string] }>();
  for (const { of, episode } of parts) {
    const { cause, endedAt = NEVER, readings = {} } = episode;
    for (const [own, { start, end }] of Object.entries(readings)) {
      const { provider, key } = keyOfLabel(own, of.providers[0]);
      const label = provider === main ? key : `${provider}:${key}`;
      const known = found.get(label);
      if (!known || (known.cause === cause && endedAt > known.endedAt))
        found.set(label, { cause, endedAt, span: { start: known?.span.start ?? start, end } });
    }
  }
  return Object.fromEntries([...found].map(([label, { span }]) => [label, span]));
}
