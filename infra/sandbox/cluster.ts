import { generateKeyPairSync, randomBytes } from "node:crypto";
import { cp, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { generate } from "selfsigned";
import { type ClusterAccess, Kube, kubeconfigFor } from "./kube.ts";
import { freePort, LOOPBACK } from "./ports.ts";
import { type Process, startProcess, temporaryFolder } from "./process.ts";
import { ensurePrograms, findProgram, type Program } from "./programs.ts";

export interface ClusterOptions {
  /** Runs kube-controller-manager: with every controller, or with those named. */
  controllers?: boolean | string[];
  /** Runs the node lifecycle controller too, which marks a Node `Ready=Unknown` once it is silent this long. */
  nodeGraceMs?: number;
  /** Runs kube-scheduler. */
  scheduler?: boolean;
  /** Records every request's metadata at `auditLogPath`. */
  audit?: boolean;
  /** More users. They have no permissions until a role is bound to them. */
  users?: { name: string; token: string; groups?: string[] }[];
  /** Starts with a copy of another cluster's data, from its `etcd.backUp`. */
  backup?: string;
  /** More flags for kube-apiserver. */
  flags?: string[];
}

interface KeyPair {
  cert: string;
  private: string;
}

const AUDIT_POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [{ level: "Metadata" }],
};

const toFlags = (values: Record<string, string | number | boolean>) =>
  Object.entries(values).map(([name, value]) => `--${name}=${value}`);

