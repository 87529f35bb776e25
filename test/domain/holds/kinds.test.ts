import { expect, test } from "vitest";
import { BUILT_IN, CATALOGUE } from "../../../domain/holds/kinds/catalogue.ts";
import { kindEntry } from "../../../domain/holds/kinds/entry.ts";
import { kindFrom } from "../../../domain/holds/kinds/kind.ts";
import { parseRef } from "../../../domain/holds/kinds/ref.ts";
import { carriesHold, readTarget } from "../../../domain/holds/kinds/target.ts";

const ENTRIES = [...BUILT_IN, ...CATALOGUE];
const read = (kind: string, { metadata = {}, ...object }) =>
  readTarget(kindFrom(ENTRIES.find((entry) => entry.kind === kind)), {
    metadata: { name: "one", namespace: "n", generation: 2, ...metadata },
    ...object,
  });
const is = (...types: string[]) => ({ conditions: types.map((type) => ({ type, status: "True" })) });
const podSpec = { template: { spec: {} } };

test("every entry of the catalogue is one that a user could have written", () => {
  for (const entry of ENTRIES) expect(kindEntry.strict().parse(entry)).toEqual(entry);
});

test.for([
  ["DaemonSet", podSpec, { observedGeneration: 2, numberMisscheduled: 1 }, { observedGeneration: 2 }],
  ["DaemonSet", podSpec, { observedGeneration: 1 }, { observedGeneration: 2, currentNumberScheduled: 0 }],
  ["Job", {}, { ...is("Suspended"), terminating: 1 }, is("Suspended")],
  ["Job", {}, { active: 1 }, is("Complete")],
  ["ScaledObject", {}, {}, is("Paused")],
  ["Cluster", {}, { phase: "Cluster in healthy state" }, is("cnpg.io/hibernation")],
  ["Pooler", { instances: 0 }, { instances: 1 }, {}],
  ["Prometheus", { replicas: 1, shards: 2 }, { replicas: 4 }, { replicas: 2 }],
  ["Alertmanager", { replicas: 0 }, { replicas: 1 }, { replicas: 0 }],
  ["Rollout", { replicas: 0 }, { observedGeneration: "1" }, { observedGeneration: "2" }],
  ["VirtualMachine", {}, { printableStatus: "Stopping" }, { printableStatus: "Stopped" }],
])("%s %j has not stopped at %j, and has at %j", ([kind, spec, before, after]) => {
  expect([before, after].map((status) => read(kind, { spec, status }).stopped)).toEqual([false, true]);
});

test.for([
  [
    "DaemonSet",
    podSpec,
    { observedGeneration: 2, desiredNumberScheduled: 2, numberReady: 1 },
    { observedGeneration: 2, desiredNumberScheduled: 2, numberReady: 2 },
  ],
  ["Job", {}, is("Suspended"), {}],
  ["ScaledObject", {}, is("Paused"), { conditions: [{ type: "Paused", status: "False" }] }],
  ["Cluster", { instances: 2 }, { ...is("cnpg.io/hibernation"), readyInstances: 2 }, { readyInstances: 2 }],
  ["Prometheus", { shards: 3 }, { availableReplicas: 1 }, { availableReplicas: 3 }],
  ["Prometheus", { replicas: 2, shards: 0 }, {}, { availableReplicas: 2 }],
  ["ThanosRuler", {}, {}, { availableReplicas: 1 }],
  ["VMAlert", {}, { updateStatus: "expanding" }, { updateStatus: "operational" }],
  [
    "Rollout",
    { replicas: 2 },
    { availableReplicas: 2, phase: "Progressing" },
    { availableReplicas: 2, phase: "Healthy" },
  ],
  ["VirtualMachine", { running: true }, {}, { ready: true }],
  ["postgresql", {}, { PostgresClusterStatus: "Updating" }, { PostgresClusterStatus: "Running" }],
  ["Dragonfly", {}, { phase: "configuring" }, { phase: "ready" }],
  ["RabbitmqCluster", {}, {}, is("AllReplicasReady")],
])("%s %j is not ready at %j, and is at %j", ([kind, spec, before, after]) => {
  expect([before, after].map((status) => read(kind, { spec, status }).ready)).toEqual([false, true]);
});

test.for([
  [{ name: "web" }, "Deployment/n/web"],
  [{ apiVersion: "argoproj.io/v1alpha1", kind: "Rollout", name: "web" }, "Rollout.argoproj.io/n/web"],
])("the workload of a ScaledObject for %j is %s", ([scaleTargetRef, ref]) => {
  expect(read("ScaledObject", { spec: { scaleTargetRef } }).workload).toBe(ref);
});

test("an absent count means what its operator takes it for", () => {
  expect(["Pooler", "Dragonfly"].map((kind) => read(kind, { spec: {} }).level)).toEqual([1, 0]);
});

const PREFIX = "reactor.robbeverhelst.com/";
const baselineOf = (kind: string, name: string, group = "argoproj.io") => ({
  [`${PREFIX}baseline-fields`]: JSON.stringify({
    group,
    kind,
    name,
    fields: { "/spec/replicas": 2, "/metadata/annotations/a~1b": null },
  }),
  [`${PREFIX}claimed-by`]: "n/shed",
  "a/b": "off",
});

test.for([
  ["its own", "Rollout", baselineOf("Rollout", "one"), undefined],
  ["another object's", "Rollout", baselineOf("Rollout", "two"), "Rollout.argoproj.io/n/two"],
  ["its owner's, of the same name", "StatefulSet", baselineOf("Rollout", "one"), "Rollout.argoproj.io/n/one"],
  [
    "a namesake's in another group",
    "Rollout",
    baselineOf("Rollout", "one", "example.com"),
    "Rollout.example.com/n/one",
  ],
  [
    "a copy beside its own baseline",
    "StatefulSet",
    { ...baselineOf("Rollout", "one"), [`${PREFIX}baseline-replicas`]: "1" },
    undefined,
  ],
])("annotations that are %s", ([_, kind, annotations, original]) => {
  const target = read(kind, { metadata: { annotations }, spec: {} });
  expect([carriesHold(target), target.copy?.of]).toEqual([!original, original]);
  if (original)
    expect(target.copy.annotations).toEqual([`${PREFIX}baseline-fields`, `${PREFIX}claimed-by`, "a/b"]);
});

test.for([
  ["daemonset/n/one", "DaemonSet.apps/n/one"],
  ["clusters.postgresql.cnpg.io/n/db", "Cluster.postgresql.cnpg.io/n/db"],
  ["Widget.example.com/n/one", "Widget.example.com/n/one"],
  ["Widget/n/one", undefined],
])("the ref %s is read as %s", ([typed, ref]) => {
  expect(parseRef(typed)).toBe(ref);
});
