const NONE: ReadonlySet<never> = new Set();

/** An index: each key leads to a set, and a key with nothing under it takes no room. */
export class Multimap<K, V> {
  readonly #sets = new Map<K, Set<V>>();

  get(key: K): ReadonlySet<V> {
    return this.#sets.get(key) ?? NONE;
  }

  keys(): IterableIterator<K> {
    return this.#sets.keys();
  }

  add(key: K, value: V): void {
    this.#sets.set(key, (this.#sets.get(key) ?? new Set()).add(value));
  }

  /** Files a value under new keys in place of its old ones. */
  move(value: V, from: Iterable<K>, to: Iterable<K>): void {
    for (const key of from) {
      const set = this.#sets.get(key);
      if (set?.delete(value) && set.size === 0) this.#sets.delete(key);
    }
    for (const key of to) this.add(key, value);
  }
}
