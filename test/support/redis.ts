import { Redis } from "ioredis";
import { type RedisOptions, startRedis as startSandboxRedis } from "../../infra/sandbox/redis.ts";
import { onCleanup } from "./cleanup.ts";

export async function startRedis(options?: RedisOptions) {
  const redis = await startSandboxRedis(options);
  onCleanup(redis.stop);
  return redis;
}

/** A client that rides out restarts of its server. */
export function connectRedis(url: string) {
  const client = new Redis(url, { maxRetriesPerRequest: null, retryStrategy: () => 100 });
  client.on("error", () => undefined);
  onCleanup(() => client.disconnect());
  return client;
}
