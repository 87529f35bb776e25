import { type Role, startReactor } from "../../infra/sandbox/reactor.ts";
import { onCleanup, onTestEnd, outputs, scratchFolder } from "./cleanup.ts";
import { sharedCluster, type TestCluster } from "./cluster.ts";
import { PROGRAM, type RunOptions, runReactor } from "./commands.ts";
import type { TestKube } from "./kube.ts";
import { startRedis } from "./redis.ts";

export interface StackOptions {
  /** Runs `ingest` and this many `worker` processes. Without it, one `serve`. */
  workers?: number;
  /** Settings for every process. Undefined unsets one of the harness's own. */
  env?: NodeJS.ProcessEnv;
  args?: string[];
  /** From `fakeClock`: the time of day of Redis and of every process. */
  clock?: { env: NodeJS.ProcessEnv };
  /** A cluster from `startCluster`, all of whose namespaces are then watched. */
  cluster?: TestCluster;
  /** The namespace's name, if it matters. */
  namespace?: string;
  /** Runs before Reactor starts. It may return `{ env }` with more settings. */
  prepare?: (kube: TestKube) => unknown;
}

/** Reactor as built, with a Redis and a namespace of its own. It ends with the test that starts it, or else with the file. */
export async function startStack(options: StackOptions = {}) {
  const [cluster, redis] = await Promise.all([options.cluster ?? sharedCluster(), startRedis(options.clock)]);
  const kube = await cluster.namespace(options.namespace);
  const prepared = await options.prepare?.(kube);
  const home = scratchFolder();
  const env = {
    HOME: home,
    KUBECONFIG: cluster.kubeconfig,
    WATCH_NAMESPACE: cluster.shared ? kube.namespace : undefined,
    REDIS_URL: redis.url,
    REACTOR_DATA_DIR: `${home}/data`,
    REACTOR_WEBHOOK_TOKEN: "test-webhook-token",
    REACTOR_ADMIN_PASSWORD: "test-admin-password",
    LOG_FORMAT: "json",
    ...options.clock?.env,
    ...options.env,
    ...prepared?.env,
  };
  const processes = [];
  onTestEnd(() => Promise.all(processes.map((reactor) => reactor.kill())));

  /** Adds a process. With `ready: false` it waits only until the process answers. */
  async function start(role: Role, more: { env?: NodeJS.ProcessEnv; args?: string[]; ready?: boolean } = {}) {
    const args = role === "ingest" ? [] : options.args;
    const reactor = await startReactor({
      program: PROGRAM,
      role,
      args,
      ...more,
      env: { ...env, ...more.env },
    });
    onCleanup(() => reactor.kill());
    outputs.push({ name: `${role} in ${kube.namespace}`, lines: reactor.output });
    const admin = (path: string, init: RequestInit = {}) => {
      const authorization = `Basic ${btoa(`admin:${env.REACTOR_ADMIN_PASSWORD}`)}`;
      return fetch(`${reactor.adminUrl}${path}`, { ...init, headers: { authorization, ...init.headers } });
    };
    const logs = () => reactor.output.filter((line) => line.startsWith("{")).map((line) => JSON.parse(line));
    const started = { ...reactor, admin, logs };
    processes.push(started);
    return started;
  }

  const roles =
    options.workers === undefined ? ["serve"] : ["ingest", ...Array(options.workers).fill("worker")];
  const [ingest, ...others] = await Promise.all(roles.map((role) => start(role)));
  const workers = options.workers === undefined ? [ingest] : others;
  const running = () => processes.filter((reactor) => reactor.isRunning());
  const liveWorker = () => running().find(({ role }) => role !== "ingest") ?? ingest;

  /** POSTs to an ingest route with the token. A body that is no string is sent as JSON. */
  function webhook(path: string, body?: unknown, init: RequestInit = {}) {
    return fetch(`${ingest.ingestUrl}${path}`, {
      method: "POST",
      body: typeof body === "string" ? body : JSON.stringify(body),
      ...init,
      headers: { authorization: `Bearer ${env.REACTOR_WEBHOOK_TOKEN}`, ...init.headers },
    });
  }

  /** The `/metrics` text of every running process. */
  const metrics = async () =>
    (await Promise.all(running().map(async ({ admin }) => (await admin("/metrics")).text()))).join("\n");

  return {
    cluster,
    kube,
    namespace: kube.namespace,
    redis,
    env,
    /** Under `serve`, `ingest`, `worker` and `workers[0]` are the same process. */
    ingest,
    workers,
    worker: workers[0],
    start,
    webhook,
    metrics,
    logs: () => processes.flatMap((reactor) => reactor.logs()),
    admin: (path: string, init?: RequestInit) => liveWorker().admin(path, init),

    /** Reports a provider's state, and throws unless it is accepted. */
    async report(provider: string, state: Record<string, string | null>) {
      const response = await webhook(`/webhooks/state/${provider}`, { state });
      if (response.status !== 202) throw new Error(`Report got ${response.status}: ${await response.text()}`);
      return response.json();
    },

    /** Runs a `reactor` command with this stack's settings. */
    cli: (args: string[], more: RunOptions = {}) =>
      runReactor(args, { ...more, env: { ...env, REACTOR_ADMIN_URL: liveWorker().adminUrl, ...more.env } }),

    /** The sum, over all processes, of a metric's series that have these labels. Undefined if there is none. */
    async metric(name: string, labels: Record<string, string> = {}) {
      const wanted = Object.entries(labels).map(([label, value]) => `${label}="${value}"`);
      const values = (await metrics())
        .split("\n")
        .filter((line) => line.startsWith(`${name} `) || line.startsWith(`${name}{`))
        .filter((line) => wanted.every((pair) => line.includes(`{${pair}`) || line.includes(`,${pair}`)))
        .map((line) => Number(line.slice(line.lastIndexOf(" "))));
      return values.length === 0 ? undefined : values.reduce((sum, value) => sum + value);
    },

    async stop() {
      await Promise.all(processes.map((reactor) => reactor.kill()));
      await redis.stop();
    },
  };
}
