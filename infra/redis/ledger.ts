import { randomUUID } from "node:crypto";
import type { Redis } from "ioredis";
import type { AutomationId } from "../../domain/automation/automation.ts";
import { providersIn } from "../../domain/automation/conditions.ts";
import type { Beat } from "../../domain/clock.ts";
import type { TimelineEntry } from "../../domain/operator/timeline.ts";
import type { Merge } from "../../domain/state/draft.ts";
import type { Reading, Readings } from "../../domain/state/reading.ts";
import type { Override } from "../../domain/state/state-view.ts";
import type { Verdict } from "../../domain/state/verdict.ts";
import { topicsOf, type VerdictSpec } from "../../domain/state/verdict-spec.ts";
import { KEYS } from "./keys.ts";
import { LIMIT_LIFE } from "./leases.ts";
import { sampleCloselyCommands } from "./samples.ts";
import {
  type Command,
  flatten,
  parseHash,
  parsePairs,
  parseStored,
  type RawValue,
  RUN_COMMANDS,
  readFields,
  script,
  setField,
} from "./scripts.ts";
import { timelineCommands } from "./timeline.ts";

export interface ProviderRecord {
  /** Changes with its readings, so that a worker knows whether its copy is still good. */
  token: string;
  observedAt?: number;
}

/** The small part of the ledger that every step needs. */
export interface LedgerHead {
  version: string;
  epoch?: string;
  /** The timestamp of the `state-changes` job that was asked about, if Redis has one of that id. */
  jobTimestamp?: number;
  providers: Map<string, ProviderRecord>;
  overrides: Map<string, Override>;
  watchers: { topics: ReadonlySet<string>; entries: Entry[] };
}

/** What a report's step is sure to need, so that one round trip brings it all. */
export interface HeadQuery {
  jobId?: string;
  provider?: string;
  topics?: readonly string[];
}

export interface Entry {
  spec: VerdictSpec;
  verdict: Verdict;
}

export interface LedgerChanges {
  provider?: { name: string; observedAt?: number; readings: Merge["changes"] };
  overrides: Map<string, Override | undefined>;
  entries: Map<AutomationId, { before?: Entry; after?: Entry }>;
  timeline: TimelineEntry[];
}

const DELETED_FOR_SECONDS = 3_600;
const TURN_MS = 2_000;
/** Lua can pass only so many arguments to a command. */
export const TOPICS_PER_READ = 1_000;

/** Lua that puts in `watchers` the spec and verdict of everyone under the index keys in ARGV from `firstTopic`. */
const FIND_WATCHERS = `
  local watchers = {}
  for _, id in ipairs(ARGV[firstTopic] and redis.call('SUNION', unpack(ARGV, firstTopic)) or {}) do
    local spec, verdict = redis.call('HGET', '${KEYS.verdictSpecs}', id), redis.call('HGET', '${KEYS.verdicts}', id)
    if spec and verdict then table.insert(watchers, '{"spec":' .. spec .. ',"verdict":' .. verdict .. '}') end
  end`;

const readWatchers = script<string[]>(`local firstTopic = 1 ${FIND_WATCHERS} return watchers`);

const readHead = script<[RawValue, RawValue, RawValue, string[], string[], string[], string[] | null]>(`
  local jobId, provider, readingsKey, knownToken, firstTopic = ARGV[1], ARGV[2], ARGV[3], ARGV[4], 5
  local record = redis.call('HGET', '${KEYS.providers}', provider)
  local readings = record and cjson.decode(record).token ~= knownToken and redis.call('HGETALL', readingsKey)
  ${FIND_WATCHERS}
  return {
    redis.call('GET', '${KEYS.version}'), redis.call('GET', '${KEYS.epoch}'),
    redis.call('HGET', '${KEYS.reports}:' .. jobId, 'timestamp'),
    redis.call('HGETALL', '${KEYS.providers}'), redis.call('HGETALL', '${KEYS.overrides}'), watchers, readings }`);

const readProvider = script<[RawValue, string[]]>(`
  return { redis.call('HGET', '${KEYS.providers}', ARGV[1]), redis.call('HGETALL', ARGV[2]) }`);

// A step that loses the race takes the next turn, so that a flood of small steps cannot starve a large one.
const commit = script<0 | 1>(`${LIMIT_LIFE}
  local version, nextVersion, owner = ARGV[1], ARGV[2], ARGV[3]
  local turn = redis.call('GET', '${KEYS.turn}')
  if turn and turn ~= owner then
    limitLife('${KEYS.turn}', ${TURN_MS})
    return 0
  end
  if (redis.call('GET', '${KEYS.version}') or '') ~= version then
    redis.call('SET', '${KEYS.turn}', owner, 'PX', ${TURN_MS})
    return 0
  end
  redis.call('SET', '${KEYS.version}', nextVersion)
  if turn then redis.call('DEL', '${KEYS.turn}') end
  local at = 4 ${RUN_COMMANDS}
  return 1`);

const yieldTurn = script(`
  if redis.call('GET', '${KEYS.turn}') == ARGV[1] then redis.call('DEL', '${KEYS.turn}') end`);

/** Provider state, overrides and verdicts. They change together, by compare-and-set on one version. */
export class Ledger {
  readonly #redis: Redis;
  readonly #owner = randomUUID();
  readonly #readings = new Map<string, { token?: string; readings: Map<string, Reading> }>();

  constructor(redis: Redis) {
    this.#redis = redis;
  }

