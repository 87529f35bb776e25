import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { connect } from "node:net";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Log, messageOf } from "../log.ts";
import { freePort, LOOPBACK } from "./ports.ts";
import type { Process } from "./process.ts";
import { ensurePrograms } from "./programs.ts";
import { AOF_FOLDER, redisConfig, runRedis } from "./redis.ts";

const PREDECESSOR_GRACE_MS = 5_000;
const RESTART_DELAY_MS = 500;
const UNREADABLE_DATA =
  /Bad file format|(reading|loading|open) the (append|AOF)|AOF (manifest|loading)|append log file|RDB/;

export interface PrivateRedis {
  url: string;
  stop(): Promise<void>;
}

/** The Redis of a `reactor serve` that was given none. It keeps its data in `dataDir`, and is kept alive. */
export async function startPrivateRedis(options: { dataDir: string; log: Log }): Promise<PrivateRedis> {
  const { log } = options;
  const dataDir = resolve(options.dataDir);
  const configPath = join(dataDir, "redis.conf");
  await ensurePrograms(["redis-server"], (message) => log.info(message.trim()));
  await waitForPredecessor(configPath, dataDir);

  const port = await freePort();
  const password = randomBytes(24).toString("hex");
  try {
    await mkdir(dataDir, { recursive: true, mode: 0o700 });
    // In a file, because any user can read a command line.
    await writeFile(configPath, [...redisConfig(port), `requirepass ${password}`, ""].join("\n"), {
      mode: 0o600,
    });
  } catch (error) {
    throw new Error(`Cannot write to ${dataDir} (${messageOf(error)}): set REACTOR_DATA_DIR or REDIS_URL.`);
  }

  let server = await launch(dataDir, log);
  let stopping = false;
  log.info({ dataDir, port, pid: server.pid }, "Started a private Redis");

  async function keepAlive(): Promise<void> {
    while (!stopping) {
      const exit = await server.exited;
      if (stopping) return;
      log.error(exit, "The private Redis is down; starting it again");
      await sleep(RESTART_DELAY_MS);
      try {
        server = await launch(dataDir, log);
        log.info({ pid: server.pid }, "Started the private Redis again");
      } catch (error) {
        log.error({ error: messageOf(error) }, "The private Redis did not start");
      }
    }
  }
  const supervision = keepAlive();

  return {
    url: `redis://:${password}@${LOOPBACK}:${port}`,
    async stop() {
      stopping = true;
      await server.kill("SIGTERM");
      // A restart may have been under way.
      await supervision;
      await server.kill("SIGTERM");
    },
  };
}

/** A power cut can mangle the file. Claims hold without it, so starting empty beats not starting. */
async function launch(dataDir: string, log: Log): Promise<Process> {
  const run = () => runRedis(dataDir, { orphanSignal: "TERM" });
  try {
    return await run();
  } catch (error) {
    const data = join(dataDir, AOF_FOLDER);
    if (!existsSync(data) || !UNREADABLE_DATA.test(messageOf(error))) throw error;
    const movedTo = `${data}.unreadable-${Date.now()}`;
    await rename(data, movedTo);
    log.warn({ movedTo }, "Redis could not read its append-only file; set it aside and started empty");
    return run();
  }
}

/** Two servers would corrupt one file. That of a killed Reactor is gone in a moment; a live one's is not. */
async function waitForPredecessor(configPath: string, dataDir: string): Promise<void> {
  const config = await readFile(configPath, "utf8").catch(() => "");
  const [, port, password] = /^port (\d+)$.*^requirepass (\w+)$/ms.exec(config) ?? [];
  if (!port || !password) return;

  const deadline = Date.now() + PREDECESSOR_GRACE_MS;
  while (await acceptsPassword(Number(port), password)) {
    if (Date.now() > deadline) {
      throw new Error(
        `Another Reactor is using ${dataDir}: stop it, or set REACTOR_DATA_DIR to another folder.`,
      );
    }
    await sleep(100);
  }
}

function acceptsPassword(port: number, password: string): Promise<boolean> {
  return new Promise((answer) => {
    const socket = connect(port, LOOPBACK, () => socket.write(`AUTH ${password}\r\n`));
    socket.setTimeout(2_000, () => socket.destroy());
    socket.on("data", (reply) => {
      answer(reply.toString().startsWith("+OK"));
      socket.destroy();
    });
    socket.on("error", () => answer(false)).on("close", () => answer(false));
  });
}
