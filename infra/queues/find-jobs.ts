import type { Queue } from "bullmq";
import type { Redis } from "ioredis";
import { script } from "../redis/scripts.ts";

export interface FoundJob {
  id: string;
  /** BullMQ's word, such as `waiting` or `failed`. */
  state: string;
}

/** Redis does nothing else during a search, so a flood of waiting reports is not searched to its end. */
const JOBS_PER_STATE = 5_000;

const search = script<[id: string, state: string, addedAt: string][]>(`
  local queue, key, found = ARGV[1], ARGV[2], {}
  local function look(state, ids)
    for _, id in ipairs(ids) do
      local name, addedAt = unpack(redis.call('HMGET', queue .. id, 'name', 'timestamp'))
      if name and (name == key or string.sub(name, 1, #key + 2) == key .. ': ') then
        table.insert(found, { id, state, addedAt })
      end
    end
  end
  look('waiting', redis.call('LRANGE', queue .. 'wait', 0, ${JOBS_PER_STATE - 1}))
  look('active', redis.call('LRANGE', queue .. 'active', 0, ${JOBS_PER_STATE - 1}))
  for _, state in ipairs({ 'prioritized', 'delayed', 'completed', 'failed' }) do
    look(state, redis.call('ZRANGE', queue .. state, -${JOBS_PER_STATE}, -1))
  end
  return found`);

/** A key's jobs in one queue, newest first. Every job is named `<key>` or `<key>: <what about>`. */
export async function findJobs(redis: Redis, queue: Queue, key: string): Promise<FoundJob[]> {
  const found = await search(redis, [queue.toKey(""), key]);
  return found
    .map(([id, state, addedAt]) => ({ id, state, addedAt: Number(addedAt) }))
    .sort((a, b) => b.addedAt - a.addedAt || Number(b.id) - Number(a.id));
}
