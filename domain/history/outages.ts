import type { Episode } from "../automation/episode.ts";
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
/** Sorts after every time. */
const NEVER = "~";

const compare = (a: string, b: string) => Number(a > b) - Number(a < b);
const secondsBetween = (from: string, to: string) => Math.max(0, (Date.parse(to) - Date.parse(from)) / 1_000);

export function outagesOf(chronicles: readonly Chronicle[], now: string): Outage[] {
  const parts = chronicles
    .flatMap((of) => of.history.map((episode, index) => ({ of, episode, isSuperseded: index > 0 })).reverse())
    .sort(
      ({ episode: a }, { episode: b }) =>
        compare(a.startedAt, b.startedAt) || compare(a.endedAt ?? NEVER, b.endedAt ?? NEVER),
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
  const [{ episode: first, of }] = parts;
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
  return {
    startedAt: first.startedAt,
    endedAt,
    state: !endedAt ? "ongoing" : isOver ? "over" : "restoring",
    cause: (episodes.findLast(({ startedAt }) => startedAt === first.startedAt) ?? first).cause,
    drill: episodes.every(({ drill }) => drill) || undefined,
    automations: lastOfEach.map(({ of }) => of.id).sort(),
    targets,
    shedAt: latest("shedAt"),
    restoredAt: isRestored ? latest("restoredAt") : undefined,
    lengthSeconds: secondsBetween(first.startedAt, endedAt ?? now),
    shedSeconds: longest("startedAt", "shedAt"),
    restoreSeconds: isRestored ? longest("endedAt", "restoredAt") : undefined,
    failed: failed.slice(0, FAILED_LISTED),
    failedCount: Math.max(failed.length, Math.min(targets, failed.length + sum(unlisted))),
    provider: of.providers[0],
    readings: readingsOf(parts, endedAt !== undefined),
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

/** Each key's first start and last end. */
function readingsOf(parts: [Part, ...Part[]], hasEnded: boolean): Outage["readings"] {
  const [main] = parts[0].of.providers;
  const relabelled = ({ of, episode }: Part) =>
    Object.entries(episode.readings ?? {}).map(([label, span]) => {
      const { provider, key } = keyOfLabel(label, of.providers[0]);
      return [provider === (main ?? "") ? key : `${provider}:${key}`, span] as const;
    });
  const readings = new Map<string, Outage["readings"][string]>();
  for (const [label, { start }] of parts.flatMap(relabelled))
    readings.set(label, { start: readings.get(label)?.start ?? start });
  const byEnd = parts.toSorted((a, b) => compare(a.episode.endedAt ?? "", b.episode.endedAt ?? ""));
  for (const [label, { end }] of hasEnded ? byEnd.flatMap(relabelled) : [])
    if (end !== undefined) readings.set(label, { ...readings.get(label), end });
  return Object.fromEntries(readings);
}
