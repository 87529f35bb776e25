import { isPrivateKey } from "./draft.ts";
import { LIMITS, type Merge, type Reading, type Readings } from "./report.ts";

const MAX_TOMBSTONES = 2_000;

const isLive = (reading: Reading | undefined) => reading !== undefined && reading.value !== null;

/** Keeps a provider within its limits: new keys beyond them are refused, unless needed, and the oldest tombstones go. */
export function enforceBounds(readings: Readings, merge: Merge, isNeeded: (key: string) => boolean): void {
  if (readings.size + merge.changes.size <= MAX_TOMBSTONES) return;
  const grows = [...merge.changes].some(
    ([key, next]) => next && (!readings.has(key) || isLive(next) !== isLive(readings.get(key))),
  );
  if (!grows) return;
  refuseSurplus(readings, merge, (key) => !isPrivateKey(key), isNeeded);
  refuseSurplus(readings, merge, isPrivateKey, isNeeded);
  evictTombstones(readings, merge);
}

function refuseSurplus(
  readings: Readings,
  { changes, notes }: Merge,
  counts: (key: string) => boolean,
  isNeeded: (key: string) => boolean,
) {
  const added = [...changes].filter(
    ([key, next]) => counts(key) && !isNeeded(key) && isLive(next) && !isLive(readings.get(key)),
  );
  if (added.length === 0 || readings.size + added.length <= LIMITS.keysPerProvider) return;
  let room = LIMITS.keysPerProvider;
  for (const [key, stored] of readings) {
    if (counts(key) && isLive(stored) && (!changes.has(key) || isLive(changes.get(key)))) room -= 1;
  }
  const surplus = added.slice(Math.max(0, room));
  for (const [key] of surplus) changes.delete(key);
  if (surplus.length === 0) return;
  notes.unshift(
    `${surplus.length} new keys were not stored: a provider has at most ${LIMITS.keysPerProvider}. ` +
      'Withdraw unused ones with a null value or "reactor state forget".',
  );
}

function evictTombstones(readings: Readings, { changes }: Merge) {
  if (![...changes.values()].some((next) => next?.value === null)) return;
  const tombstones: [string, number][] = [];
  for (const [key, stored] of readings) {
    if (stored.value === null && !changes.has(key)) tombstones.push([key, stored.order]);
  }
  for (const [key, next] of changes) if (next?.value === null) tombstones.push([key, next.order]);
  if (tombstones.length <= MAX_TOMBSTONES) return;
  for (const [key] of tombstones.sort((a, b) => b[1] - a[1]).slice(MAX_TOMBSTONES)) {
    changes.set(key, undefined);
  }
}