/** A throwaway control plane on loopback: real etcd and kube-apiserver, and no nodes. */
export async function startCluster(options: ClusterOptions = {}) {
  await ensurePrograms(["etcd", "kube-apiserver"]);
  const folder = temporaryFolder("cluster");
  const file = (name: string) => join(folder.path, name);
  const port = await freePort();
  const token = randomBytes(16).toString("hex");
  const tls = await servingCertificate();
  const access: ClusterAccess = { url: `https://${LOOPBACK}:${port}`, token, ca: tls.cert };
  const servers: Process[] = [];

  async function stop(): Promise<void> {
    await Promise.all(servers.map((server) => server.kill()));
    await folder.remove();
  }

  async function run(program: Program, flags: string[]): Promise<Process> {
    const { PATH, GOGC, GOMEMLIMIT, GOMAXPROCS } = process.env;
    // etcd 3.4 runs on Arm only when told that it may.
    const env = { PATH, GOGC, GOMEMLIMIT, GOMAXPROCS, ETCD_UNSUPPORTED_ARCH: "arm64" };
    const server = startProcess(await findProgram(program), flags, { env });
    servers.push(server);
    return server;
  }

  async function runApiServer(flags: string[]): Promise<Process> {
    const server = await run("kube-apiserver", flags);
    const kube = new Kube(access);
    await server.waitUntil(async () => {
      await kube.request("GET", "/readyz");
      return Boolean(await kube.request("GET", "/api/v1/namespaces/default"));
    });
    return server;
  }

  try {
    const etcdUrl = `http://${LOOPBACK}:${await freePort()}`;
    const etcdArgs = etcdFlags(file("etcd"), etcdUrl, await freePort());
    const runEtcd = async () => {
      const server = await run("etcd", etcdArgs);
      await server.waitUntil(async () => (await fetch(`${etcdUrl}/health`)).ok);
      return server;
    };
    if (options.backup) await cp(options.backup, file("etcd"), { recursive: true });
    let etcd = await runEtcd();

    const flags = await prepareApiServer(folder.path, { ...options, port, etcdUrl, token, tls });
    let apiServer = await runApiServer(flags);
    const kubeconfig = file("kubeconfig");
    await writeFile(kubeconfig, kubeconfigFor(access), { mode: 0o600 });

    const runClients = () =>
      Promise.all(clientsOf(options, folder.path).map(([program, args]) => run(program, args)));
    let clients = await runClients();

    // Their watches take seconds to find a new API server, and miss changes after a restore. Meanwhile no
    // pod would be placed, and no heartbeat seen, so a cluster with Nodes starts them afresh.
    async function replaceApiServer(meanwhile?: () => Promise<void>): Promise<void> {
      const hasNodes = options.scheduler || options.nodeGraceMs;
      await Promise.all([apiServer, ...(hasNodes ? clients : [])].map((server) => server.kill()));
      await meanwhile?.();
      apiServer = await runApiServer(flags);
      if (hasNodes) clients = await runClients();
    }

    return {
      access,
      kubeconfig,
      auditLogPath: file("audit.log"),
      apiServer: {
        kill: () => apiServer.kill(),
        freeze: () => apiServer.signal("SIGSTOP"),
        thaw: () => apiServer.signal("SIGCONT"),
        /** Kills it if need be, and starts it on the same port and data. */
        restart: () => replaceApiServer(),
      },
      etcd: {
        freeze: () => etcd.signal("SIGSTOP"),
        thaw: () => etcd.signal("SIGCONT"),
        /** Copies its data as it is now, for `restore`, and gives the copy's path. */
        async backUp(): Promise<string> {
          etcd.signal("SIGSTOP");
          await rm(file("backup"), { recursive: true, force: true });
          // The .tmp file is 64 MB that etcd has reserved for its next log.
          const copying = { recursive: true, filter: (path: string) => !path.endsWith(".tmp") };
          await cp(file("etcd"), file("backup"), copying).finally(() => etcd.signal("SIGCONT"));
          return file("backup");
        },
        /** Starts the control plane again from that copy. Resource versions go back with it. */
        restore: () =>
          replaceApiServer(async () => {
            await etcd.kill();
            await rm(file("etcd"), { recursive: true });
            await cp(file("backup"), file("etcd"), { recursive: true });
            etcd = await runEtcd();
          }),
      },
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** The parts of the control plane that are clients of the API server, with their flags. */
function clientsOf(options: ClusterOptions, folder: string): [Program, string[]][] {
  const { controllers, nodeGraceMs, scheduler } = options;
  const common = { kubeconfig: join(folder, "kubeconfig"), "leader-elect": false, "secure-port": 0 };
  const names = controllers === true ? ["*"] : [...(controllers || [])];
  if (nodeGraceMs) names.push("nodelifecycle");
  const managerFlags = toFlags({
    ...common,
    controllers: names.join(","),
    "horizontal-pod-autoscaler-sync-period": "200ms",
    // A pod that is created together with its quota can be missed until the next count, five minutes later.
    "resource-quota-sync-period": "1s",
    "flex-volume-plugin-dir": join(folder, "flex"),
    ...(nodeGraceMs && {
      "node-monitor-grace-period": `${nodeGraceMs}ms`,
      "node-monitor-period": "250ms",
      // By default only one Node in ten seconds gets its NoExecute taint.
      "node-eviction-rate": 100,
    }),
  });
  const clients: [Program, string[]][] = [];
  if (names.length > 0) clients.push(["kube-controller-manager", managerFlags]);
  if (scheduler) clients.push(["kube-scheduler", toFlags(common)]);
  return clients;
}

function etcdFlags(dataDir: string, clientUrl: string, peerPort: number): string[] {
  const peerUrl = `http://${LOOPBACK}:${peerPort}`;
  return toFlags({
    "data-dir": dataDir,
    "listen-client-urls": clientUrl,
    "advertise-client-urls": clientUrl,
    "listen-peer-urls": peerUrl,
    "initial-advertise-peer-urls": peerUrl,
    "initial-cluster": `default=${peerUrl}`,
    "unsafe-no-fsync": true,
    // A lone member need not wait a second to elect itself.
    "heartbeat-interval": 20,
    "election-timeout": 100,
  });
}

/** Left to itself, kube-apiserver would make RSA keys, which are slow to make and slow down every handshake. */
function servingCertificate(): Promise<KeyPair> {
  const altNames = [{ type: 7, ip: LOOPBACK } as const, { type: 2, value: "localhost" } as const];
  return generate([{ name: "commonName", value: "kube-apiserver" }], {
    keyType: "ec",
    algorithm: "sha256",
    extensions: [{ name: "subjectAltName", altNames }],
  });
}

/** Writes the files that kube-apiserver reads, and returns its flags. */
async function prepareApiServer(
  folder: string,
  options: ClusterOptions & { port: number; etcdUrl: string; token: string; tls: KeyPair },
): Promise<string[]> {
  async function write(name: string, content: string | Buffer): Promise<string> {
    await writeFile(join(folder, name), content, { mode: 0o600 });
    return join(folder, name);
  }
  const users = [
    { name: "admin", token: options.token, groups: ["system:masters"] },
    ...(options.users ?? []),
  ];
  const tokens = users.map(({ name, token, groups = [] }) => `${token},${name},${name},"${groups}"\n`);
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const signingKey = await write("signing.key", privateKey.export({ type: "sec1", format: "pem" }));

  const flags = toFlags({
    "etcd-servers": options.etcdUrl,
    "bind-address": LOOPBACK,
    "advertise-address": LOOPBACK,
    "secure-port": options.port,
    "endpoint-reconciler-type": "none",
    "tls-cert-file": await write("apiserver.crt", options.tls.cert),
    "tls-private-key-file": await write("apiserver.key", options.tls.private),
    "token-auth-file": await write("tokens.csv", tokens.join("")),
    "authorization-mode": "RBAC",
    "service-account-key-file": signingKey,
    "service-account-signing-key-file": signingKey,
    "service-account-issuer": "https://kubernetes.default.svc",
    "service-cluster-ip-range": "10.96.0.0/16",
    // It refuses pods until a controller has made their namespace's default account.
    "disable-admission-plugins": "ServiceAccount",
    ...(options.audit && {
      "audit-policy-file": await write("audit-policy.json", JSON.stringify(AUDIT_POLICY)),
      "audit-log-path": join(folder, "audit.log"),
    }),
  });
  return [...flags, ...(options.flags ?? [])];
}
