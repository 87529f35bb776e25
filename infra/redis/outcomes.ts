import type { Redis } from "ioredis";
import type { AutomationId } from "../../domain/automation/automation.ts";
import type { HoldRecord } from "../../domain/holds/hold.ts";
import { kindNameIn, type TargetRef } from "../../domain/holds/kinds/ref.ts";
import type { Notice, Outcome } from "../../domain/holds/outcome.ts";
import type { TimelineEntry } from "../../domain/operator/timeline.ts";
import type { Verdict } from "../../domain/state/verdict.ts";
import { kindTopic, targetTopic } from "../../domain/state/verdict-spec.ts";
import type { Log } from "../log.ts";
import { KEYS } from "./keys.ts";
import { noticeCommands } from "./notices.ts";
import {
  flatten,
  parsePairs,
  parseStored,
  type RawValue,
  RUN_COMMANDS,
  readFields,
  script,
  setField,
} from "./scripts.ts";
import { timelineCommands } from "./timeline.ts";

/** What Redis knows about one hold, read at one instant. */
export interface Stored<O extends Outcome = Outcome> {
  record?: HoldRecord;
  outcome?: O;
  /** Counts the fresh budgets that were granted without any input changing. */
  renewal: string;
  /** Of every Automation that is indexed under the target. */
  verdicts: Map<AutomationId, Verdict>;
  ledgerVersion: string;
}

/** What a pass leaves behind, in one step. */
export interface PassResult<O extends Outcome> {
  /** Undefined when nothing names or holds the target any more. */
  outcome?: O;
  notices?: [AutomationId, Notice][];
  timeline?: TimelineEntry[];
}

/** How one driver's outcomes are stored. Earlier releases read them too, so the field names are fixed. */
export interface OutcomeFormat<O extends Outcome, Json = unknown> {
  keyPrefix: string;
  /** False for a ref that only a later release can act on. */
  knows(ref: TargetRef): boolean;
  encode(outcome: O): Json;
  /** Throws if the value has another shape. */
  decode(json: Json): O;
}

const load = script<[RawValue, RawValue, RawValue, RawValue, string[]]>(`
  local ref, records, outcomes, renewals, firstId = ARGV[1], ARGV[2], ARGV[3], ARGV[4], 7
  local ids, verdicts, asked = redis.call('SUNION', ARGV[5], ARGV[6]), {}, {}
  for at = firstId, #ARGV do table.insert(ids, ARGV[at]) end
  for _, id in ipairs(ids) do
    local verdict = not asked[id] and redis.call('HGET', '${KEYS.verdicts}', id)
    asked[id] = true
    if verdict then table.insert(verdicts, id) table.insert(verdicts, verdict) end
  end
  return {
    redis.call('HGET', records, ref), redis.call('HGET', outcomes, ref), redis.call('HGET', renewals, ref),
    redis.call('GET', '${KEYS.version}'), verdicts }`);

// Conditional on the record, so that a worker that was frozen in mid-pass cannot overwrite its successor.
const storeIfUnchanged = script<string | null>(`
  if (redis.call('HGET', ARGV[1], ARGV[2]) or '') ~= ARGV[3] then return false end
  local at = 4 ${RUN_COMMANDS}
  return redis.call('GET', '${KEYS.version}') or ''`);

/** The outcome store: for each hold of one driver, its record and the outcome of its last pass. */
export class Outcomes<O extends Outcome = Outcome> {
  readonly #redis: Redis;
  readonly #log: Log;
  readonly #format: OutcomeFormat<O>;
  readonly #keys: ReturnType<typeof KEYS.holds>;
  readonly #skipped = new Set<string>();

  constructor(redis: Redis, log: Log, format: OutcomeFormat<O>) {
    this.#redis = redis;
    this.#log = log;
    this.#format = format;
    this.#keys = KEYS.holds(format.keyPrefix);
  }

