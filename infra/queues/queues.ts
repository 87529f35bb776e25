import { type Processor, Queue, Worker } from "bullmq";
import type { Redis } from "ioredis";
import { type Log, messageOf } from "../log.ts";
import { KEY_PREFIX } from "../redis/connection.ts";
import { shareWrites } from "../redis/shared-writes.ts";
import { sleep } from "../sleep.ts";

export const QUEUE_NAMES = ["state-changes", "polls", "targets", "resizes", "statuses", "actions"] as const;

export type QueueName = (typeof QUEUE_NAMES)[number];

const DAY_SECONDS = 86_400;

const WORKER_OPTIONS = {
  // A killed worker's jobs run again within about six seconds.
  lockDuration: 5_000,
  stalledInterval: 1_000,
  // A stall is no fault of the job's, and every job is safe to run twice.
  maxStalledCount: 1_000,
  runRetryDelay: 250,
  removeOnComplete: { count: 1_000, age: DAY_SECONDS },
  removeOnFail: { count: 1_000, age: 7 * DAY_SECONDS },
};

const REFUSED_REST_MS = 1_000;

/** When Redis refuses to hand out a job, as it does when full, BullMQ asks again at once and without end. */
class RestingWorker<Data> extends Worker<Data> {
  protected override moveToActive(token: string, name?: string) {
    return super.moveToActive(token, name).catch(async (error) => {
      await sleep(REFUSED_REST_MS);
      throw error;
    });
  }
}

/** The queues and processors of one Redis connection. */
export class Queues {
  readonly #redis: Redis;
  readonly #log: Log;
  readonly #queues = new Map<QueueName, Queue>();
  readonly #workers: Worker[] = [];

  constructor(redis: Redis, log: Log) {
    this.#redis = shareWrites(redis);
    this.#log = log;
  }

  queue<Data>(name: QueueName): Queue<Data> {
    let queue = this.#queues.get(name);
    if (!queue) {
      // With either check on, a queue that is made while Redis is down hangs, or stays broken.
      const unchecked = { skipWaitingForReady: true, skipVersionCheck: true };
      const streams = { events: { maxLen: 100 } };
      queue = new Queue(name, { connection: this.#redis, prefix: KEY_PREFIX, streams, ...unchecked });
      queue.on("error", (error) => this.#report(name, error));
      this.#queues.set(name, queue);
    }
    return queue as Queue<Data>;
  }

  /** Starts a processor. What it returns is the job's result in Bull Board, so write it for a person. */
  process<Data>(name: QueueName, processor: Processor<Data>, concurrency: number): Worker<Data> {
    const options = { ...WORKER_OPTIONS, connection: this.#redis, prefix: KEY_PREFIX, concurrency };
    const worker = new RestingWorker<Data>(name, processor, options);
    worker.on("error", (error) => this.#report(name, error));
    this.#workers.push(worker);
    return worker;
  }

  /** Takes no more jobs, and waits for the active ones. */
  async drain(): Promise<void> {
    await Promise.all(this.#workers.map((worker) => worker.close()));
  }

  /** The connection has already logged its own loss, once. */
  #report(queue: QueueName, error: Error): void {
    const level = this.#redis.status === "ready" ? "warn" : "debug";
    this.#log[level]({ queue, error: messageOf(error) }, "queue error");
  }
}
