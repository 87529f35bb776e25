import { within } from "../timing.ts";

const LEASE_MS = 1_000;
/** A group whose jobs take this long would keep others waiting in Redis behind its line. */
const SLUGGISH_MS = 300;

/** Waits for something without holding a slot, and takes one again afterwards. */
export type WaitAside = <T>(wait: () => Promise<T>) => Promise<T>;

interface Group {
  /** All of its jobs that this worker has taken, whatever they are doing. */
  jobs: number;
  used: number;
  overdue: number;
  aside: number;
  lastTookMs: number;
  /** When one of its jobs last ended within its lease. */
  movedAt?: number;
  urgent: (() => void)[];
  bulk: (() => void)[];
}

const isSlow = ({ overdue, lastTookMs }: Group) => overdue > 0 || lastTookMs > SLUGGISH_MS;

/** Bounds how many jobs of each group work at once, and tells lesser work when they are all done. */
export class Slots {
  readonly size: number;
  readonly #leaseMs: number;
  readonly #groups = new Map<string, Group>();
  #onStuck = (_jobs: number) => {};
  #idle?: { promise: Promise<void>; resolve: () => void };

  /** A job that takes longer than the lease gives up its slot, so that hung ones cannot hold up the rest. */
  constructor(size: number, leaseMs = LEASE_MS) {
    this.size = size;
    this.#leaseMs = leaseMs;
  }

  /** Tells how many jobs are stuck or in line behind stuck ones. The worker should take that many more. */
  onStuck(listener: (jobs: number) => void): void {
    this.#onStuck = listener;
  }

  /** `onSlow` is called when the job gives up its slot before it is done. */
  async run<T>(
    work: (waitAside: WaitAside) => Promise<T>,
    onSlow: () => void,
    { group: name = "", urgent = true } = {},
  ): Promise<T> {
    const group = this.#group(name);
    group.jobs++;
    let leave = await this.#enter(group, urgent, onSlow);
    try {
      return await work(async (wait) => {
        group.aside++;
        leave();
        onSlow();
        try {
          return await wait();
        } finally {
          group.aside--;
          leave = await this.#enter(group, urgent, onSlow);
        }
      });
    } finally {
      group.jobs--;
      leave();
    }
  }

  /** Waits until no slot is in use, but no longer than this. A group that hangs is not waited for. */
  async standBack(longestMs: number): Promise<void> {
    if (!this.#isBusy()) return;
    if (!this.#idle) {
      let resolve = () => {};
      const promise = new Promise<void>((done) => {
        resolve = done;
      });
      this.#idle = { promise, resolve };
    }
    await within(longestMs, this.#idle.promise);
  }

  #group(name: string): Group {
    const fresh = { jobs: 0, used: 0, overdue: 0, aside: 0, lastTookMs: 0, urgent: [], bulk: [] };
    const group = this.#groups.get(name) ?? fresh;
    this.#groups.set(name, group);
    return group;
  }

  /** Waits for a slot, and gives the function that leaves it. */
  async #enter(group: Group, urgent: boolean, onSlow: () => void): Promise<() => void> {
    this.#changed();
    if (group.used < this.size) group.used++;
    else await new Promise<void>((resolve) => (urgent ? group.urgent : group.bulk).push(resolve));

    const enteredAt = performance.now();
    let isOverdue = false;
    const lease = setTimeout(() => {
      isOverdue = true;
      group.overdue++;
      this.#handOver(group);
      this.#changed();
      onSlow();
    }, this.#leaseMs);
    return () => {
      clearTimeout(lease);
      group.lastTookMs = performance.now() - enteredAt;
      if (isOverdue) group.overdue--;
      else {
        group.movedAt = performance.now();
        this.#handOver(group);
      }
      this.#changed();
    };
  }

  #handOver(group: Group): void {
    const next = group.urgent.shift() ?? group.bulk.shift();
    if (next) next();
    else group.used--;
  }

  #isMoving({ movedAt = -Infinity }: Group): boolean {
    return performance.now() - movedAt < this.#leaseMs;
  }

  /** A busy API server makes some jobs overdue too, but others of their group keep ending. */
  #hangs(group: Group): boolean {
    return group.overdue > 0 && !this.#isMoving(group);
  }

  /** Taking a slow group's whole line leaves other workers idle, so it is done only for a quicker group's sake. */
  #countStuck(): number {
    const groups = [...this.#groups.values()];
    const hasQuickWork = groups.some((group) => !isSlow(group) && (group.jobs > 0 || this.#isMoving(group)));
    const isStuck = (group: Group) => this.#hangs(group) || (hasQuickWork && isSlow(group));
    return groups.reduce((sum, group) => sum + (isStuck(group) ? group.jobs : group.aside), 0);
  }

  #isBusy(): boolean {
    return [...this.#groups.values()].some((group) => group.used > 0 && !this.#hangs(group));
  }

  #changed(): void {
    this.#onStuck(this.#countStuck());
    if (!this.#idle || this.#isBusy()) return;
    this.#idle.resolve();
    this.#idle = undefined;
  }
}
