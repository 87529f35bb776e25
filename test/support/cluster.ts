import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { type ClusterOptions, startCluster as startSandboxCluster } from "../../infra/sandbox/cluster.ts";
import { eventually } from "../../infra/sandbox/eventually.ts";
import type { ClusterAccess } from "../../infra/sandbox/kube.ts";
import { onCleanup } from "./cleanup.ts";
import { runReactor } from "./commands.ts";
import { TestKube } from "./kube.ts";

/** Where vitest's global setup hands out the run's cluster. */
export const SHARED_CLUSTER_URL = "REACTOR_TEST_CLUSTER_URL";

const OWN_KINDS = ["Automation", "AutomationStrategy", "GlobalConfiguration"];

export type TestCluster = ReturnType<typeof connect>;

function connect(access: ClusterAccess, shared: boolean) {
  const kube = new TestKube(access);
  return {
    access,
    shared,
    kube,
    kubeconfig: kube.kubeconfig,
    /** Creates a namespace, and returns a client that works in it. */
    async namespace(name = `test-${randomBytes(4).toString("hex")}`, labels = {}) {
      await kube.apply(JSON.stringify({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } }));
      return new TestKube(access, name);
    },
  };
}

async function readCrds() {
  const { code, stdout, stderr } = await runReactor(["crds"]);
  if (code !== 0) throw new Error(`reactor crds failed: ${stderr}`);
  return stdout;
}

/** A cluster of the caller's own: to kill it, to watch all namespaces, or to run controllers. */
export async function startCluster({ crds = true, ...options }: ClusterOptions & { crds?: boolean } = {}) {
  // The shared cluster's first data saves installing roles and CRDs again. Other flags might not fit it.
  const backup = crds && !options.flags ? (await offeredCluster())?.backup : undefined;
  const sandbox = await startSandboxCluster({ ...options, backup });
  onCleanup(sandbox.stop);
  const cluster = connect(sandbox.access, false);
  if (backup) await eventually(() => Promise.all(OWN_KINDS.map((kind) => cluster.kube.list(kind))));
  else if (crds) await cluster.kube.apply(await readCrds());
  return {
    ...sandbox,
    ...cluster,
    /** Every request so far, with `audit: true`. The harness's own have the userAgent `sandbox`. */
    auditLog: () =>
      readFileSync(sandbox.auditLogPath, "utf8")
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
  };
}

let shared: Promise<TestCluster> | undefined;

/** The one cluster of this test run or script, started when first asked for. Keep to your own namespace. */
export function sharedCluster() {
  if (!shared) {
    shared = sharedAccess().then((access) => connect(access, true));
    onCleanup(() => {
      shared = undefined;
    });
  }
  return shared;
}

async function sharedAccess(): Promise<ClusterAccess> {
  return ((await offeredCluster()) ?? (await startCluster())).access;
}

/** For vitest's global setup. The backup is taken before any test has written to it. */
export async function startSharedCluster() {
  const { access, kube, etcd } = await startCluster({ crds: false });
  await kube.apply(await readCrds());
  return { access, backup: await etcd.backUp() };
}

/** What `startSharedCluster` gave. Undefined outside vitest. */
async function offeredCluster() {
  const url = process.env[SHARED_CLUSTER_URL];
  if (!url) return undefined;
  const response = await fetch(url);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
