// Other people's operators cannot run here. These play them through the API alone, traps included.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { stringify } from "yaml";
import { CATALOGUE } from "../../domain/holds/kinds/catalogue.ts";
import { eventually } from "../../infra/sandbox/eventually.ts";
import { findProgram } from "../../infra/sandbox/programs.ts";
import { standInCrd } from "../../infra/sandbox/stand-in-crd.ts";
import { onCleanup, onTestEnd, scratchFolder } from "./cleanup.ts";
import { startCluster } from "./cluster.ts";
import { run, runReactor } from "./commands.ts";
import { statefulSet } from "./fixtures.ts";
import { parseObjects } from "./helm.ts";

const PASS_MS = 100;
const FLUX_KINDS = ["Kustomization", "HelmRelease"];
const APPLICATION_SET = {
  apiVersion: "argoproj.io/v1alpha1",
  kind: "ApplicationSet",
  plural: "applicationsets",
};

const entryOf = (kind: string) => [...CATALOGUE, APPLICATION_SET].find((entry) => entry.kind === kind);

/** An object of a kind in the catalogue. The last argument is metadata. */
export const resource = (kind: string, name: string, spec = {}, metadata = {}) => ({
  apiVersion: entryOf(kind).apiVersion,
  kind,
  metadata: { name, ...metadata },
  spec,
});

export const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => [
  { apiVersion, kind, name, uid, controller: true },
];

async function fluxCrds() {
  const args = ["install", "--export", "--components=source-controller,kustomize-controller,helm-controller"];
  const { code, stdout, stderr } = await run(await findProgram("flux"), args);
  if (code !== 0) throw new Error(`flux install --export: ${stderr}`);
  const documents = stdout
    .split("\n---\n")
    .filter((text) => FLUX_KINDS.some((kind) => text.includes(`\n    kind: ${kind}\n`)));
  return parseObjects(documents.join("\n---\n"));
}

/** Installs the CRDs of these kinds, or of all the catalogue: Flux's real ones, and stand-ins for the rest. */
export async function installKinds(kube, kinds = CATALOGUE.map(({ kind }) => kind)) {
  const standIns = kinds
    .filter((kind) => !FLUX_KINDS.includes(kind))
    .map(entryOf)
    .filter(({ apiVersion }) => apiVersion.includes("."));
  const crds = [
    ...standIns.map((entry) => standInCrd(entry)),
    ...(kinds.some((kind) => FLUX_KINDS.includes(kind)) ? await fluxCrds() : []),
  ];
  await Promise.all(crds.map((crd) => kube.apply(JSON.stringify(crd))));
}

/** Gives the path for `REACTOR_KINDS_FILE`. */
export function kindsFile(entries: object[] | string | Buffer) {
  const path = join(scratchFolder(), "kinds.yaml");
  writeFileSync(path, Array.isArray(entries) ? stringify(entries, { version: "1.1" }) : entries);
  return path;
}

/** Installs Reactor's CRDs as these settings give them, and waits until the API server goes by them. */
export async function installCrdsFor(kube, env) {
  const { code, stdout, stderr } = await runReactor(["crds"], { env });
  if (code !== 0) throw new Error(`reactor crds failed: ${stderr}`);
  const [{ spec }] = await kube.apply(stdout);
  const { enum: kinds } =
    spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.actions.items.properties.target
      .properties.kind;
  const probe = {
    apiVersion: `${spec.group}/v1alpha1`,
    kind: "Automation",
    metadata: { name: "probe" },
    spec: {
      when: { provider: "lab", state: { a: "b" } },
      actions: [{ type: "kubernetes.pause", target: { kind: "None", name: "none" } }],
    },
  };
  const supported = `supported values: ${kinds.map((kind) => `"${kind}"`).join(", ")}`;
  await eventually(async () =>
    (await kube.create(probe, { dryRun: true }).catch((error) => error)).message.includes(supported),
  );
}

/** A cluster that takes the kinds of these settings. It counts as shared, so each Reactor watches one namespace. */
export async function clusterWithKinds(env, kinds?: string[], options = {}) {
  const cluster = await startCluster({ ...options, crds: false });
  await Promise.all([installCrdsFor(cluster.kube, env), installKinds(cluster.kube, kinds)]);
  return { ...cluster, shared: true };
}

/** A server-side apply. Gives the object. */
export function applyAs(kube, manager: string, object, { force = true } = {}) {
  const path = `/apis/${object.apiVersion}/namespaces/${object.metadata.namespace ?? kube.namespace}/${entryOf(object.kind)?.plural ?? `${object.kind.toLowerCase()}s`}`;
  return kube.request(
    "PATCH",
    `${path}/${object.metadata.name}?fieldManager=${manager}&force=${force}`,
    object,
    {
      "content-type": "application/apply-patch+yaml",
    },
  );
}

/** All that a release must leave as it was: the spec, labels, annotations, and who owns which field of them. */
export async function stateOf(kube, ref) {
  const { spec, metadata } = await kube.get(ref);
  // Kubernetes's own counters, which every change of a pod template moves on.
  const annotations = Object.entries(metadata.annotations ?? {}).filter(
    ([name]) => !/^(deprecated\.daemonset|deployment\.kubernetes\.io)/.test(name),
  );
  const owners = metadata.managedFields
    .filter(({ subresource }) => subresource !== "status")
    .map(({ manager, operation, subresource, fieldsV1 }) => ({ manager, operation, subresource, fieldsV1 }))
    .sort((a, b) => a.manager.localeCompare(b.manager));
  return { spec, labels: metadata.labels, annotations: Object.fromEntries(annotations), owners };
}

