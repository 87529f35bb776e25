import { hash } from "node:crypto";
import type { Job } from "bullmq";
import type { Redis } from "ioredis";
import type { Report } from "../../domain/state/report.ts";
import { type Backlog, keysReachedBy, shapeOf } from "../../domain/state/triage.ts";
import { keyTopic } from "../../domain/state/verdict-spec.ts";
import { KEYS } from "../redis/keys.ts";
import { script } from "../redis/scripts.ts";

/** With fewer jobs waiting than this, a report simply joins them. */
const SHORT_QUEUE = 8;
const MAX_PER_LANE = 100_000;
const MAX_REPLACEABLE = 10_000;
/** The lane of reports that no Automation names, and its priority: the last. No provider has this name. */
const [UNNAMED, UNNAMED_PRIORITY] = ["*", 2_000_000];
const JOB = `'${KEYS.reports}:'`;
const LANE = `'${KEYS.lane("")}'`;

/** Where a report goes: into a waiting job, into a new one, or nowhere because its lane is full. */
export type Place =
  | { kind: "replaced"; id: string }
  | { kind: "new" | "full"; lane: string; priority: number; replaceableAs: string };

const findPlace = script<string>(`
  local provider, digest, shape, name, data, firstTopic = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5], 6
  if redis.call('LLEN', ${JOB} .. 'wait') < ${SHORT_QUEUE} and redis.call('EXISTS', ${JOB} .. 'prioritized') == 0 then
    return cjson.encode({ kind = 'new', lane = provider, priority = 0, replaceableAs = '' })
  end

  -- Until a worker has registered the Automations in an empty Redis, any report may be one that they name.
  local isUnknown = redis.call('EXISTS', '${KEYS.verdictSpecs}') == 0
    and redis.call('ZCARD', ${JOB} .. 'prioritized') < ${MAX_PER_LANE}
  local isNamed = isUnknown or not ARGV[firstTopic] or redis.call('EXISTS', unpack(ARGV, firstTopic)) > 0
  local lane, priority, replaceableAs = '${UNNAMED}', ${UNNAMED_PRIORITY}, shape
  if isNamed then
    -- Behind its provider's own reports, and so ahead of a provider that has sent more.
    local last = redis.call('ZRANGE', ${LANE} .. provider, -1, -1)[1]
    local lastPriority = last and tonumber(redis.call('HGET', ${JOB} .. last, 'priority')) or 0
    lane, priority, replaceableAs = provider, math.min(lastPriority + 1, priority - 1), provider
    -- The first report of a value keeps its job, since waits go by it. Only its repeats share one.
    if redis.call('HGET', '${KEYS.laneEnds}', lane) ~= digest then
      redis.call('HSET', '${KEYS.laneEnds}', lane, digest)
      redis.call('HDEL', '${KEYS.replaceable}', lane)
      replaceableAs = ''
    end
  end

  local id = redis.call('HGET', '${KEYS.replaceable}', replaceableAs)
  if id and redis.call('ZSCORE', ${JOB} .. 'prioritized', id) then
    local order = string.format(',"order":%d}', redis.call('INCR', ${JOB} .. 'id'))
    redis.call('HSET', ${JOB} .. id, 'name', name, 'data', string.sub(data, 1, -2) .. order)
    return cjson.encode({ kind = 'replaced', id = id })
  end
  local kind = redis.call('ZCARD', ${LANE} .. lane) < ${MAX_PER_LANE} and 'new' or 'full'
  return cjson.encode({ kind = kind, lane = lane, priority = priority, replaceableAs = replaceableAs })`);

const IS_UNHANDLED = `
  local function isUnhandled(id)
    local job = redis.call('HMGET', ${JOB} .. id, 'timestamp', 'handled', 'finishedOn')
    return job[1] and not job[2] and not job[3]
  end`;

// A worker may have handled the job before this runs.
const join = script(`${IS_UNHANDLED}
  local id, lane, replaceableAs = ARGV[1], ARGV[2], ARGV[3]
  if not isUnhandled(id) then return end
  redis.call('ZADD', ${LANE} .. lane, id, id)
  if replaceableAs == '' then return end
  if redis.call('HLEN', '${KEYS.replaceable}') >= ${MAX_REPLACEABLE} then redis.call('DEL', '${KEYS.replaceable}') end
  redis.call('HSET', '${KEYS.replaceable}', replaceableAs, id)`);

// A Redis that has lost data gives a job's id out again, so the timestamp has to agree too.
const leave = script(`
  local id, timestamp, provider = ARGV[1], ARGV[2], ARGV[3]
  if redis.call('HGET', ${JOB} .. id, 'timestamp') ~= timestamp then return end
  redis.call('ZREM', ${LANE} .. provider, id)
  redis.call('ZREM', ${LANE} .. '${UNNAMED}', id)
  redis.call('HSET', ${JOB} .. id, 'handled', 1)
  if redis.call('EXISTS', ${JOB} .. 'prioritized') == 0 then
    redis.call('DEL', '${KEYS.replaceable}', '${KEYS.laneEnds}')
  end`);

const readOldest = script<[latest: string | null, ...oldest: (string | null)[]]>(`${IS_UNHANDLED}
  local function oldestIn(lane, except)
    for _, id in ipairs(redis.call('ZRANGE', lane, 0, 1)) do
      if not isUnhandled(id) then
        redis.call('ZREM', lane, id)
        return oldestIn(lane, except)
      end
      if id ~= except then return id end
    end
    return false
  end
  local found = { redis.call('GET', ${JOB} .. 'id') }
  for at = 2, #ARGV do found[at] = oldestIn(${LANE} .. ARGV[at], ARGV[1]) end
  return found`);

/**
 * Lists each provider's unhandled reports, in order. That keeps one provider's flood out of the way of
 * the others, and tells a release whether a report that could keep it down is still waiting.
 */
export class Lanes {
  readonly #redis: Redis;

  constructor(redis: Redis) {
    this.#redis = redis;
  }

  /** `name` and `data` are those of the report's job, in case a waiting one can take them over. */
  async findPlace(report: Report, name: string, data: object): Promise<Place> {
    const { provider } = report;
    const shape = shapeOf(report);
    const topics = keysReachedBy(report)?.map((key) => KEYS.index(keyTopic(provider, key))) ?? [];
    const digests = [JSON.stringify(report), shape].map((text) => (text ? hash("sha1", text, "base64") : ""));
    return JSON.parse(
      await findPlace(this.#redis, [provider, ...digests, name, JSON.stringify(data), ...topics]),
    );
  }

  async join(id: string, lane: string, replaceableAs = ""): Promise<void> {
    await join(this.#redis, [id, lane, replaceableAs]);
  }

  async leave({ id = "", timestamp }: Job, provider: string): Promise<void> {
    await leave(this.#redis, [id, timestamp, provider]);
  }

  /** The backlog of these providers together. `except` is the job that is asking. */
  async backlog(providers: readonly string[], except = ""): Promise<Backlog> {
    const [latest, ...oldest] = await readOldest(this.#redis, [except, ...providers]);
    return {
      latest: Number(latest),
      oldestUnhandled: Math.min(...oldest.map((id) => Number(id ?? Infinity))),
    };
  }
}
