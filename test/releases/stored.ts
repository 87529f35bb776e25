import type { Redis } from "ioredis";
import type { TestKube } from "../support/index.ts";

// All that a Reactor has stored, in the cluster and in Redis, as plain JSON.

export const NAMESPACE = "upgrade";
const KINDS = ["Deployment", "StatefulSet", "CronJob", "Automation"];
/** BullMQ's score for a delayed job is its time multiplied by this. */
const DELAY_SCALE = 4_096;

const READERS = {
  string: (redis: Redis, key: string) => redis.get(key),
  hash: (redis: Redis, key: string) => redis.hgetall(key),
  list: (redis: Redis, key: string) => redis.lrange(key, 0, -1),
  set: (redis: Redis, key: string) => redis.smembers(key),
  zset: (redis: Redis, key: string) => redis.zrange(key, 0, -1, "WITHSCORES"),
};

export async function readStored(kube: TestKube, redis: Redis) {
  const keys = {};
  for (const key of (await redis.keys("*")).sort()) {
    const type = await redis.type(key);
    // BullMQ's event streams are left out: nothing reads them.
    if (type in READERS)
      keys[key] = { type, ttl: await redis.pttl(key), value: await READERS[type](redis, key) };
  }
  const objects = (await Promise.all(KINDS.map((kind) => kube.list(kind)))).flat();
  return { storedAt: Date.now(), objects, keys };
}

/** Moves every time in it on, as if it had been stored a moment ago. */
function asOfNow(stored) {
  const shift = Math.floor((Date.now() - stored.storedAt) / 1_000) * 1_000;
  const isRecent = (time: number) => Math.abs(time - stored.storedAt) < 86_400_000;
  const text = JSON.stringify(stored)
    .replace(/\b\d{13,16}\b/g, (digits) => {
      const scale = digits.length > 13 ? DELAY_SCALE : 1;
      return isRecent(Number(digits) / scale) ? String(Number(digits) + shift * scale) : digits;
    })
    .replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g, (time) =>
      new Date(Date.parse(time) + shift).toISOString().replace(".000", ""),
    );
  return JSON.parse(text);
}

/** Puts it into an empty namespace and an empty Redis. The API server gives out new UIDs, so Redis gets those. */
export async function writeStored(stored, kube: TestKube, redis: Redis) {
  const { objects, keys } = asOfNow(stored);
  let text = JSON.stringify(keys).replace(/(resourceVersion\\":\\")\d+/g, "$11");
  for (const { status, metadata, ...object } of objects) {
    const { uid, resourceVersion, managedFields, ...kept } = metadata;
    const created = await kube.create({ ...object, metadata: kept });
    if (object.kind === "Automation") await kube.patch(created, { status }, "status");
    await kube.patch(created, { metadata: { managedFields } });
    text = text.replaceAll(uid, created.metadata.uid);
  }
  for (const [key, { type, ttl, value }] of Object.entries(JSON.parse(text))) {
    if (type === "string") await redis.set(key, value);
    if (type === "hash") await redis.hset(key, value);
    if (type === "list") await redis.rpush(key, value);
    if (type === "set") await redis.sadd(key, value);
    if (type === "zset") await redis.zadd(key, value.toReversed());
    if (ttl > 0) await redis.pexpire(key, ttl);
  }
}
