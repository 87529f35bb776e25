import { within } from "../../infra/sleep.ts";

/** A pass that takes longer than this gives up its slot, so that hung targets cannot hold up the rest. */
const LEASE_MS = 1_000;

/** Bounds how many passes write at once, and tells lesser work when they are all done. */
export class Slots {
  readonly #size: number;
  readonly #queue: (() => void)[] = [];
  #used = 0;
  #idle?: { promise: Promise<void>; resolve: () => void };

  constructor(size: number) {
    this.#size = size;
  }

  async run<T>(work: () => Promise<T>, onSlow: () => void): Promise<T> {
    if (this.#used < this.#size) this.#used++;
    else await new Promise<void>((resolve) => this.#queue.push(resolve));

    let leased = true;
    const lease = setTimeout(() => {
      leased = false;
      this.#free();
      onSlow();
    }, LEASE_MS);
    try {
      return await work();
    } finally {
      clearTimeout(lease);
      if (leased) this.#free();
    }
  }

  /** Waits until no slot is in use, but no longer than this. */
  async standBack(longestMs: number): Promise<void> {
    if (this.#used === 0) return;
    if (!this.#idle) {
      let resolve = () => {};
      const promise = new Promise<void>((done) => {
        resolve = done;
      });
      this.#idle = { promise, resolve };
    }
    await within(longestMs, this.#idle.promise);
  }

  #free(): void {
    const next = this.#queue.shift();
    if (next) next();
    else if (--this.#used === 0) {
      this.#idle?.resolve();
      this.#idle = undefined;
    }
  }
}
