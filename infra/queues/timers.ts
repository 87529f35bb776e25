import { DelayedError, type Job, type JobsOptions, type Queue } from "bullmq";
import type { Redis } from "ioredis";
import type { Clock } from "../redis/clock.ts";
import { script } from "../redis/scripts.ts";
import { sleep } from "../timing.ts";

/** The data of a job that is for later. */
export interface Timed {
  /** An instant on Reactor's clock. */
  dueAt?: number;
}

/** A job that comes this much early waits in its worker. One that is this much late is fetched. */
const SLACK_MS = 100;
const JOBS_PER_LOOK = 1_000;

const findUnlisted = script<string[]>(`
  local unlisted = {}
  for _, id in ipairs(redis.call('ZRANGE', ARGV[1], 0, -1)) do
    if not redis.call('ZSCORE', ARGV[2], id) then table.insert(unlisted, id) end
  end
  return unlisted`);

/**
 * The delayed jobs of one queue. BullMQ times them by each host's time of day, which may be stepped or
 * differ between hosts. So each is also listed under its instant, and that decides.
 */
export class Timers<Data extends Timed> {
  readonly #queue: Queue;
  readonly #redis: Redis;
  readonly #clock: Clock;
  readonly #key: string;

  constructor(queue: Queue, redis: Redis, clock: Clock) {
    this.#queue = queue;
    this.#redis = redis;
    this.#clock = clock;
    this.#key = queue.toKey("timers");
  }

  /** Adds a job for `data.dueAt`, and gives its id. */
  async add(name: string, data: Data & { dueAt: number }, options?: JobsOptions): Promise<string> {
    const delay = Math.max(0, data.dueAt - this.#clock.now());
    const { id = "" } = await this.#queue.add(name, data, { ...options, delay });
    if (delay > 0) await this.#redis.zadd(this.#key, data.dueAt, id);
    return id;
  }

  /** Brings a job's time forward to now, unless it has already come. */
  async runNow(id: string): Promise<void> {
    const job = await this.#queue.getJob(id);
    if (!(await job?.isDelayed())) return;
    await job?.updateData({ ...job.data, dueAt: this.#clock.now() });
    await job?.promote().catch(() => {});
  }

  /** For a processor: returns once the job is due, or puts it back and throws what tells BullMQ so. */
  async untilDue(job: Job<Data>): Promise<void> {
    const left = () => (job.data.dueAt ?? 0) - this.#clock.now();
    if (left() > SLACK_MS) {
      await job.moveToDelayed(Date.now() + left(), job.token);
      throw new DelayedError();
    }
    while (left() > 0) await sleep(left());
  }

  /** Lists the delayed jobs that `add` has not: BullMQ's own retries, and those whose worker died in between. */
  async listStrays(): Promise<void> {
    for (const id of await findUnlisted(this.#redis, [this.#queue.toKey("delayed"), this.#key])) {
      const job = await this.#queue.getJob(id);
      if (job) await this.#redis.zadd(this.#key, job.data.dueAt ?? this.#clock.now() + job.delay, id);
    }
  }

  /** Starts the jobs that are due and that BullMQ still holds back. */
  async startOverdue(): Promise<void> {
    const until = this.#clock.now() - SLACK_MS;
    const ids = await this.#redis.zrangebyscore(this.#key, "-inf", until, "LIMIT", 0, JOBS_PER_LOOK);
    if (ids.length === 0) return;
    await Promise.all(ids.map((id) => this.runNow(id)));
    await this.#redis.zrem(this.#key, ids);
  }
}
