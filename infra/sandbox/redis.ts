import { cp, mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { freePort, LOOPBACK } from "./ports.ts";
import { type Process, type ProcessOptions, startProcess, temporaryFolder } from "./process.ts";
import { findProgram } from "./programs.ts";

export const AOF_FOLDER = "appendonlydir";

/** How Reactor wants any Redis set up: nothing is evicted, and every write goes to the append-only file. */
export const redisConfig = (port: number): string[] => [
  `bind ${LOOPBACK}`,
  `port ${port}`,
  "appendonly yes",
  'save ""',
  "maxmemory-policy noeviction",
];

/** Runs redis-server in a folder that holds its `redis.conf`, and waits until it has loaded its data. */
export async function runRedis(
  folder: string,
  { args = [], ...options }: ProcessOptions & { args?: string[] } = {},
): Promise<Process> {
  let ready = false;
  const server = startProcess(await findProgram("redis-server"), [join(folder, "redis.conf"), ...args], {
    ...options,
    cwd: folder,
    onLine(line) {
      ready ||= /Ready to accept connections|\+monitor master/.test(line);
    },
  });
  await server.waitUntil(() => ready);
  return server;
}

export interface RedisOptions {
  /** More lines for redis.conf, such as `requirepass secret`. */
  config?: string[];
  args?: string[];
  env?: NodeJS.ProcessEnv;
}

/** A throwaway Redis that can be killed, frozen and started again on the same port. */
export async function startRedis({ config = [], ...options }: RedisOptions = {}) {
  const port = await freePort();
  const folder = temporaryFolder("redis");
  const data = join(folder.path, AOF_FOLDER);
  await writeFile(join(folder.path, "redis.conf"), [...redisConfig(port), ...config, ""].join("\n"));
  let server = await runRedis(folder.path, options);
  let snapshots = 0;

  return {
    port,
    url: `redis://${LOOPBACK}:${port}`,
    kill: (signal?: NodeJS.Signals) => server.kill(signal),
    freeze: () => server.signal("SIGSTOP"),
    thaw: () => server.signal("SIGCONT"),

    /** Copies the data as it is now, for `restart({ from })`. */
    async snapshot(): Promise<string> {
      const copy = join(folder.path, `snapshot-${++snapshots}`);
      await mkdir(copy);
      await cp(data, copy, { recursive: true });
      return copy;
    },

    /** Kills it if need be, and starts it with its data, with none, or with a snapshot's. */
    async restart({ empty = false, from }: { empty?: boolean; from?: string } = {}): Promise<void> {
      await server.kill();
      if (empty || from) await rm(data, { recursive: true, force: true });
      if (from) await cp(from, data, { recursive: true });
      server = await runRedis(folder.path, options);
    },

    async stop(): Promise<void> {
      await server.kill();
      await folder.remove();
    },
  };
}