/** Runs a control loop until its test, or else its file, is over. `again()` resolves after two more whole passes. */
export function controlLoop(pass: () => Promise<unknown>) {
  const stopping = new AbortController();
  onCleanup(() => stopping.abort());
  onTestEnd(() => stopping.abort());
  let passes = 0;
  void (async () => {
    for (; !stopping.signal.aborted; await sleep(PASS_MS))
      await pass().then(
        () => passes++,
        () => {},
      );
  })();
  return {
    stop: () => stopping.abort(),
    again() {
      const from = passes;
      return eventually(() => passes > from + 2);
    },
  };
}

const hasChanged = (object, patch) =>
  Object.entries(patch).some(([key, value]) => !isDeepStrictEqual(object?.[key], value));

/**
 * An operator with a StatefulSet for each object. It undoes a change to that child, copies the object's
 * annotations to it and never removes them, and takes an absent count for "leave the child as it is".
 */
export function startStatefulOperator(kube, kind: string, countField: string, statusOf = (_child) => ({})) {
  return controlLoop(async () => {
    for (const owner of await kube.list(kind)) {
      const { name, annotations = {}, generation } = owner.metadata;
      const replicas = owner.spec[countField];
      const child =
        (await kube.find(`StatefulSet/${name}`)) ??
        (await kube.create(
          statefulSet(name, replicas ?? 1, {
            ownerReferences: ownedBy(owner),
            labels: owner.metadata.labels,
          }),
        ));
      if (
        hasChanged(child.metadata.annotations, annotations) ||
        (replicas ?? child.spec.replicas) !== child.spec.replicas
      )
        await kube.patch(child, { metadata: { annotations }, spec: { replicas } });
      const status = { observedGeneration: generation, ...statusOf(child) };
      if (hasChanged(owner.status, status)) await kube.patch(owner, { status }, "status");
    }
  });
}

/** Flux's kustomize-controller: it applies each manifest by force, unless the live object has its mark. */
export function startFlux(kube, manifests: object[]) {
  const labels = {
    "kustomize.toolkit.fluxcd.io/name": "apps",
    "kustomize.toolkit.fluxcd.io/namespace": "flux-system",
  };
  return controlLoop(async () => {
    for (const manifest of manifests) {
      const { metadata } = (await kube.find(manifest)) ?? { metadata: {} };
      if (
        { ...metadata.labels, ...metadata.annotations }["kustomize.toolkit.fluxcd.io/reconcile"] ===
        "disabled"
      )
        continue;
      const own = {
        ...manifest.metadata,
        labels: { ...manifest.metadata.labels, ...labels },
        resourceVersion: metadata.resourceVersion,
      };
      await applyAs(kube, "kustomize-controller", { ...manifest, metadata: own });
    }
  });
}

/** An Argo CD Application with selfHeal. It applies its manifests into `kube`'s namespace until it is told to skip. */
export async function startApplication(kube, home, name: string, manifests: object[], metadata = {}) {
  const groupOf = ({ apiVersion }) => apiVersion.split("/")[0];
  const application = await home.create(
    resource("Application", name, { destination: { server: "https://kubernetes.default.svc" } }, metadata),
  );
  const resources = manifests.map((each) => ({
    group: groupOf(each),
    kind: each.kind,
    namespace: kube.namespace,
    name: each.metadata.name,
  }));
  await home.patch(application, { status: { resources } }, "status");
  const loop = controlLoop(async () => {
    for (const manifest of manifests) {
      const live = await kube.find(manifest);
      if (
        (await home.get(application)).metadata.annotations?.["argocd.argoproj.io/skip-reconcile"] === "true"
      )
        return;
      const id = `${name}:${groupOf(manifest)}/${manifest.kind}:${kube.namespace}/${manifest.metadata.name}`;
      const own = {
        ...manifest.metadata,
        annotations: { "argocd.argoproj.io/tracking-id": id },
        resourceVersion: live?.metadata.resourceVersion,
      };
      await applyAs(kube, "argocd-controller", { ...manifest, metadata: own });
    }
  });
  await loop.again();
  return { ...loop, application, ref: `Application.argoproj.io/${home.namespace}/${name}` };
}

/** KEDA: it keeps an HPA for each ScaledObject and lifts the target off 0, unless that is paused. */
export function startKeda(kube, autoscalerFor) {
  return controlLoop(async () => {
    for (const scaled of await kube.list("ScaledObject")) {
      const { name, annotations = {} } = scaled.metadata;
      const pinned = annotations["autoscaling.keda.sh/paused-replicas"];
      const isPaused = pinned !== undefined || annotations["autoscaling.keda.sh/paused"] === "true";
      const [target, hpa] = [
        await kube.get(`Deployment/${name}`),
        await kube.find(`HorizontalPodAutoscaler/keda-hpa-${name}`),
      ];
      if (scaled.metadata.resourceVersion !== (await kube.get(scaled)).metadata.resourceVersion) continue;
      if (isPaused && hpa) await kube.delete(hpa);
      if (!isPaused && !hpa)
        await kube.create({
          ...autoscalerFor(name),
          metadata: { name: `keda-hpa-${name}`, ownerReferences: ownedBy(scaled) },
        });
      const replicas = pinned ? Number(pinned) : isPaused ? target.spec.replicas : target.spec.replicas || 1;
      if (replicas !== target.spec.replicas)
        await kube.patch(
          target,
          { metadata: { resourceVersion: target.metadata.resourceVersion }, spec: { replicas } },
          "scale",
        );
    }
  });
}
