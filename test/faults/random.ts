import { createHash } from "node:crypto";

export type Random = ReturnType<typeof seeded>;

/** The same seed gives the same draws. `fork` gives a stream whose draws do not depend on when it is used. */
export function seeded(seed: string) {
  let draws = 0;
  const fraction = () => createHash("sha256").update(`${seed}/${draws++}`).digest().readUInt32BE() / 2 ** 32;
  const between = (low: number, high: number) => low + Math.floor(fraction() * (high - low + 1));
  const shuffled = <T>(items: Iterable<T>): T[] =>
    [...items]
      .map((item) => ({ item, rank: fraction() }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ item }) => item);
  return {
    between,
    shuffled,
    chance: (probability: number) => fraction() < probability,
    pick: <T>(items: readonly T[]): T => items[between(0, items.length - 1)],
    fork: () => seeded(`${seed}/${draws++}`),
  };
}
