import type { Redis } from "ioredis";
import type { ClaimRecord } from "../../domain/arbitration/hold.ts";
import type { Notice, Outcome } from "../../domain/arbitration/outcome.ts";
import type { AutomationId } from "../../domain/automation/automation.ts";
import { addressOf, isKnownRef, type TargetRef } from "../../domain/targets/ref.ts";
import { kindTopic, targetTopic } from "../../domain/verdicts/subject.ts";
import type { Verdict } from "../../domain/verdicts/verdict.ts";
import type { Log } from "../log.ts";
import { KEYS } from "./keys.ts";
import {
  type Command,
  flatten,
  parsePairs,
  parseStored,
  RUN_COMMANDS,
  readFields,
  type Stored,
  script,
} from "./scripts.ts";
import { type TimelineEntry, timelineCommands } from "./timeline.ts";

/** What Redis knows about one target, read at one instant. */
export interface TargetFile {
  record?: ClaimRecord;
  outcome?: Outcome;
  /** Counts the fresh budgets that were granted without any input changing. */
  renewal: string;
  verdicts: Map<AutomationId, Verdict>;
  ledgerVersion: string;
}

export interface PassResult {
  /** Undefined when nothing names or holds the target any more. */
  outcome?: Outcome;
  notices: [AutomationId, Notice][];
  timeline: TimelineEntry[];
}

const NOTICES_KEPT = 200;
const NOTICES_FOR_SECONDS = 3_600;

const readFile = script<[Stored, Stored, Stored, Stored, string[]]>(`
  local ref = ARGV[1]
  local ids, verdicts = redis.call('SUNION', ARGV[2], ARGV[3]), {}
  for at = 4, #ARGV do table.insert(ids, ARGV[at]) end
  local asked = {}
  for _, id in ipairs(ids) do
    local verdict = not asked[id] and redis.call('HGET', '${KEYS.verdicts}', id)
    asked[id] = true
    if verdict then table.insert(verdicts, id) table.insert(verdicts, verdict) end
  end
  return {
    redis.call('HGET', '${KEYS.claims}', ref), redis.call('HGET', '${KEYS.outcomes}', ref),
    redis.call('HGET', '${KEYS.renewals}', ref), redis.call('GET', '${KEYS.version}'),
    verdicts }`);

// Conditional on the record, so that a worker that was frozen in mid-pass cannot overwrite its successor.
const storeIfUnchanged = script<string | null>(`
  if (redis.call('HGET', '${KEYS.claims}', ARGV[1]) or '') ~= ARGV[2] then return false end
  local at = 3 ${RUN_COMMANDS}
  return redis.call('GET', '${KEYS.version}') or ''`);

/** Claim records, the outcome of each target's last pass, and what Automations are yet to be told. */
export class Outcomes {
  readonly #redis: Redis;
  readonly #log: Log;
  readonly #skipped = new Set<string>();

  constructor(redis: Redis, log: Log) {
    this.#redis = redis;
    this.#log = log;
  }

  /** With the verdicts of every Automation that is indexed under the target, and of these others. */
  async fileOf(ref: TargetRef, others: readonly AutomationId[]): Promise<TargetFile> {
    const topics = [targetTopic(ref), kindTopic(addressOf(ref).kind)].map(KEYS.index);
    const reply = await readFile(this.#redis, [ref, ...topics, ...others]);
    const [record, outcome, renewal, version, verdicts] = reply;
    return {
      record: parseStored(record),
      outcome: parseStored(outcome),
      renewal: renewal ?? "",
      verdicts: parsePairs(verdicts),
      ledgerVersion: version ?? "",
    };
  }

  /**
   * Replaces a target's record, and with it stores a pass's result, unless the record is no longer `expected`.
   * Gives the ledger's version, by which the pass can tell whether state has moved meanwhile.
   */
  async store(ref: TargetRef, expected?: ClaimRecord, record?: ClaimRecord, result?: PassResult) {
    const commands: Command[] = [
      record ? ["HSET", KEYS.claims, ref, JSON.stringify(record)] : ["HDEL", KEYS.claims, ref],
      ...(result ? resultCommands(ref, result) : []),
    ];
    const args = [ref, expected ? JSON.stringify(expected) : "", ...flatten(commands)];
    return (await storeIfUnchanged(this.#redis, args)) ?? undefined;
  }

  /** Those of these targets, or of all, that have one. */
  async read(refs?: readonly TargetRef[]): Promise<Map<TargetRef, Outcome>> {
    return readFields(this.#redis, KEYS.outcomes, refs ?? (await this.#knownRefs(KEYS.outcomes)));
  }

  recordedRefs(): Promise<TargetRef[]> {
    return this.#knownRefs(KEYS.claims);
  }

  /** A record of a kind that only a later release knows is left for that release, and reported once. */
  async #knownRefs(key: string): Promise<TargetRef[]> {
    const refs = await this.#redis.hkeys(key);
    for (const ref of refs.filter((each) => !isKnownRef(each) && !this.#skipped.has(each))) {
      this.#skipped.add(ref);
      this.#log.warn(
        { target: ref },
        "skipping the record of a kind that this version does not know; it may still be held",
      );
    }
    return refs.filter(isKnownRef);
  }

  async renewBudgets(refs: readonly TargetRef[]): Promise<void> {
    await Promise.all(refs.map((ref) => this.#redis.hincrby(KEYS.renewals, ref, 1)));
  }

  /** Leaves notices for the Automations' next status pass, which the caller must signal. */
  async notify(notices: PassResult["notices"]): Promise<void> {
    if (notices.length > 0) await this.#redis.multi(noticeCommands(notices).map(lowerCased)).exec();
  }

  /** The `resourceVersion` of an Automation's last status write, by which a cache knows that it is behind. */
  async publishedVersion(id: AutomationId): Promise<string | undefined> {
    return (await this.#redis.hget(KEYS.published, id)) ?? undefined;
  }

  async markPublished(id: AutomationId, resourceVersion: string): Promise<void> {
    await this.#redis.hset(KEYS.published, id, resourceVersion);
  }

  async notices(id: AutomationId): Promise<Notice[]> {
    return (await this.#redis.lrange(KEYS.notices(id), 0, -1)).map((json) => JSON.parse(json));
  }

  async dropNotices(id: AutomationId, notices: readonly Notice[]): Promise<void> {
    await Promise.all(notices.map((notice) => this.#redis.lrem(KEYS.notices(id), 1, JSON.stringify(notice))));
  }
}

const lowerCased = ([name, ...args]: Command) => [name.toLowerCase(), ...args];

function resultCommands(ref: TargetRef, { outcome, notices, timeline }: PassResult): Command[] {
  return [
    outcome ? ["HSET", KEYS.outcomes, ref, JSON.stringify(outcome)] : ["HDEL", KEYS.outcomes, ref],
    ...(outcome ? [] : [["HDEL", KEYS.renewals, ref] as Command]),
    ...noticeCommands(notices),
    ...timelineCommands(timeline),
  ];
}

const noticeCommands = (notices: PassResult["notices"]) =>
  notices.flatMap(([id, notice]): Command[] => [
    ["RPUSH", KEYS.notices(id), JSON.stringify(notice)],
    ["LTRIM", KEYS.notices(id), -NOTICES_KEPT, -1],
    ["EXPIRE", KEYS.notices(id), NOTICES_FOR_SECONDS],
  ]);
