import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import type { Change, UnifiAction } from "../../domain/unifi/change.ts";
import { changeFor } from "../../domain/unifi/changes.ts";
import type { Log } from "../log.ts";
import { redisKey } from "../redis/connection.ts";
import { returnLease, takeLease } from "../redis/leases.ts";
import type { UnifiSettings } from "../settings/unifi.ts";
import { ConsoleError, toConsoleError } from "./errors.ts";
import { ConsoleSession, hasLogin } from "./session.ts";

const DEFAULT_TIMEOUT_MS = 30_000;
/** A login is kept this long after a write, so that a process stays under the limit of five a minute. */
const LINGER_MS = 15_000;

export interface UnifiWriter {
  destinationOf(action: UnifiAction): string;
  /** Writes at most once. Rejects with a `ConsoleError`. */
  write(action: UnifiAction, timeoutMs?: number): Promise<void>;
  close(): Promise<void>;
}

/** Writes take turns: each sends back what it has just read, and would undo a write made in between. */
export function createUnifiWriter(settings: UnifiSettings | undefined, log: Log, redis?: Redis): UnifiWriter {
  const session = settings && new ConsoleSession(settings);
  const turns = new Turns(redis);
  const logOut = () => turns.next(async () => session?.end());
  let linger: NodeJS.Timeout | undefined;

  return {
    destinationOf: (action) => changeFor(action)?.destination ?? "unifi",

    async write(action, timeoutMs = DEFAULT_TIMEOUT_MS) {
      const change = changeFor(action);
      if (!change) throw new ConsoleError(`${action.type} lacks the block that says what to change`);
      if (!settings || !session)
        throw new ConsoleError("no console is configured: set unifi.url (UNIFI_URL)");
      const forbidden = change.forbiddenBy(settings.allowlists);
      if (forbidden) throw new ConsoleError(forbidden);
      if (!hasLogin(settings)) {
        throw new ConsoleError("a write needs a local account: set UNIFI_USERNAME and UNIFI_PASSWORD");
      }

      await turns.exclusive(timeoutMs, async (signal) => {
        clearTimeout(linger);
        try {
          const written = await apply(change, settings, session, signal);
          log.debug({ destination: change.destination, written }, "Finished a UniFi action");
        } finally {
          linger = setTimeout(logOut, LINGER_MS).unref();
        }
      });
    },

    async close() {
      await logOut();
      clearTimeout(linger);
    },
  };
}

/** Reads afresh, checks, and writes once. False if there was nothing to change. */
async function apply(
  change: Change,
  { allowlists }: UnifiSettings,
  session: ConsoleSession,
  signal: AbortSignal,
) {
  const plan = change.plan(await session.read(signal, (client) => client.read(change.reads)), allowlists);
  if (!plan.ok) throw new ConsoleError(`${plan.error}; nothing was written`);
  const write = plan.value;
  if (!write) return false;

  const echoed = await session
    .once(signal, (client) => client.write(write))
    .catch((thrown) => {
      const { message, status = 500 } = toConsoleError(thrown);
      throw new ConsoleError(
        status < 500 ? message : `${message}; the write may or may not have been applied`,
      );
    });
  if (echoed.some((record) => change.wasIgnored?.(record))) {
    throw new ConsoleError("the console accepted the write, but still reports the old value");
  }
  return true;
}

const KEY = redisKey("unifi-write-turn");
const RETRY_MS = 50;

const waitedTooLong = () => new ConsoleError("timed out behind other writes", { neverConnected: true });

/** Runs work one piece at a time: in order within this process and, given Redis, across workers. */
export class Turns {
  readonly #redis?: Redis;
  #line: Promise<unknown> = Promise.resolve();

  constructor(redis?: Redis) {
    this.#redis = redis;
  }

  /** After all that this process has begun, whatever other workers do. */
  next<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#line.then(work);
    this.#line = result.catch(() => undefined);
    return result;
  }

  /** The time covers the wait too. Work whose time ran out while it waited never starts. */
  exclusive<T>(timeoutMs: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const signal = AbortSignal.timeout(timeoutMs);
    let started = false;
    const result = this.next(async () => {
      const [redis, holder] = [this.#redis, randomUUID()];
      try {
        // The turn expires, so that a worker that dies does not keep it.
        while (!signal.aborted && redis && !(await takeLease(redis, KEY, timeoutMs, holder))) {
          await sleep(RETRY_MS);
        }
        if (signal.aborted) throw waitedTooLong();
        started = true;
        return await work(signal);
      } finally {
        if (redis) void returnLease(redis, KEY, holder).catch(() => undefined);
      }
    });
    const gaveUp = once(signal, "abort").then(() => (started ? result : Promise.reject(waitedTooLong())));
    return Promise.race([result, gaveUp]);
  }
}
