import type { Job, Queue } from "bullmq";
import type { QueueName, Queues } from "./queues.ts";
import type { Slots, WaitAside } from "./slots.ts";
import type { Timers } from "./timers.ts";

interface Signal {
  key: string;
  /** Set on a timer, which only signals its key. */
  dueAt?: number;
}

const JOBS_PER_CALL = 100;
/** Of many keys of one group that are signalled together, each further this many rank one lower. */
const JOBS_PER_RANK = 16;
/** More jobs are taken than may work, so that there is one ready when a slot comes free. */
const JOBS_PER_SLOT = 8;

/** A target's kind, or an Automation's namespace. */
const groupOf = (key: string) => key.slice(0, key.indexOf("/"));

/**
 * One active job per key, bursts merged, no signal lost. A job names its key and reads the rest.
 * A wait is a timer job of its own, never a delay of the key's job, so a signal always runs at once.
 */
export class WorkQueue {
  readonly #queues: Queues;
  readonly #name: QueueName;
  readonly #queue: Queue<Signal>;
  readonly #timers: Timers<Signal>;

  constructor(queues: Queues, name: QueueName) {
    this.#queues = queues;
    this.#name = name;
    this.#queue = queues.queue<Signal>(name);
    this.#timers = queues.timers<Signal>(name);
  }

  /**
   * A waiting job absorbs the signal. An active one is followed by one more. The bulk of a large batch ranks
   * below other jobs, so that neither another group nor a later signal has to wait for all of it.
   */
  async signal(keys: Iterable<string>, about?: string): Promise<void> {
    const counts = new Map<string, number>();
    const jobs = [...new Set(keys)].map((key) => {
      const before = counts.get(groupOf(key)) ?? 0;
      counts.set(groupOf(key), before + 1);
      return jobFor(key, Math.floor(before / JOBS_PER_RANK), about);
    });
    jobs.sort((a, b) => a.opts.priority - b.opts.priority);
    for (let from = 0; from < jobs.length; from += JOBS_PER_CALL) {
      const some = jobs.slice(from, from + JOBS_PER_CALL);
      await Promise.all(some.map(({ name, data, opts }) => this.#queue.add(name, data, opts)));
    }
  }

  /** Signals the key at an instant. Asking twice for the same one sets one timer. */
  async signalAt(key: string, dueAt: number, why: string): Promise<void> {
    const options = { deduplication: { id: `${key}@${dueAt}` }, removeOnComplete: true };
    await this.#timers.add(`${key}: ${why}`, { key, dueAt }, options);
  }

  /** A handler that throws fails its job, and nothing retries it: ask for that with `signalAt`. */
  process(handler: (key: string, job: Job) => Promise<unknown>, concurrency: number) {
    const processor = async (job: Job<Signal>) => {
      const { key, dueAt } = job.data;
      if (dueAt === undefined) return handler(key, job);
      // Retries of many failing keys come due together, and must not get ahead of new work.
      const { name, data, opts } = jobFor(key, 1);
      await this.#queue.add(name, data, opts);
    };
    return this.#queues.process(this.#name, processor, concurrency);
  }

  /** Like `process`, but a job that hangs or waits keeps no other from running. */
  processInSlots(
    slots: Slots,
    handler: (key: string, waitAside: WaitAside) => Promise<unknown>,
    { byGroup = false, onSlow = (_key: string) => {} } = {},
  ): void {
    const places = slots.size * JOBS_PER_SLOT;
    const worker = this.process(
      (key, job) =>
        slots.run(
          (waitAside) => handler(key, waitAside),
          () => onSlow(key),
          {
            group: byGroup ? groupOf(key) : "",
            urgent: !job.priority,
          },
        ),
      places,
    );
    slots.onStuck((jobs) => worker.setPlaces(places + jobs));
  }
}

const jobFor = (key: string, priority: number, about?: string) => ({
  name: about ? `${key}: ${about}` : key,
  data: { key },
  opts: { deduplication: { id: key, keepLastIfActive: true }, priority, stackTraceLimit: 0 },
});
