// Helm and the API server are real. No container runs here, so this plays the kubelet:
// it runs the built program with a pod's arguments, environment, Secrets and ServiceAccount token.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort, LOOPBACK } from "../../infra/sandbox/ports.ts";
import { findProgram } from "../../infra/sandbox/programs.ts";
import { startReactor } from "../../infra/sandbox/reactor.ts";
import { onCleanup, outputs, scratchFolder, startServer } from "./cleanup.ts";
import { PROGRAM, runReactor } from "./commands.ts";
import { CHART, helm } from "./helm.ts";
import type { TestKube } from "./kube.ts";

/** The bundled Redis's own command, on a loopback port. */
export async function runRedisPod({ command: [shell, ...args] }, password: string, cwd = scratchFolder()) {
  const port = await freePort();
  const PATH = `${dirname(await findProgram("redis-server"))}:${process.env.PATH}`;
  let ready = false;
  const server = startServer(shell, [...args, "--bind", LOOPBACK, "--port", String(port)], {
    cwd,
    env: { PATH, REDIS_PASSWORD: password },
    onLine(line) {
      ready ||= line.includes("Ready to accept connections");
    },
  });
  await server.waitUntil(() => ready);
  return { ...server, url: `redis://${LOOPBACK}:${port}` };
}

/** The release `reactor` in the client's namespace. */
export function releaseIn(kube: TestKube) {
  const folder = scratchFolder();
  const podOf = async (name: string) => (await kube.get(`Deployment/${name}`)).spec.template.spec;
  let redis;
  let pods = 0;

  async function secret(name: string) {
    const { data = {} } = await kube.get(`Secret/${name}`);
    return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)]));
  }

  async function mount(volume, path: string) {
    mkdirSync(path, { recursive: true });
    if (volume.configMap) {
      const { data } = await kube.get(`ConfigMap/${volume.configMap.name}`);
      for (const [key, text] of Object.entries(data)) writeFileSync(join(path, key), text);
      return;
    }
    const sources = volume.projected?.sources.map((source) => source.secret) ?? [volume.secret];
    for (const { name, secretName, items } of sources) {
      const values = await secret(name ?? secretName);
      for (const item of items ?? Object.keys(values).map((key) => ({ key, path: key }))) {
        writeFileSync(join(path, item.path), values[item.key]);
      }
    }
  }

  /** The pod's own settings, with its mounts moved into a folder and its addresses to loopback. */
  async function environmentOf({ containers: [container], volumes, ...pod }) {
    const root = join(folder, `pod-${++pods}`);
    for (const { name, mountPath } of container.volumeMounts ?? []) {
      await mount(
        volumes.find((volume) => volume.name === name),
        root + mountPath,
      );
    }
    const env = {};
    for (const { name, value } of container.env) {
      const mounted = container.volumeMounts?.some(({ mountPath }) => value.startsWith(mountPath));
      env[name] = (mounted ? root : "") + value.replaceAll("$$", "$");
    }
    // The sandbox picks these two.
    delete env.REACTOR_ADMIN_ADDR;
    delete env.REACTOR_INGEST_ADDR;
    if (env.REACTOR_ADMISSION_ADDR) env.REACTOR_ADMISSION_ADDR = `${LOOPBACK}:${await freePort()}`;
    if (env.REDIS_URL) {
      redis ??= startRedis(new URL(env.REDIS_URL).hostname);
      env.REDIS_URL = (await redis).url;
    }
    const account = pod.automountServiceAccountToken && (await kube.asServiceAccount(pod.serviceAccountName));
    return { ...env, HOME: root, KUBECONFIG: account ? account.kubeconfig : "/dev/null" };
  }

  async function startRedis(service: string) {
    await kube.get(`Service/${service}`);
    const [container] = (await podOf(service)).containers;
    const { name, key } = container.env[0].valueFrom.secretKeyRef;
    return runRedisPod(container, (await secret(name))[key]);
  }

  async function runJob(job) {
    const { spec } = job.spec.template;
    const { code, stdout, stderr } = await runReactor(spec.containers[0].args, {
      env: await environmentOf(spec),
    });
    outputs.push({ name: `Job ${job.metadata.name}`, lines: (stdout + stderr).split("\n") });
    const now = new Date().toISOString();
    const types = code === 0 ? ["SuccessCriteriaMet", "Complete"] : ["FailureTarget", "Failed"];
    const conditions = types.map((type) => ({ type, status: "True", message: stderr }));
    await kube.patch(
      job,
      { status: { conditions, startTime: now, ...(code === 0 && { completionTime: now }) } },
      "status",
    );
  }

  /** Runs Helm, and meanwhile each Job that it waits for. */
  async function withHooks(args: string[], values?) {
    let running = true;
    const result = helm([...args, "-n", kube.namespace], { values, kubeconfig: kube.kubeconfig });
    const stop = () => (running = false);
    result.then(stop, stop);
    while (running) {
      for (const job of await kube.list("Job")) if (!job.status.conditions) await runJob(job);
      await sleep(250);
    }
    return result;
  }

  return {
    secret,
    /** Installs or upgrades, and returns what Helm printed. */
    deploy: (values = {}, { chart = CHART, args = [] } = {}) =>
      withHooks(["upgrade", "--install", "reactor", chart, ...args], values),
    uninstall: () => withHooks(["uninstall", "reactor"]),

    /** Starts a Deployment's pod. `env` adds settings that the chart did not give it. */
    async start(name = "reactor", more = {}) {
      const pod = await podOf(name);
      const env = { ...(await environmentOf(pod)), ...more };
      const reactor = await startReactor({ program: PROGRAM, role: pod.containers[0].args[0], env });
      onCleanup(() => reactor.kill());
      outputs.push({ name: `${name} in ${kube.namespace}`, lines: reactor.output });
      return {
        ...reactor,
        env,
        /** As by `kubectl exec`. */
        exec: (args: string[], extra = {}) =>
          runReactor(args, { env: { ...env, REACTOR_ADMIN_URL: reactor.adminUrl, ...extra } }),
        /** Posts with the generated token, and returns the answer's status. */
        async post(path: string, body = "", token?: string) {
          const authorization = `Bearer ${token ?? (await secret("reactor-auth")).REACTOR_WEBHOOK_TOKEN}`;
          return (await fetch(reactor.ingestUrl + path, { method: "POST", body, headers: { authorization } }))
            .status;
        },
      };
    },
  };
}
