import { randomUUID } from "node:crypto";
import type { Redis } from "ioredis";
import { sleep } from "../timing.ts";
import type { Clock } from "./clock.ts";
import { KEYS } from "./keys.ts";

const CHECK_MS = 1_000;

/** Notices when Redis may have lost data. A flush drops no connection, so a marker key is watched too. */
export class LossWatch {
  /** The last instant at which data may have been lost. Before our own start, anything may have been. */
  lossAt = 0;
  /** Redis's last answer before the connection last dropped, without which it cannot go back to older data. */
  answeredBeforeDropAt = 0;
  readonly #redis: Redis;
  readonly #clock: Pick<Clock, "now">;
  readonly #listeners: (() => void)[] = [];
  #epoch?: string;
  #intactAt = 0;
  #connected = false;

  constructor(redis: Redis, clock: Pick<Clock, "now" | "started">, signal: AbortSignal) {
    this.#clock = clock;
    this.#redis = redis;
    this.#connected = redis.status === "ready";
    redis.on("close", () => {
      if (this.#connected) {
        // A worker that was frozen hears of the drop late, and must not distrust the reports accepted since.
        this.lossAt = Math.min(clock.now(), this.#intactAt + 2 * CHECK_MS);
        this.answeredBeforeDropAt = this.#intactAt;
      }
      this.#connected = false;
    });
    redis.on("ready", () => {
      this.#connected = true;
      if (this.#epoch !== undefined) this.#notify();
    });
    void clock.started.then(async () => {
      this.lossAt = clock.now();
      this.#intactAt = this.lossAt;
      while (!signal.aborted) {
        await this.#check().catch(() => {});
        await sleep(CHECK_MS, signal);
      }
    });
  }

  /** Called after a reconnection or a flush: whatever should be in Redis has to be put back. */
  onLoss(listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** Lets a step that has read the marker anyway raise the alarm sooner. */
  saw(epoch: string | undefined): void {
    if (epoch !== this.#epoch) this.#check().catch(() => {});
  }

  async #check(): Promise<void> {
    const askedAt = this.#clock.now();
    let epoch = await this.#redis.get(KEYS.epoch);
    if (epoch === null) {
      await this.#redis.set(KEYS.epoch, randomUUID(), "NX");
      epoch = await this.#redis.get(KEYS.epoch);
    }
    const lost = this.#epoch !== undefined && epoch !== this.#epoch;
    if (lost) this.lossAt = Math.max(this.lossAt, this.#intactAt);
    this.#epoch = epoch ?? "";
    this.#intactAt = askedAt;
    if (lost) this.#notify();
  }

  #notify(): void {
    for (const listener of this.#listeners) listener();
  }
}
