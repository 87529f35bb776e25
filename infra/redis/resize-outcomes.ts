import type { Redis } from "ioredis";
import type { ResizeOutcome } from "../../domain/resize/outcome.ts";
import type { OwnerRef } from "../../domain/resize/owners.ts";
import { redisKey } from "./connection.ts";
import { parseStored, readFields } from "./scripts.ts";
import { type TimelineEntry, timelineCommands } from "./timeline.ts";

const OUTCOMES = redisKey("resize-outcomes");
const RENEWALS = redisKey("resize-renewals");

/** The outcome of each workload's last resize pass. */
export class ResizeOutcomes {
  readonly #redis: Redis;

  constructor(redis: Redis) {
    this.#redis = redis;
  }

  /** `renewal` counts the fresh budgets that were granted without any input changing. */
  async fileOf(ref: OwnerRef): Promise<{ outcome?: ResizeOutcome; renewal: string }> {
    const [outcome, renewal] = await Promise.all([
      this.#redis.hget(OUTCOMES, ref),
      this.#redis.hget(RENEWALS, ref),
    ]);
    return { outcome: parseStored(outcome), renewal: renewal ?? "" };
  }

  /** Those of these workloads, or of all, that have one. */
  async read(refs?: readonly OwnerRef[]): Promise<Map<OwnerRef, ResizeOutcome>> {
    return readFields(this.#redis, OUTCOMES, refs ?? (await this.#redis.hkeys(OUTCOMES)));
  }

  async store(ref: OwnerRef, outcome: ResizeOutcome | undefined, timeline: TimelineEntry[]): Promise<void> {
    const transaction = this.#redis.multi();
    if (outcome) transaction.hset(OUTCOMES, ref, JSON.stringify(outcome));
    else transaction.hdel(OUTCOMES, ref).hdel(RENEWALS, ref);
    for (const [name, ...args] of timelineCommands(timeline)) transaction.call(name, args);
    await transaction.exec();
  }

  async renewBudgets(refs: readonly OwnerRef[]): Promise<void> {
    await Promise.all(refs.map((ref) => this.#redis.hincrby(RENEWALS, ref, 1)));
  }
}
