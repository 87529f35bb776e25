import { once, setMaxListeners } from "node:events";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Redis } from "ioredis";
import { Gauge, type Registry } from "prom-client";
import { TRANSITION_BUDGET_MS } from "../../domain/actions/progress.ts";
import { adminApp } from "../../handlers/admin/app.ts";
import { createLog, type Log } from "../../infra/log.ts";
import { createMetrics } from "../../infra/metrics.ts";
import { findJobs } from "../../infra/queues/find-jobs.ts";
import { QUEUE_NAMES, Queues } from "../../infra/queues/queues.ts";
import { Clock } from "../../infra/redis/clock.ts";
import { connectRedis, watchUsability } from "../../infra/redis/connection.ts";
import { type RedisSettings, readRedisSettings } from "../../infra/settings/redis.ts";
import { readAdminSettings, readLogSettings, readSettings } from "../../infra/settings/settings.ts";
import { sleep, within } from "../../infra/timing.ts";
import { VERSION } from "../../infra/version.ts";
import { listen } from "../wiring/listen.ts";
import type { Role } from "../wiring/role.ts";

// Imported on demand, so that ingest never loads a Kubernetes client.
const ROLES = {
  worker: () => import("../wiring/worker.ts"),
  ingest: () => import("../wiring/ingest.ts"),
};

export interface RunFlags {
  detectHpa?: boolean;
  dryRun?: boolean;
}

/** A send that is cut short has an unknown outcome, so this outlasts a transition's edge actions. */
export const SHUTDOWN_MS = TRANSITION_BUDGET_MS + 5_000;
const FIRST_CONNECTION_MS = 1_000;

/** `reactor ingest`, `reactor worker` and, with both roles, `reactor serve`. Resolves after a clean shutdown. */
export async function run(roleNames: (keyof typeof ROLES)[], flags: RunFlags = {}): Promise<void> {
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const stopRequested = once(stopping.signal, "abort");
  for (const name of ["SIGTERM", "SIGINT"]) process.once(name, () => stopping.abort());

  const settings = await readAll(roleNames, flags);
  const log = createLog(settings.log);
  const ownRedis = settings.redis ? undefined : await startOwnRedis(settings.dataDir, log);
  try {
    const redisSettings: RedisSettings = settings.redis ?? { url: () => ownRedis?.url ?? "" };
    const redis = connectRedis(redisSettings, "impatient", log);
    const whyRedisIsUnusable = watchUsability(redis);
    await within(
      FIRST_CONNECTION_MS,
      once(redis, "ready").catch(() => {}),
    );
    const clock = new Clock(redis, log, stopping.signal);
    const host = {
      clock,
      log,
      metrics: createMetrics(),
      signal: stopping.signal,
      redisSettings,
      redis,
      whyRedisIsUnusable,
      queues: new Queues(redis, clock, log),
    };
    const roles: Role[] = [];
    for (const start of settings.roles) roles.push(await start(host));

    async function whyNotReady() {
      if (stopping.signal.aborted) return "shutting down";
      return (await whyRedisIsUnusable()) ?? roles.map((role) => role.whyNotReady?.()).find(Boolean);
    }
    exposeReadiness(host.metrics.registry, roleNames, whyNotReady);
    const admin = adminApp({
      settings: settings.admin,
      log,
      registry: host.metrics.registry,
      queues: () => QUEUE_NAMES.map((name) => host.queues.queue(name)),
      findJobs: (queue, key) => findJobs(redis, queue, key),
      whyRedisIsUnusable,
      workerRoutes: roles.find(({ adminRoutes }) => adminRoutes)?.adminRoutes,
      whyNotReady,
    });
    await listen(admin, settings.admin.address, "REACTOR_ADMIN_ADDR", log);
    log.info({ version: VERSION, roles: roleNames }, "started");

    await stopRequested;
    log.info("stopping: finishing the active jobs");
    await within(
      SHUTDOWN_MS,
      Promise.race([Promise.all(roles.map((role) => role.close())), untilSilent(redis)]),
    );
    log.info("stopped");
  } finally {
    await ownRedis?.stop();
  }
}

async function readAll(roleNames: (keyof typeof ROLES)[], { detectHpa, dryRun }: RunFlags) {
  const roles = await Promise.all(roleNames.map((name) => ROLES[name]()));
  const environment = {
    ...process.env,
    ...(detectHpa && { REACTOR_DETECT_HPA: "true" }),
    ...(dryRun && { REACTOR_DRY_RUN: "true" }),
  };
  return readSettings((reader) => {
    const redis = readRedisSettings(reader);
    if (!redis && roles.length === 1) {
      reader.fault(
        "REDIS_URL",
        "is not set: name the Redis that ingest and workers share, or use `reactor serve`",
      );
    }
    const dataHome = reader.text("XDG_DATA_HOME") ?? join(homedir(), ".local", "share");
    return {
      redis,
      dataDir: reader.text("REACTOR_DATA_DIR") ?? join(dataHome, "kube-reactor"),
      log: readLogSettings(reader),
      admin: readAdminSettings(reader),
      roles: roles.map(({ configure }) => configure(reader)),
    };
  }, environment);
}

/** The other gauges keep their last values while Redis is away, so only this one can raise the alarm. */
function exposeReadiness(
  registry: Registry,
  roles: string[],
  whyNotReady: () => Promise<string | undefined>,
) {
  new Gauge({
    name: "reactor_ready",
    help: "Whether this process can do the work of a role.",
    labelNames: ["role"],
    registers: [registry],
    async collect() {
      const isReady = (await whyNotReady()) === undefined;
      for (const role of roles) this.set({ role }, Number(isReady));
    },
  });
}

async function startOwnRedis(dataDir: string, log: Log) {
  const { startPrivateRedis } = await import("../../infra/sandbox/private-redis.ts");
  return startPrivateRedis({ dataDir, log });
}

const answers = (redis: Redis): Promise<boolean> =>
  redis.ping().then(
    () => true,
    () => false,
  );

/** No job can finish without Redis, so there is then nothing to wait for. */
async function untilSilent(redis: Redis): Promise<void> {
  for (let misses = 0; misses < 3; misses = (await answers(redis)) ? 0 : misses + 1) await sleep(500);
}
