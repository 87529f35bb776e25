import { Redis, type RedisOptions } from "ioredis";
import { type Log, messageOf } from "../log.ts";
import type { RedisSettings } from "../settings/redis.ts";

/** Every key starts with this. The version changes only together with a migration. */
export const KEY_PREFIX = "reactor:v1";

export const redisKey = (name: string): string => `${KEY_PREFIX}:${name}`;

const RECONNECT_MS = 250;

// A node that loses power closes no connection, and TCP would go on trying for a quarter of an hour.
const TEMPERS = {
  /** For workers: a command waits for Redis to return. BullMQ itself blocks for up to ten seconds. */
  patient: { maxRetriesPerRequest: null, socketTimeout: 12_000 },
  /** For whoever owes an answer: a command fails at once, or within a second if Redis is frozen. */
  impatient: {
    maxRetriesPerRequest: 0,
    enableOfflineQueue: false,
    commandTimeout: 1_000,
    socketTimeout: 3_000,
  },
} satisfies Record<string, RedisOptions>;

export function connectRedis(settings: RedisSettings, temper: keyof typeof TEMPERS, log: Log): Redis {
  const redis = new Redis({
    ...endpointOf(settings),
    ...TEMPERS[temper],
    keepAlive: 5_000,
    retryStrategy: () => RECONNECT_MS,
    // After a failover the old master answers, but as a replica.
    reconnectOnError: (error) => error.message.includes("READONLY"),
  });
  let reachable = true;
  redis.on("error", (error) => {
    if (reachable) log.warn({ error: messageOf(error) }, "Redis cannot be reached; trying again");
    reachable = false;
  });
  redis.on("ready", () => {
    if (!reachable) log.info("Redis is back");
    reachable = true;
  });
  return redis;
}

function endpointOf({ url, password: secret, sentinel }: RedisSettings) {
  const { protocol, hostname, port, username, password, pathname } = new URL(url());
  const host = hostname.replace(/^\[|\]$/g, "");
  const tls = protocol === "rediss:" ? {} : undefined;
  const login = {
    username: decode(username),
    password: secret?.() ?? decode(password),
    db: Number(pathname.slice(1)) || 0,
    tls,
  };
  if (!sentinel) return { ...login, host, port: Number(port) || 6379 };
  return {
    ...login,
    name: sentinel.master,
    sentinels: sentinel.addresses,
    sentinelPassword: login.password,
    sentinelRetryStrategy: () => RECONNECT_MS,
    sentinelCommandTimeout: 1_000,
    failoverDetector: true,
    enableTLSForSentinelMode: tls !== undefined,
    sentinelTLS: tls,
  };
}

/** People paste passwords into URLs without escaping them, so a stray `%` stands for itself. */
function decode(text: string): string | undefined {
  try {
    return decodeURIComponent(text) || undefined;
  } catch {
    return text;
  }
}

/**
 * Sends the commands of one turn of the event loop in one write, since a system call costs more than a command.
 * Unlike ioredis's own auto-pipelining, it never holds a command back until the last batch is answered.
 */
export function shareWrites(redis: Redis): Redis {
  const sendCommand = redis.sendCommand.bind(redis);
  redis.sendCommand = (command, pipeline) => {
    const { stream } = redis;
    if (redis.status === "ready" && !stream.writableCorked) {
      stream.cork();
      setImmediate(() => stream.uncork());
    }
    return sendCommand(command, pipeline);
  };
  return redis;
}
