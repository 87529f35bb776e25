import type { Redis } from "ioredis";
import type { Numbers } from "../../domain/history/numbers.ts";
import { KEYS } from "./keys.ts";
import { type Command, script } from "./scripts.ts";

/** A provider's numbers at one instant. */
export interface Sample {
  at: number;
  numbers: Numbers;
}

const SAMPLES_KEPT = 20_000;
const KEPT_FOR_MS = 31 * 86_400_000;
/** Samples are this share of the time since a verdict last moved apart: a second after a minute, ten after ten. */
const GAP_SHARE = 1 / 60;
export const LONGEST_GAP_MS = 300_000;

// A stream stores its field names once for many entries. Its ids are instants, so a step of the clock is harmless.
const addSample = script(`
  local provider, key, now = ARGV[1], ARGV[2], tonumber(ARGV[3])
  local movedAt = tonumber(redis.call('HGET', '${KEYS.sampled}', provider))
  if not movedAt then return end
  local last = redis.call('XREVRANGE', key, '+', '-', 'COUNT', 1)[1]
  local lastAt = last and tonumber(string.match(last[1], '%d+')) or 0
  local gap = lastAt < movedAt and 0 or math.min((now - movedAt) * ${GAP_SHARE}, ${LONGEST_GAP_MS})
  if now <= lastAt + math.max(gap, 0) then return end
  redis.call('XADD', key, 'MAXLEN', '~', ${SAMPLES_KEPT}, ARGV[3], unpack(ARGV, 5))
  redis.call('XTRIM', key, 'MINID', '~', ARGV[4])
  redis.call('PEXPIRE', key, ${KEPT_FOR_MS})`);

/** Notes when a verdict that depends on each provider moved. Its samples then come close together for a while. */
export const sampleCloselyCommands = (movedAt: ReadonlyMap<string, number>): Command[] =>
  [...movedAt].map(([provider, at]) => ["HSET", KEYS.sampled, provider, at]);

/** The curves of an outage's chart. Nothing else depends on them. */
export class Samples {
  readonly #redis: Redis;

  constructor(redis: Redis) {
    this.#redis = redis;
  }

  /** Stores nothing if the last sample is recent enough, or if no Automation has named the provider. */
  async add(provider: string, { at, numbers }: Sample): Promise<void> {
    const fields = Object.entries(numbers).flat();
    const instants = [at, Math.max(0, at - KEPT_FOR_MS)].map(Math.round);
    if (fields.length > 0)
      await addSample(this.#redis, [provider, KEYS.samples(provider), ...instants, ...fields]);
  }

  /** Those between two instants, oldest first. */
  async read(provider: string, from: number, to: number): Promise<Sample[]> {
    const idOf = (instant: number) => Math.max(0, Math.round(instant));
    const entries = await this.#redis.xrange(KEYS.samples(provider), idOf(from), idOf(to));
    return entries.map(([id, fields]) => ({
      at: Number.parseInt(id, 10),
      numbers: Object.fromEntries(
        fields.flatMap((key, at) => (at % 2 ? [] : [[key, Number(fields[at + 1])]])),
      ),
    }));
  }
}
