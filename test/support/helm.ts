import { join } from "node:path";
import { parseAllDocuments } from "yaml";
import { findProgram } from "../../infra/sandbox/programs.ts";
import { onCleanup, scratchFolder } from "./cleanup.ts";
import { ROOT, run } from "./commands.ts";

export const CHART = join(ROOT, "infra/helm");
/** A chart with the names, selector and values of UniFi Reactor v1.5.0. */
export const PREDECESSOR = join(ROOT, "test/chart/unifi-reactor");

let home;

/** Real Helm. Returns its output, or throws its complaint. `values` is a map, or the text of a values file. */
export async function helm(args: string[], { values, kubeconfig = "/dev/null" } = {}) {
  if (!home) {
    home = scratchFolder();
    onCleanup(() => {
      home = undefined;
    });
  }
  const input = typeof values === "string" ? values : JSON.stringify(values);
  const { code, stdout, stderr } = await run(
    await findProgram("helm"),
    values ? [...args, "-f", "-"] : args,
    {
      env: { HOME: home, KUBECONFIG: kubeconfig },
      input,
    },
  );
  if (code !== 0) throw new Error(stderr || stdout);
  return stdout;
}

export const parseObjects = (yaml: string) =>
  parseAllDocuments(yaml, { version: "1.1" })
    .map((document) => document.toJS())
    .filter(Boolean);

/** The chart's objects, but for the CRDs, which are slow to parse. */
export async function render(values = {}, { release = "reactor", namespace = "power", args = [] } = {}) {
  const command = ["template", release, CHART, "-n", namespace, "--set", "crds.install=false", ...args];
  const objects = parseObjects(await helm(command, { values }));
  const all = (...kinds: string[]) => objects.filter(({ kind }) => kinds.includes(kind));
  const find = (ref: string) => objects.find(({ kind, metadata }) => `${kind}/${metadata.name}` === ref);
  const podOf = (ref: string) => find(ref).spec.template.spec;
  return {
    objects,
    all,
    find,
    podOf,
    envOf: (ref: string) =>
      Object.fromEntries(podOf(ref).containers[0].env.map(({ name, value }) => [name, value])),
  };
}

/** Turns on every object that Kubernetes itself has a kind for. */
export const EVERYTHING = {
  ingest: { ingress: { enabled: true, host: "reactor.example.com", tlsSecret: "reactor-tls" } },
  redis: { persistence: { enabled: true } },
  rbac: { allowNodeActions: true },
  safety: { detectHPA: true },
  actions: { allowedDestinations: ["https://ntfy.example.com"] },
  resize: { enabled: true },
  metrics: { enabled: true },
  podDisruptionBudget: { enabled: true },
  networkPolicy: { enabled: true },
  podAnnotations: { "sidecar.istio.io/inject": "false" },
  priorityClassName: "system-cluster-critical",
  tolerations: [{ key: "dedicated", operator: "Exists" }],
};
