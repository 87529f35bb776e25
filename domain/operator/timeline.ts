import { formatTime } from "../time.ts";

/** One change, as it is stored. */
export interface TimelineEntry {
  /** A date. */
  at: number;
  kind: "state" | "automation" | "target" | "failure";
  text: string;
  /** The Automation or target. */
  subject?: string;
  /** It no longer matches, or was released. */
  onExit?: boolean;
  /** The `state-changes` job that brought a report. */
  job?: string;
}

/** One line of the recent changes. Where it stands for many of one step, `details` has theirs. */
export interface TimelineLine {
  time: string;
  kind: string;
  text: string;
  details?: string[];
  job?: string;
}

export const EFFECTS_KEPT = 2_000;
const LINES_SHOWN = 100;
const SHOWN_SINGLY = 3;
/** Effects of one sort belong to one step until they pause for this long, or the state changes again. */
const PAUSE_MS = 5_000;

interface Group {
  first: TimelineEntry;
  lastAt: number;
  members: Map<unknown, TimelineEntry>;
}

/** Both lists and the result are newest first. */
export function timelineLines(causes: TimelineEntry[], effects: TimelineEntry[]): TimelineLine[] {
  const inOrder = [...causes.toReversed(), ...effects.toReversed()].sort((a, b) => a.at - b.at);
  const groups: Group[] = [];
  const open = new Map<string, Group>();
  for (const entry of inOrder) {
    const { at, kind, onExit, subject } = entry;
    if (kind === "state") open.clear();
    const sort = `${kind} ${onExit}`;
    let group = open.get(sort);
    // Attempts are a backoff apart, and only each target's latest is of interest.
    if (!group || (kind !== "failure" && at - group.lastAt > PAUSE_MS)) {
      group = { first: entry, lastAt: at, members: new Map() };
      groups.push(group);
      open.set(sort, group);
    }
    group.lastAt = at;
    group.members.set(kind === "failure" ? (subject ?? entry) : entry, entry);
  }

  const cutOff = effects.length >= EFFECTS_KEPT ? effects.at(-1) : undefined;
  return groups
    .flatMap((group) => linesOf(group, group.first === cutOff))
    .sort((a, b) => a.at - b.at)
    .slice(-LINES_SHOWN)
    .reverse()
    .map(({ at, kind, text, details, job }) => ({ time: formatTime(at), kind, text, details, job }));
}

function linesOf({ first, members }: Group, isCutOff: boolean): (TimelineEntry & { details?: string[] })[] {
  const entries = [...members.values()];
  const subjects = new Set(entries.map((entry) => entry.subject ?? entry)).size;
  if (subjects <= SHOWN_SINGLY) return entries;
  const what = {
    automation: `Automations ${first.onExit ? "no longer match" : "match"}`,
    target: `targets ${first.onExit ? "released" : "held"}`,
    failure: "targets failed",
    state: "changes",
  }[first.kind];
  const text = `${isCutOff ? "At least " : ""}${subjects} ${what}`;
  return [{ ...first, text, details: entries.map((entry) => entry.text) }];
}
