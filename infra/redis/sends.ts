import type { Redis } from "ioredis";
import type { Automation } from "../../domain/automation/automation.ts";
import { KEYS } from "./keys.ts";
import { parseStored } from "./scripts.ts";

/** One try at one edge action. Within an Automation these only ever go forward. */
export interface SendMark {
  transition: number;
  /** The action's place in its transition, and how many attempts it had behind it. */
  slot: string;
}

interface Begun {
  uid: string;
  transition: number;
  slots: string[];
}

/** The latest sends that each Automation began. Status says so too, but a restore of etcd takes status back. */
export class Sends {
  readonly #redis: Redis;

  constructor(redis: Redis) {
    this.#redis = redis;
  }

  /** `superseded`: a later transition has sent something. `begun`: this very send has been started. */
  async lookUp(
    automation: Automation,
    { transition, slot }: SendMark,
  ): Promise<"superseded" | "begun" | undefined> {
    const latest = await this.#latest(automation);
    if (!latest || latest.transition < transition) return undefined;
    if (latest.transition > transition) return "superseded";
    return latest.slots.includes(slot) ? "begun" : undefined;
  }

  async begin(automation: Automation, { transition, slot }: SendMark): Promise<void> {
    const latest = await this.#latest(automation);
    const slots = [...(latest?.transition === transition ? latest.slots : []), slot];
    await this.#redis.hset(
      KEYS.sent,
      automation.id,
      JSON.stringify({ uid: automation.uid, transition, slots }),
    );
  }

  async #latest({ id, uid }: Automation): Promise<Begun | undefined> {
    const latest = parseStored<Begun>(await this.#redis.hget(KEYS.sent, id));
    return latest?.uid === uid ? latest : undefined;
  }
}