  async head({ jobId = "", provider = "", topics = [] }: HeadQuery = {}): Promise<LedgerHead> {
    const copy = [provider, KEYS.readings(provider), this.#readings.get(provider)?.token ?? ""];
    const reply = await readHead(this.#redis, [jobId, ...copy, ...topics.map(KEYS.index)]);
    const [version, epoch, jobTimestamp, records, overrides, watchers, newer] = reply;
    const providers = parsePairs<ProviderRecord>(records);
    if (newer)
      this.#readings.set(provider, { token: providers.get(provider)?.token, readings: parsePairs(newer) });
    return {
      version: version ?? "",
      epoch: epoch ?? undefined,
      jobTimestamp: jobTimestamp ? Number(jobTimestamp) : undefined,
      providers,
      overrides: parsePairs(overrides),
      watchers: { topics: new Set(topics), entries: watchers.map((json) => JSON.parse(json)) },
    };
  }

  async providers(): Promise<Map<string, ProviderRecord>> {
    return parseHash(await this.#redis.hgetall(KEYS.providers));
  }

  /** A provider's readings, read again only when they have changed. */
  async readings(provider: string, known?: LedgerHead["providers"]): Promise<Readings> {
    const token = (known ?? (await this.providers())).get(provider)?.token;
    if (token === undefined) {
      this.#readings.delete(provider);
      return new Map();
    }
    const copy = this.#readings.get(provider);
    if (copy?.token === token) return copy.readings;
    const [record, pairs] = await readProvider(this.#redis, [provider, KEYS.readings(provider)]);
    const readings = parsePairs<Reading>(pairs);
    this.#readings.set(provider, { token: parseStored<ProviderRecord>(record)?.token, readings });
    return readings;
  }

  /** The Automations that are indexed under any of these topics. */
  async watchers(topics: readonly string[]): Promise<Entry[]> {
    const entries: Entry[] = [];
    for (let from = 0; from < topics.length; from += TOPICS_PER_READ) {
      const keys = topics.slice(from, from + TOPICS_PER_READ).map(KEYS.index);
      for (const json of await readWatchers(this.#redis, keys)) entries.push(JSON.parse(json));
    }
    return entries;
  }

  /** Those of these Automations, or of all, that have one. */
  async verdicts(ids?: readonly AutomationId[]): Promise<Map<AutomationId, Verdict>> {
    return readFields(this.#redis, KEYS.verdicts, ids ?? (await this.#redis.hkeys(KEYS.verdicts)));
  }

  async entries(ids: readonly AutomationId[]): Promise<Map<AutomationId, Entry>> {
    const [specs, verdicts] = await Promise.all([
      readFields<VerdictSpec>(this.#redis, KEYS.verdictSpecs, ids),
      this.verdicts(ids),
    ]);
    const entries = new Map<AutomationId, Entry>();
    for (const [id, spec] of specs) {
      const verdict = verdicts.get(id);
      if (verdict) entries.set(id, { spec, verdict });
    }
    return entries;
  }

  /** Those of these UIDs that are known to be deleted, which a lagging cache must not bring back. */
  async deleted(uids: readonly string[]): Promise<Set<string>> {
    const marks = uids.length === 0 ? [] : await this.#redis.mget(uids.map(KEYS.deleted));
    return new Set(uids.filter((_, index) => marks[index]));
  }

  /**
   * Stores everything or nothing. False means that another step came first.
   * An emptied Redis gets the clock along with its first instants, or a process that starts next would not know them.
   */
  async commit(head: LedgerHead, changes: LedgerChanges, beat: Beat): Promise<boolean> {
    const version = randomUUID();
    const commands: Command[] = [
      ["SET", KEYS.clock, JSON.stringify(beat), "NX"],
      ...commandsFor(changes, version),
    ];
    const args = [head.version, version, this.#owner, ...flatten(commands)];
    if (!(await commit(this.#redis, args))) return false;

    const { name = "", readings = [] } = changes.provider ?? {};
    const copy = this.#readings.get(name);
    if (copy && copy.token === head.providers.get(name)?.token) {
      copy.token = version;
      for (const [key, reading] of readings)
        reading ? copy.readings.set(key, reading) : copy.readings.delete(key);
    }
    return true;
  }

  /** For a step that lost a race and then found nothing left to store. */
  async yieldTurn(): Promise<void> {
    await yieldTurn(this.#redis, [this.#owner]);
  }
}

function commandsFor({ provider, overrides, entries, timeline }: LedgerChanges, token: string): Command[] {
  const commands = timelineCommands(timeline);
  const movedAt = new Map<string, number>();
  for (const { before, after } of entries.values()) {
    if (!after || after.verdict.changedAt === before?.verdict.changedAt) continue;
    for (const name of providersIn(after.spec)) movedAt.set(name, after.verdict.changedAt);
  }
  commands.push(...sampleCloselyCommands(movedAt));
  if (provider) {
    const { name, observedAt, readings } = provider;
    commands.push(setField(KEYS.providers, name, { token, observedAt }));
    for (const [key, reading] of readings) commands.push(setField(KEYS.readings(name), key, reading));
  }
  for (const [name, override] of overrides) commands.push(setField(KEYS.overrides, name, override));
  for (const [id, { before, after }] of entries) {
    commands.push(setField(KEYS.verdicts, id, after?.verdict));
    if (before?.spec === after?.spec) continue;
    commands.push(setField(KEYS.verdictSpecs, id, after?.spec));
    for (const topic of before ? topicsOf(before.spec) : []) commands.push(["SREM", KEYS.index(topic), id]);
    for (const topic of after ? topicsOf(after.spec) : []) commands.push(["SADD", KEYS.index(topic), id]);
    if (before && before.spec.uid !== after?.spec.uid) {
      commands.push(
        ["SET", KEYS.deleted(before.spec.uid), 1, "EX", DELETED_FOR_SECONDS],
        ["DEL", KEYS.notices(id)],
        ["HDEL", KEYS.published, id],
        ["HDEL", KEYS.sent, id],
      );
    }
  }
  return commands;
}
