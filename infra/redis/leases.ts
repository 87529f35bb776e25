import type { Redis } from "ioredis";
import { script } from "./scripts.ts";

/**
 * Lua that cuts a key's life to `ms`. Redis expires keys by the time of day, so when that is set back
 * an hour, a five-second lock would last the hour.
 */
export const LIMIT_LIFE = `
  local function limitLife(key, ms)
    if redis.call('PTTL', key) > tonumber(ms) then redis.call('PEXPIRE', key, ms) end
  end`;

// The value starts with the lease's length, since those who wait for it may ask for other lengths.
const take = script<0 | 1>(`${LIMIT_LIFE}
  local key, ms, holder = ARGV[1], ARGV[2], ARGV[3]
  if redis.call('SET', key, ms .. ' ' .. holder, 'PX', ms, 'NX') then return 1 end
  limitLife(key, string.match(redis.call('GET', key), '^(%d+) ') or ms)
  return 0`);

const giveBack = script(`
  if string.match(redis.call('GET', ARGV[1]) or '', ' (.*)') == ARGV[2] then redis.call('DEL', ARGV[1]) end`);

/** Takes a key for this long, unless someone has it. It lapses by itself, so a holder may die. */
export const takeLease = async (redis: Redis, key: string, ms: number, holder = ""): Promise<boolean> =>
  (await take(redis, [key, ms, holder])) === 1;

export async function returnLease(redis: Redis, key: string, holder: string): Promise<void> {
  await giveBack(redis, [key, holder]);
}
