import { isOlderVersion, type KubeObject } from "../../domain/resources/object.ts";
import { type Log, messageOf } from "../log.ts";
import { sleep } from "../timing.ts";
import type { Availability } from "./availability.ts";
import type { KubeClient } from "./client.ts";
import { errorFromAnswer, hasStatus, KubeError } from "./errors.ts";

/** What every informer of a process shares. */
export interface WatchDeps {
  kube: KubeClient;
  availability: Availability;
  log: Log;
  signal: AbortSignal;
  /** A watch that has gone silent is replaced within two of these. */
  resyncMs: number;
}

export interface Versioned {
  uid: string;
  resourceVersion: string;
}

export interface InformerOptions<T, Raw> {
  path: string;
  labelSelector?: string;
  /** Keeps only the fields that are needed. `known` is the cached version, if there is one. */
  project(object: Raw, known?: T): T;
  onChange?(current: T | undefined, previous: T | undefined): void;
  /** A kind that the rest does not wait for: if it cannot be listed it counts as synced, and is tried again. */
  optional?: boolean;
  /** Called when a kind that was unread has been listed at last. */
  onRead?(): void;
  /** For one that is not optional, after a 404: whether it is surely not installed, and so has no objects. */
  isUninstalled?(): Promise<boolean>;
}

const RETRY_MS = 1_000;
/** How long an API server that is ready may take over a page of the first list, before the rest goes on. */
const PATIENCE_MS = 3_000;
const SHORTEST_WATCH_SECONDS = 5;

export const objectKey = (namespace: string | undefined, name: string): string =>
  namespace === undefined ? name : `${namespace}/${name}`;

/**
 * A cache of one collection, by `namespace/name`. The library's informer stays dead after the API server
 * restarts, never notices a silent watch, and keeps whole objects.
 */
export class Informer<T extends Versioned, Raw extends KubeObject = KubeObject> {
  /** Resolves after the first list, or once the rest is to go on without it. */
  readonly synced: Promise<void>;
  /** Why an optional kind cannot be listed. While this is set, absence from the cache means nothing. */
  unavailable?: string;
  /** The API server is ready, and does not serve this kind. */
  isMissing = false;
  /** `synced` has resolved. */
  isSynced = false;
  /** It has never been listed, though it is neither forbidden nor missing. So it may well have objects. */
  isUnread = false;
  readonly #deps: WatchDeps;
  readonly #options: InformerOptions<T, Raw>;
  readonly #items = new Map<string, T>();
  #markSynced = () => {};
  #hasListed = false;
  #pages = 0;

