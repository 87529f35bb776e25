import type { Queue } from "bullmq";
import type { Redis } from "ioredis";
import type { AutomationId } from "../../domain/automation/automation.ts";
import { describeReport } from "../../domain/reports/describe.ts";
import type { Report } from "../../domain/reports/report.ts";
import type { Queues } from "./queues.ts";

export type StateChange = { report: Report } | { waitOf: AutomationId };

export type Delivery = { stored: true; id: string } | { stored: false; why: "backlog" | "unreachable" };

const MAX_WAITING = 100_000;
const BACKLOG_CHECK_MS = 100;

/** The way into the `state-changes` queue. */
export class StateChanges {
  readonly #queue: Queue<StateChange>;
  readonly #redis: Redis;
  #waiting = 0;
  #countedAt = -Infinity;
  #counting?: Promise<void>;

  constructor(queues: Queues, redis: Redis) {
    this.#queue = queues.queue<StateChange>("state-changes");
    this.#redis = redis;
  }

  /** Stores a report, now or for a later time, and gives its job's id. */
  async enqueueReport(report: Report, dueAt?: number): Promise<string> {
    const options = dueAt === undefined ? undefined : { delay: Math.max(0, dueAt - Date.now()) };
    const job = await this.#queue.add(describeReport(report), { report }, options);
    return job.id ?? "";
  }

  /** For webhooks: says why when it cannot store, and never rejects. */
  async deliver(report: Report): Promise<Delivery> {
    try {
      if (await this.#isFull()) return { stored: false, why: "backlog" };
      this.#waiting++;
      return { stored: true, id: await this.enqueueReport(report) };
    } catch {
      return { stored: false, why: "unreachable" };
    }
  }

  /** Has an Automation's verdict looked at again when its wait ends. */
  async wakeAt(id: AutomationId, dueAt: number): Promise<void> {
    const options = { delay: Math.max(0, dueAt - Date.now()), deduplication: { id: `${id}@${dueAt}` } };
    await this.#queue.add(`${id}: a wait ends`, { waitOf: id }, options);
  }

  /** The id of the latest job. Any report accepted from now on gets a higher one. */
  async latestOrder(): Promise<number> {
    return Number(await this.#redis.get(this.#queue.toKey("id")));
  }

  /** Counts in Redis now and then, and by itself in between. Only a full queue makes a delivery wait for the count. */
  async #isFull(): Promise<boolean> {
    const neverCounted = this.#countedAt === -Infinity;
    if (!this.#counting && performance.now() - this.#countedAt > BACKLOG_CHECK_MS) {
      this.#counting = this.#redis
        .llen(this.#queue.toKey("wait"))
        .then((waiting) => {
          this.#waiting = waiting;
          this.#countedAt = performance.now();
        })
        .finally(() => {
          this.#counting = undefined;
        });
      this.#counting.catch(() => {});
    }
    if (neverCounted || this.#waiting >= MAX_WAITING) await this.#counting;
    return this.#waiting >= MAX_WAITING;
  }
}
