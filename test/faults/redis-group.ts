import { Redis } from "ioredis";
import { connectRedis, eventually, startRedis } from "../support/index.ts";

const NAME = "reactor";
const NEVER_MS = 3_600_000;

/** Each write reaches the file before its answer, so killing the process loses nothing. */
const CONFIG = ["appendfsync no", "auto-aof-rewrite-percentage 0", "repl-diskless-sync-delay 0"];

async function ask(server: { url: string }, ...command: [string, ...(string | number)[]]) {
  const client = new Redis(server.url, { retryStrategy: null }).on("error", () => undefined);
  try {
    return await client.call(...command);
  } finally {
    client.disconnect();
  }
}

/** A primary that Reactor finds through a real Sentinel, which sits still except during `failOver`. */
export async function startRedisGroup(
  { sentinel: throughSentinel }: { sentinel: boolean },
  env: NodeJS.ProcessEnv,
) {
  let primary = await startRedis({ config: CONFIG, env });
  const sentinel = await startRedis({
    args: ["--sentinel"],
    config: [
      `sentinel monitor ${NAME} 127.0.0.1 ${primary.port} 1`,
      `sentinel down-after-milliseconds ${NAME} ${NEVER_MS}`,
      `sentinel failover-timeout ${NAME} 3000`,
    ],
  });
  const client = connectRedis(sentinel.url);
  const tell = (command: string, ...args) => client.call("SENTINEL", command, NAME, ...args);
  const patiently = { timeout: 120_000, interval: 100 };

  return {
    env: throughSentinel
      ? { REDIS_SENTINELS: `127.0.0.1:${sentinel.port}`, REDIS_SENTINEL_MASTER: NAME }
      : { REDIS_URL: primary.url },
    primary: () => primary,
    sentinel,
    ask: (...command: Parameters<Redis["call"]>) => ask(primary, ...command),

    /** Adds a replica, lets `strike` take the primary out, and waits until Sentinel has promoted the replica. */
    async failOver(strike: (primary: typeof sentinel) => unknown) {
      const old = primary;
      const replica = await startRedis({ config: [...CONFIG, `replicaof 127.0.0.1 ${old.port}`], env });
      await eventually(async () => (await ask(replica, "INFO")).includes("master_link_status:up"), patiently);
      await tell("RESET");
      await eventually(async () => (await tell("REPLICAS")).flat().includes("ok"), patiently);
      await strike(old);
      await tell("SET", "down-after-milliseconds", 1_200);
      await eventually(async () => (await tell("MASTER")).includes(String(replica.port)), patiently);
      await tell("SET", "down-after-milliseconds", NEVER_MS);
      await tell("RESET");
      primary = replica;
      // A promoted replica may still be writing its first append-only file.
      await eventually(async () => !/aof_rewrite_(in_progress|scheduled):1/.test(await ask(replica, "INFO")));
      return old;
    },
  };
}