  /** Whether this version can act on the ref. What a later release left is kept for it, and reported once. */
  knows(ref: TargetRef): boolean {
    if (this.#format.knows(ref)) return true;
    this.#skip(
      ref,
      "skipping the record of a kind that this version does not know, or that is off; it may still be held",
    );
    return false;
  }

  /** `others` are Automations whose verdicts are wanted too, though the index may not lead to them. */
  async load(ref: TargetRef, others: readonly AutomationId[]): Promise<Stored<O>> {
    const { records, outcomes, renewals } = this.#keys;
    const topics = [targetTopic(ref), kindTopic(kindNameIn(ref))].map(KEYS.index);
    const reply = await load(this.#redis, [ref, records, outcomes, renewals, ...topics, ...others]);
    const [record, outcome, renewal, version, verdicts] = reply;
    return {
      record: parseStored(record),
      outcome: outcome ? this.#decode(ref, outcome) : undefined,
      renewal: renewal ?? "",
      verdicts: parsePairs(verdicts),
      ledgerVersion: version ?? "",
    };
  }

  /**
   * Replaces the record, in Redis and in `stored`, and with it stores a pass's result. Gives the ledger's
   * version, or undefined if another worker has changed the record: then nothing is stored.
   */
  async store(ref: TargetRef, stored: Stored<O>, record: HoldRecord | undefined, result?: PassResult<O>) {
    const { records, outcomes, renewals } = this.#keys;
    const commands = [setField(records, ref, record)];
    if (result) {
      const { outcome, notices = [], timeline = [] } = result;
      commands.push(setField(outcomes, ref, outcome && this.#format.encode(outcome)));
      if (!outcome) commands.push(["HDEL", renewals, ref]);
      commands.push(...noticeCommands(notices), ...timelineCommands(timeline));
    }
    const expected = stored.record ? JSON.stringify(stored.record) : "";
    const version = await storeIfUnchanged(this.#redis, [records, ref, expected, ...flatten(commands)]);
    if (version !== null) stored.record = record;
    return version ?? undefined;
  }

  /** The outcomes of these targets, or of all. */
  async read(refs?: readonly TargetRef[]): Promise<Map<TargetRef, O>> {
    const { outcomes } = this.#keys;
    const wanted = refs ?? (await this.#refsIn(outcomes));
    return readFields(this.#redis, outcomes, wanted, (json, ref) => this.#decode(ref, json));
  }

  /** The records of these targets. */
  records(refs: readonly TargetRef[]): Promise<Map<TargetRef, HoldRecord>> {
    return readFields(this.#redis, this.#keys.records, refs);
  }

  /** The holders of each target that is still held, though this install can no longer act on its kind. */
  async outOfReach(): Promise<Map<TargetRef, AutomationId[]>> {
    const refs = (await this.#redis.hkeys(this.#keys.records)).filter((ref) => !this.#format.knows(ref));
    const records = [...(await this.records(refs))];
    return new Map(records.flatMap(([ref, { claim }]) => (claim?.annotated ? [[ref, claim.claimants]] : [])));
  }

  /** The targets that have a record. */
  recordedRefs(): Promise<TargetRef[]> {
    return this.#refsIn(this.#keys.records);
  }

  async renewBudgets(refs: readonly TargetRef[]): Promise<void> {
    await Promise.all(refs.map((ref) => this.#redis.hincrby(this.#keys.renewals, ref, 1)));
  }

  async #refsIn(key: string): Promise<TargetRef[]> {
    return (await this.#redis.hkeys(key)).filter((ref) => this.knows(ref));
  }

  #decode(ref: TargetRef, json: string): O | undefined {
    try {
      return this.#format.decode(JSON.parse(json));
    } catch {
      this.#skip(ref, "skipping an outcome that this version cannot read; the next pass replaces it");
      return undefined;
    }
  }

  #skip(ref: TargetRef, why: string): void {
    if (!this.#skipped.has(ref)) this.#log.warn({ target: ref }, why);
    this.#skipped.add(ref);
  }
}
