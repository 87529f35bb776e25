import type { KubeObject } from "../../domain/resources/object.ts";
import { Multimap } from "../multimap.ts";
import { Informer, objectKey, type Versioned, type WatchDeps } from "./informer.ts";

interface Entry<T> extends Versioned {
  namespace?: string;
  name: string;
  value: T;
  fingerprint: string;
}

export interface ValueChange<T> {
  namespace?: string;
  name: string;
  /** The value before and the value after, as far as there is one. */
  values: T[];
}

/** A watched collection, reduced to what rules read. It tells only of changes to that, and only once synced. */
export class ValueCache<T, Raw extends KubeObject = KubeObject> {
  readonly synced: Promise<void>;
  readonly #informer: Informer<Entry<T>, Raw>;
  readonly #byNamespace = new Multimap<string | undefined, string>();
  readonly #listeners: ((change: ValueChange<T>) => void)[] = [];
  #isSynced = false;
  readonly #readListeners: (() => void)[] = [];

  constructor(deps: WatchDeps, path: string, read: (object: Raw) => T) {
    this.#informer = new Informer<Entry<T>, Raw>(deps, {
      path,
      optional: true,
      onRead: () => {
        for (const listener of this.#readListeners) listener();
      },
      project(object) {
        const { namespace, name, uid, resourceVersion, generation } = object.metadata;
        const value = read(object);
        return {
          namespace,
          name,
          uid,
          resourceVersion,
          value,
          fingerprint: JSON.stringify([uid, generation, value]),
        };
      },
      onChange: (current, previous) => this.#changed(current, previous),
    });
    this.synced = this.#informer.synced.then(() => {
      this.#isSynced = true;
    });
  }

  /** Why the kind cannot be listed, if it cannot. */
  get unavailable(): string | undefined {
    return this.#informer.unavailable;
  }

  /** Why it has never been listed, if it may well have objects. */
  get unread(): string | undefined {
    return this.#informer.isUnread ? this.#informer.unavailable : undefined;
  }

  /** Calls back when it ceases to be `unread`. */
  onRead(listener: () => void): void {
    this.#readListeners.push(listener);
  }

  onChange(listener: (change: ValueChange<T>) => void): void {
    this.#listeners.push(listener);
  }

  get(namespace: string | undefined, name: string): T | undefined {
    return this.#informer.get(objectKey(namespace, name))?.value;
  }

  /** By name, so that every worker reports in the same order. */
  within(namespace: string): T[] {
    return [...this.#byNamespace.get(namespace)].sort().map((name) => this.get(namespace, name) as T);
  }

  all(): T[] {
    return [...this.#informer.values()].map(({ value }) => value);
  }

  #changed(current: Entry<T> | undefined, previous: Entry<T> | undefined): void {
    const entries = [previous, current].filter((entry) => entry !== undefined);
    if (!entries[0] || current?.fingerprint === previous?.fingerprint) return;
    const { namespace, name } = entries[0];
    this.#byNamespace.move(name, [namespace], current ? [namespace] : []);
    if (!this.#isSynced) return;
    for (const listener of this.#listeners)
      listener({ namespace, name, values: entries.map(({ value }) => value) });
  }
}
