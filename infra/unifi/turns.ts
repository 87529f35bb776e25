import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { redisKey } from "../redis/connection.ts";
import { returnLease, takeLease } from "../redis/leases.ts";
import { ConsoleError } from "./errors.ts";

const KEY = redisKey("unifi-write-turn");
const RETRY_MS = 50;

const waitedTooLong = () => new ConsoleError("timed out behind other writes", { neverConnected: true });

/** Runs work one piece at a time: in order within this process and, given Redis, across workers. */
export class Turns {
  readonly #redis?: Redis;
  #line: Promise<unknown> = Promise.resolve();

  constructor(redis?: Redis) {
    this.#redis = redis;
  }

  /** After all that this process has begun, whatever other workers do. */
  next<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#line.then(work);
    this.#line = result.catch(() => undefined);
    return result;
  }

  /** The time covers the wait too. Work whose time ran out while it waited never starts. */
  exclusive<T>(timeoutMs: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const signal = AbortSignal.timeout(timeoutMs);
    let started = false;
    const result = this.next(async () => {
      const [redis, holder] = [this.#redis, randomUUID()];
      try {
        // The turn expires, so that a worker that dies does not keep it.
        while (!signal.aborted && redis && !(await takeLease(redis, KEY, timeoutMs, holder))) {
          await sleep(RETRY_MS);
        }
        if (signal.aborted) throw waitedTooLong();
        started = true;
        return await work(signal);
      } finally {
        if (redis) void returnLease(redis, KEY, holder).catch(() => undefined);
      }
    });
    const gaveUp = once(signal, "abort").then(() => (started ? result : Promise.reject(waitedTooLong())));
    return Promise.race([result, gaveUp]);
  }
}
