import type { Episode } from "../automation/episode.ts";
import { withoutEmpty } from "../status/merge-patch.ts";
import { bytesOf } from "../templates/values.ts";

const EPISODES_KEPT = 10;
/** 8 KiB, less room for the field's name and its entry in `managedFields`. */
const HISTORY_BYTES = 8_000;
export const LONGEST_CAUSE = 160;

const listingFailed =
  (listed: number) =>
  ({ failed = [], failedCount }: Episode): Partial<Episode> => ({
    failed: failed.slice(0, listed),
    failedCount: failedCount ?? (failed.length > listed ? failed.length : undefined),
  });

/** What an episode gives up for room, in this order. Its times, cause and counts always stay. */
const CUTS: ((episode: Episode) => Partial<Episode>)[] = [
  () => ({ stages: undefined }),
  listingFailed(1),
  () => ({ readings: undefined }),
  listingFailed(0),
];

const fits = (history: readonly Episode[]) => bytesOf(JSON.stringify(history)).length <= HISTORY_BYTES;

/** The latest episodes, within the size that history may add to an Automation. The oldest lose detail first. */
export function fitHistory(all: readonly Episode[]): Episode[] {
  const history = all.slice(0, EPISODES_KEPT);
  for (const [index, whole] of [...history.entries()].reverse()) {
    let episode = whole;
    for (const cut of CUTS) {
      if (fits(history)) return history;
      episode = withoutEmpty({ ...episode, ...cut(episode) });
      history[index] = episode;
    }
  }
  while (!fits(history)) history.pop();
  return history;
}
