import { type Automation, isReadable } from "../../domain/automation/automation.ts";
import { providersOf } from "../../domain/automation/conditions.ts";
import { entryStageOf } from "../../domain/automation/hold-actions.ts";
import { writtenBy } from "../../domain/clock.ts";
import { type ChartedOutage, curveOf, spanOf } from "../../domain/history/curves.ts";
import { episodesOf } from "../../domain/history/episodes.ts";
import {
  type Chronicle,
  type History,
  keyOfLabel,
  outageAt,
  outagesOf,
} from "../../domain/history/outages.ts";
import { formatTime } from "../../domain/time.ts";
import { LONGEST_GAP_MS } from "../../infra/redis/samples.ts";
import type { Uses } from "../../infra/services.ts";

type HistoryDeps = Uses<"automations" | "targets" | "samples" | "clock">;

/** From the cached statuses, with no request to the API server or Redis. */
export function readHistory({ automations, targets, clock }: HistoryDeps): History {
  const chronicleOf = (automation: Automation): Chronicle => ({
    id: automation.id,
    history: episodesOf(automation),
    providers: automation.spec ? providersOf(automation.spec) : [],
    refsUpTo: (stage) =>
      [...(isReadable(automation) ? targets.of(automation) : [])].flatMap(([ref, actions]) =>
        (entryStageOf(actions) ?? Infinity) <= stage ? ref : [],
      ),
  });
  const time = formatTime(clock.date());
  const all = automations.all().toSorted((a, b) => (a.id < b.id ? -1 : 1));
  return { time, outages: outagesOf(all.map(chronicleOf), time) };
}

/** The outage that was going on at this time, if any, with its curves. */
export async function readOutage(deps: HistoryDeps, during: string): Promise<ChartedOutage | undefined> {
  const { samples, clock } = deps;
  const { time, outages } = readHistory(deps);
  const outage = outageAt(outages, during);
  if (!outage) return undefined;

  const span = spanOf(outage, clock.date());
  const startedAt = Date.parse(outage.startedAt);
  // The time of day may have been stepped since.
  const offset = startedAt - writtenBy(startedAt, clock.now(), clock);
  const keys = Object.keys(outage.readings).map((label) => ({
    label,
    ...keyOfLabel(label, outage.provider),
  }));
  const curves: ChartedOutage["curves"] = new Map();
  for (const provider of new Set(keys.map((each) => each.provider))) {
    const read = await samples.read(provider, span[0] - offset - 2 * LONGEST_GAP_MS, span[1] - offset);
    const dated = read.map(({ at, numbers }) => ({ at: at + offset, numbers }));
    for (const { label, key } of keys.filter((each) => each.provider === provider))
      curves.set(label, curveOf(dated, key, span));
  }
  return { time, outage, span, curves };
}