  constructor(deps: WatchDeps, options: InformerOptions<T, Raw>) {
    this.#deps = deps;
    this.#options = options;
    this.synced = new Promise((resolve) => {
      this.#markSynced = () => {
        this.isSynced = true;
        resolve();
      };
    });
    void this.#run();
    if (options.optional) void this.#limitFirstList();
  }

  get(key: string): T | undefined {
    return this.#items.get(key);
  }

  values(): IterableIterator<T> {
    return this.#items.values();
  }

  /** Takes a newer version from a live read or our own write. It never adds: that could undo a deletion. */
  refresh(key: string, item: T): void {
    const known = this.#items.get(key);
    if (known?.uid === item.uid && isOlderVersion(known.resourceVersion, item.resourceVersion)) {
      this.#set(key, item);
    }
  }

  #set(key: string, item: T | undefined): void {
    const previous = this.#items.get(key);
    if (item) this.#items.set(key, item);
    else this.#items.delete(key);
    if (item || previous) this.#options.onChange?.(item, previous);
  }

  async #run(): Promise<void> {
    const { signal } = this.#deps;
    for (let lastError: string | undefined; !signal.aborted; ) {
      let isWatching = false;
      try {
        let version = await this.#list();
        lastError = undefined;
        isWatching = true;
        while (!signal.aborted) version = await this.#watch(version);
      } catch (error) {
        if (signal.aborted) return;
        await this.#recover(error, { isNew: messageOf(error) !== lastError, isWatching });
        lastError = messageOf(error);
      }
    }
  }

  async #recover(
    error: unknown,
    { isNew, isWatching }: { isNew: boolean; isWatching: boolean },
  ): Promise<void> {
    const { availability, log, signal, resyncMs } = this.#deps;
    const { path, optional, isUninstalled } = this.#options;
    if (hasStatus(error, 410) || (await availability.waitIfOutage(error))) return;
    if (optional && hasStatus(error, 403, 404)) {
      if (isNew) log.info({ path, error: error.message }, "not watching this kind");
      this.unavailable = error.message;
      // A server that has just started may not know its CRDs yet, so one 404 does not settle that.
      const isDoubtful = isNew && error.status === 404;
      this.isMissing = error.status === 404;
      this.#empty();
      return sleep(isDoubtful ? RETRY_MS : 2 * resyncMs, signal);
    }
    if (hasStatus(error, 404) && (await isUninstalled?.())) {
      if (isNew) log.warn({ path }, "this kind is not installed, so all its objects count as deleted");
      this.#empty();
    } else {
      if (isNew) log.warn({ path, error: messageOf(error) }, "cannot watch; trying again");
      if (optional && !isWatching) this.#goOnWithout(messageOf(error));
    }
    return sleep(RETRY_MS, signal);
  }

  /** A list that hangs, or is throttled for good, gives no error to recover from. */
  async #limitFirstList(): Promise<void> {
    const { availability, log, signal } = this.#deps;
    const isSettled = () => this.#hasListed || this.unavailable !== undefined || signal.aborted;
    while (!isSettled()) {
      const [pages, wasReady] = [this.#pages, await availability.isReady()];
      await sleep(PATIENCE_MS, signal);
      if (isSettled() || pages !== this.#pages || !wasReady || !(await availability.isReady()) || isSettled())
        continue;
      log.warn({ path: this.#options.path }, "a list is not answered; the other kinds go on");
      this.#goOnWithout(`the API server does not answer for ${this.#options.path}`);
    }
  }

  /** What the cache has stays, as the best that is known. */
  #goOnWithout(why: string): void {
    this.unavailable = why;
    this.isMissing = false;
    this.isUnread = !this.#hasListed;
    this.#markSynced();
  }

  #empty(): void {
    this.isUnread = false;
    for (const key of [...this.#items.keys()]) this.#set(key, undefined);
    this.#markSynced();
  }

  async #list(): Promise<string> {
    const { path, labelSelector, project } = this.#options;
    const listed = new Map<string, T>();
    const onPage = (objects: Raw[]) => {
      this.#pages++;
      for (const object of objects) listed.set(keyOf(object), project(object, this.get(keyOf(object))));
    };
    const { kube, signal } = this.#deps;
    const version = await kube.eachPage(path, onPage, { query: { labelSelector }, signal });
    this.unavailable = undefined;
    this.isMissing = false;
    const wasUnread = this.isUnread;
    this.isUnread = false;
    this.#hasListed = true;
    for (const [key, item] of listed) {
      if (this.get(key)?.resourceVersion !== item.resourceVersion) this.#set(key, item);
    }
    for (const key of [...this.#items.keys()]) if (!listed.has(key)) this.#set(key, undefined);
    this.#markSynced();
    if (wasUnread) this.#options.onRead?.();
    return version;
  }

  /** Follows changes until the server ends the watch, and gives the version to go on from. */
  async #watch(from: string): Promise<string> {
    const { kube, signal, resyncMs } = this.#deps;
    const seconds = Math.max(SHORTEST_WATCH_SECONDS, Math.ceil((2 * resyncMs) / 1_000));
    const query = {
      watch: "true",
      allowWatchBookmarks: "true",
      resourceVersion: from,
      timeoutSeconds: String(seconds),
      labelSelector: this.#options.labelSelector,
    };
    let version = from;
    let partial = "";
    const onChunk = (chunk: string) => {
      const lines = (partial + chunk).split("\n");
      partial = lines.pop() ?? "";
      for (const line of lines) version = this.#apply(JSON.parse(line));
    };
    const startedAt = performance.now();
    try {
      await kube.stream(this.#options.path, onChunk, { query, signal, timeoutMs: seconds * 1_000 + 3_000 });
    } catch (error) {
      const wentSilent = error instanceof KubeError && error.timedOut;
      if (!wentSilent) throw error;
    }
    // A server that closes every watch at once must not be hammered.
    if (performance.now() - startedAt < RETRY_MS) await sleep(RETRY_MS, signal);
    return version;
  }

  #apply({ type, object }: { type: string; object: Raw }): string {
    if (type === "ERROR")
      throw errorFromAnswer((object as { code?: number }).code ?? 410, JSON.stringify(object));
    const { uid, resourceVersion } = object.metadata;
    if (type === "BOOKMARK") return resourceVersion;

    const key = keyOf(object);
    const known = this.get(key);
    if (type === "DELETED") this.#set(key, undefined);
    else if (known?.uid !== uid || !isOlderVersion(resourceVersion, known.resourceVersion)) {
      this.#set(key, this.#options.project(object, known));
    }
    return resourceVersion;
  }
}

const keyOf = ({ metadata }: KubeObject) => objectKey(metadata.namespace, metadata.name);
