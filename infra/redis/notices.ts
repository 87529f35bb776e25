import type { Redis } from "ioredis";
import type { Automation, AutomationId } from "../../domain/automation/automation.ts";
import type { Notice } from "../../domain/holds/outcome.ts";
import { KEYS } from "./keys.ts";
import type { Command } from "./scripts.ts";

const NOTICES_KEPT = 200;
const NOTICES_FOR_SECONDS = 3_600;

export const noticeCommands = (notices: readonly [AutomationId, Notice][]): Command[] =>
  notices.flatMap(([id, notice]): Command[] => [
    ["RPUSH", KEYS.notices(id), JSON.stringify(notice)],
    ["LTRIM", KEYS.notices(id), -NOTICES_KEPT, -1],
    ["EXPIRE", KEYS.notices(id), NOTICES_FOR_SECONDS],
  ]);

/** What each Automation's status is yet to tell, and how far it has got. */
export class Notices {
  readonly #redis: Redis;

  constructor(redis: Redis) {
    this.#redis = redis;
  }

  /** Leaves notices for the Automations' next status jobs, which the caller must signal. */
  async add(notices: readonly [AutomationId, Notice][]): Promise<void> {
    const commands = noticeCommands(notices).map(([name, ...args]) => [name.toLowerCase(), ...args]);
    if (commands.length > 0) await this.#redis.multi(commands).exec();
  }

  async read(id: AutomationId): Promise<Notice[]> {
    return (await this.#redis.lrange(KEYS.notices(id), 0, -1)).map((json) => JSON.parse(json));
  }

  async drop(id: AutomationId, notices: readonly Notice[]): Promise<void> {
    await Promise.all(notices.map((notice) => this.#redis.lrem(KEYS.notices(id), 1, JSON.stringify(notice))));
  }

  /** The `resourceVersion` of an Automation's last status write, by which a cache knows that it is behind. */
  async publishedVersion(id: AutomationId): Promise<string> {
    return (await this.#redis.hget(KEYS.published, id)) ?? "";
  }

  async markPublished({ id, resourceVersion }: Automation): Promise<void> {
    await this.#redis.hset(KEYS.published, id, resourceVersion);
  }
}
