import { isDeepStrictEqual } from "node:util";
import { stringify } from "yaml";
import { annotationPointer, describePointer, pointerTo, valueAt } from "../../domain/holds/kinds/fields.ts";
import { API_VERSION, qualified } from "../../domain/resources/names.ts";
import type { KubeObject } from "../../domain/resources/object.ts";
import { eventually } from "../../infra/sandbox/eventually.ts";
import type { Kube } from "../../infra/sandbox/kube.ts";
import { standInCrd } from "../../infra/sandbox/stand-in-crd.ts";
import { dim, green, printTable, yellow } from "./print.ts";
import { deployment } from "./samples.ts";

// One application as real clusters run it: under an autoscaler, Flux and an operator.

const NAMESPACE = "photos";
const POSTGRES = "postgresql.cnpg.io/v1";

export const APPLICATION_SETTINGS = {
  REACTOR_KINDS: "daemonsets.apps,clusters.postgresql.cnpg.io,scheduledbackups.postgresql.cnpg.io",
  REACTOR_KEEPERS: "hpa,flux",
};

const metadata = (name: string, labels = {}) => ({
  name,
  namespace: NAMESPACE,
  labels: { app: "photos", ...labels },
});
const FROM_FLUX = {
  "kustomize.toolkit.fluxcd.io/name": "apps",
  "kustomize.toolkit.fluxcd.io/namespace": "flux-system",
};
const { selector, template } = deployment("thumbnailer", 1).spec;

export const APPLICATION = [
  standInCrd({ apiVersion: POSTGRES, kind: "Cluster", plural: "clusters" }),
  standInCrd({ apiVersion: POSTGRES, kind: "ScheduledBackup", plural: "scheduledbackups" }),
  { apiVersion: "v1", kind: "Namespace", metadata: { name: NAMESPACE } },
  { ...deployment("web", 3), metadata: metadata("web", FROM_FLUX) },
  {
    apiVersion: "autoscaling/v2",
    kind: "HorizontalPodAutoscaler",
    metadata: metadata("web"),
    spec: {
      scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "web" },
      minReplicas: 2,
      maxReplicas: 6,
    },
  },
  {
    apiVersion: "apps/v1",
    kind: "DaemonSet",
    metadata: metadata("thumbnailer"),
    spec: { selector, template },
  },
  { apiVersion: POSTGRES, kind: "Cluster", metadata: metadata("db"), spec: { instances: 2 } },
  {
    apiVersion: POSTGRES,
    kind: "ScheduledBackup",
    metadata: metadata("nightly"),
    spec: { schedule: "0 0 3 * * *", suspend: false },
  },
]
  .map((manifest) => stringify(manifest))
  .join("---\n");

const AUTOMATION = stringify({
  apiVersion: API_VERSION,
  kind: "Automation",
  metadata: { name: "shed-photos", namespace: NAMESPACE },
  spec: {
    when: { provider: "nut", state: { ups: "on-battery" } },
    actions: [
      { type: "kubernetes.scale", target: { kind: "Deployment", name: "web" }, replicas: 1 },
      { type: "kubernetes.pause", target: { kind: "*", selector: { matchLabels: { app: "photos" } } } },
    ],
  },
});

/** Each field that the outage changes, with its value on battery. */
const FIELDS = [
  ["Deployment/web", "/spec/replicas", 1],
  ["Deployment/web", annotationPointer("kustomize.toolkit.fluxcd.io/reconcile"), "disabled"],
  ["HorizontalPodAutoscaler/web", "/spec/minReplicas", 1],
  ["HorizontalPodAutoscaler/web", "/spec/maxReplicas", 1],
  [
    "DaemonSet/thumbnailer",
    pointerTo("spec", "template", "spec", "nodeSelector", qualified("paused")),
    "true",
  ],
  ["Cluster/db", annotationPointer("cnpg.io/hibernation"), "on"],
  ["ScheduledBackup/nightly", "/spec/suspend", true],
] as const;

/** Cuts the power and restores it, checks each field at each step, and prints them side by side. */
export async function playApplication(
  kube: Kube,
  notify: (event: "ONBATT" | "ONLINE") => Promise<unknown>,
): Promise<void> {
  const read = () =>
    Promise.all(FIELDS.map(([ref]) => kube.get<KubeObject>(ref.replace("/", `/${NAMESPACE}/`))));
  const valuesIn = (objects: KubeObject[]) => FIELDS.map(([, pointer], at) => valueAt(objects[at], pointer));
  const wholeOf = (objects: KubeObject[]) =>
    objects.map(({ spec, metadata: { annotations, managedFields = [] } }) => ({
      spec,
      // The API server counts a DaemonSet's templates in an annotation of its own.
      annotations: Object.entries(annotations ?? {}).filter(([name]) => !name.startsWith("deprecated.")),
      owners: managedFields.map(({ manager, fieldsV1 }) => [manager, fieldsV1]),
    }));
  const waitFor = (view: (objects: KubeObject[]) => unknown, wanted: unknown) =>
    eventually(async () => {
      const objects = await read();
      if (isDeepStrictEqual(view(objects), wanted)) return objects;
      throw new Error(
        `The application should be ${JSON.stringify(wanted)}, but is ${JSON.stringify(view(objects))}.`,
      );
    });

  const before = await read();
  await kube.apply(AUTOMATION);
  await notify("ONBATT");
  const held = await waitFor(
    valuesIn,
    FIELDS.map(([, , value]) => value),
  );
  await notify("ONLINE");
  const after = await waitFor(wholeOf, wholeOf(before));

  console.log(
    dim("   One Automation keeps one replica of web, and pauses whatever else is labelled app=photos:\n"),
  );
  const columns = [before, held, after].map((objects) =>
    valuesIn(objects).map((value) => (value === null ? "absent" : JSON.stringify(value))),
  );
  printTable([
    ["", "", "before", "on battery", "after"].map(dim),
    ...FIELDS.map(([ref, pointer], at) => {
      const [was = "", during = "", is = ""] = columns.map((column) => column[at]);
      return [
        ref,
        describePointer(pointer).replace(/^spec\.template\.spec\.|\.reactor\..*/g, ""),
        was,
        yellow(during),
        green(is),
      ];
    }),
  ]);
  console.log(
    "\n   The HPA and Flux were held back, or they would have undone it. Each field is its owner's again.",
  );
}
