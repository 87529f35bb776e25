import type { Episode } from "../automation/episode.ts";
import { count } from "../wording.ts";

/** One thing that happened in an outage, to one Automation or to several in the same second. */
export interface OutageStep {
  time: string;
  kind: "began" | "shed" | "ended" | "restored";
  /** Of a `shed`, where there are several. */
  stage?: number;
  text: string;
  automations: string[];
}

interface Moment extends Omit<OutageStep, "text" | "automations"> {
  cause?: string;
  targets?: number;
}

const ENDED_BY = { suspension: "a suspension", edit: "an edit" };
const KINDS = ["began", "shed", "ended", "restored"];

function momentsOf(episode: Episode): Moment[] {
  const { startedAt, cause, shedAt, stages, targets, notShed, endedAt, endedBy, restoredAt } = episode;
  const sheds = stages?.map(({ stage, at, targets }, index) => ({
    time: at,
    stage,
    targets: targets - (stages[index - 1]?.targets ?? 0),
  }));
  return [
    { kind: "began", time: startedAt, cause },
    // It does not know at which stage a target failed, so with failures no stage gives a count.
    ...(sheds ?? (shedAt && targets !== notShed ? [{ time: shedAt, targets }] : [])).map((shed) => ({
      ...shed,
      kind: "shed" as const,
      ...(notShed && { targets: sheds ? 0 : targets - notShed }),
    })),
    ...(endedAt
      ? [{ kind: "ended" as const, time: endedAt, cause: endedBy ? `by ${ENDED_BY[endedBy]}` : cause }]
      : []),
    ...(restoredAt && targets > 0 ? [{ kind: "restored" as const, time: restoredAt }] : []),
  ];
}

function describe({ kind, cause, stage, targets = 0 }: Moment, automations: number): string {
  if (kind === "began") return `${cause}`;
  if (kind === "ended") return `Ended: ${cause}`;
  if (kind === "restored") return "Restored";
  // Several Automations may share targets, so their counts cannot be added.
  const taken = automations === 1 && targets > 0 ? `: ${count(targets, "target")}` : "";
  return `${stage === undefined ? "Shed" : `Stage ${stage}`}${taken}`;
}

/** The steps of these episodes, in order. */
export function stepsOf(parts: readonly { id: string; episode: Episode }[]): OutageStep[] {
  const merged = new Map<string, Moment & { automations: string[] }>();
  for (const { id, episode } of parts) {
    for (const moment of momentsOf(episode)) {
      const { time, kind, stage = 0, cause } = moment;
      const order = [time, KINDS.indexOf(kind), String(stage).padStart(4, "0"), cause].join(" ");
      const step = merged.get(order) ?? { ...moment, automations: [] };
      step.automations.push(id);
      merged.set(order, step);
    }
  }
  return [...merged]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, step]) => {
      const { time, kind, stage, automations } = step;
      return { time, kind, stage, text: describe(step, automations.length), automations };
    });
}
