import type { Job, Queue } from "bullmq";
import type { QueueName, Queues } from "./queues.ts";

interface Signal {
  key: string;
  /** Set on a timer, which only signals its key. */
  dueAt?: number;
}

const JOBS_PER_CALL = 100;

/**
 * One active job per key, bursts merged, no signal lost. A job names its key and reads the rest.
 * A wait is a timer job of its own, never a delay of the key's job, so a signal always runs at once.
 */
export class WorkQueue {
  readonly #queues: Queues;
  readonly #name: QueueName;
  readonly #queue: Queue<Signal>;

  constructor(queues: Queues, name: QueueName) {
    this.#queues = queues;
    this.#name = name;
    this.#queue = queues.queue<Signal>(name);
  }

  /** A waiting job absorbs the signal. An active one is followed by one more. */
  async signal(keys: Iterable<string>, about?: string): Promise<void> {
    const jobs = [...new Set(keys)].map((key) => ({
      name: about ? `${key}: ${about}` : key,
      data: { key },
      opts: { deduplication: { id: key, keepLastIfActive: true }, stackTraceLimit: 0 },
    }));
    for (let from = 0; from < jobs.length; from += JOBS_PER_CALL) {
      const some = jobs.slice(from, from + JOBS_PER_CALL);
      await Promise.all(some.map(({ name, data, opts }) => this.#queue.add(name, data, opts)));
    }
  }

  /** Signals the key at a time. Asking twice for the same time sets one timer. */
  async signalAt(key: string, dueAt: number, why: string): Promise<void> {
    const options = { delay: Math.max(0, dueAt - Date.now()), deduplication: { id: `${key}@${dueAt}` } };
    await this.#queue.add(`${key}: ${why}`, { key, dueAt }, { ...options, removeOnComplete: true });
  }

  /** A handler that throws fails its job, and nothing retries it: ask for that with `signalAt`. */
  process(handler: (key: string, job: Job) => Promise<unknown>, concurrency: number): void {
    const processor = async (job: Job<Signal>) => {
      const { key, dueAt } = job.data;
      return dueAt === undefined ? handler(key, job) : this.signal([key]);
    };
    this.#queues.process(this.#name, processor, concurrency);
  }
}
