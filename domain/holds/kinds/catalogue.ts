import { qualified } from "../../resources/names.ts";
import type { KindEntry } from "./entry.ts";
import { annotationPointer, pointerTo } from "./fields.ts";

// Every kind that Reactor knows how to hold, in the format that users write for their own.
// A count of 0 is often left out of a status, hence `.?` and `orValue`.

const has = (type: string) =>
  `status.?conditions.orValue([]).exists(c, c.type == "${type}" && c.status == "True")`;
const counted = (field: string) => `status.?${field}.orValue(0)`;
/** A status that no controller has written yet proves nothing. */
const OBSERVED = "has(status.observedGeneration)";

const deletesVolumes: KindEntry["decline"] = [
  {
    when: 'spec.?persistentVolumeClaimRetentionPolicy.?whenScaled.orValue("") == "Delete"',
    reason: "TargetWouldLoseData",
    message:
      "its spec.persistentVolumeClaimRetentionPolicy.whenScaled is Delete, so scaling it down would delete its volumes; set that to Retain",
  },
];

const workload = {
  apiVersion: "apps/v1",
  scale: "/spec/replicas",
  stopped: `${OBSERVED} && ${counted("replicas")} <= spec.replicas`,
  ready: `${OBSERVED} && ${counted("readyReplicas")} >= spec.replicas`,
  podSelector: "/spec/selector",
};

/** The four that are always on. */
export const BUILT_IN: readonly KindEntry[] = [
  {
    ...workload,
    kind: "Deployment",
    plural: "deployments",
    // Ceph has to be stopped in its own order, and until it is back every volume that it serves hangs.
    skip: [
      'metadata.name.startsWith("rook-ceph-")',
      '"rook_cluster" in metadata.?labels.orValue({})',
      'metadata.?ownerReferences.orValue([]).exists(o, o.apiVersion.startsWith("ceph.rook.io/") || o.name == "rook-ceph-operator")',
    ].join(" || "),
  },
  { ...workload, kind: "StatefulSet", plural: "statefulsets", decline: deletesVolumes },
  { apiVersion: "batch/v1", kind: "CronJob", plural: "cronjobs", pause: { "/spec/suspend": true } },
  {
    apiVersion: "v1",
    kind: "Node",
    plural: "nodes",
    clusterScoped: true,
    pause: { "/spec/unschedulable": true },
  },
];

const IS_CRITICAL = 'spec.template.spec.?priorityClassName.orValue("").startsWith("system-")';
const IS_FINISHED = `${has("Complete")} || ${has("Failed")}`;
const REPLICAS = "spec.?replicas.orValue(1)";

const monitoring = (kind: string, plural: string, shards = "1"): KindEntry => ({
  apiVersion: "monitoring.coreos.com/v1",
  kind,
  plural,
  scale: "/spec/replicas",
  defaultCount: 1,
  stopped: `${counted("replicas")} <= ${REPLICAS} * ${shards}`,
  ready: `${counted("availableReplicas")} >= ${REPLICAS} * ${shards}`,
});

const victoriaMetrics = (kind: string, plural: string): KindEntry => ({
  apiVersion: "operator.victoriametrics.com/v1beta1",
  kind,
  plural,
  scale: "/spec/replicaCount",
  defaultCount: 1,
  writeDefaultFirst: true,
  workloads: "owned",
  ready: 'status.updateStatus == "operational"',
});

/** A switch that only stops new work, so that there is nothing to wait for. */
const schedule = (
  apiVersion: string,
  kind: string,
  plural: string,
  pause: KindEntry["pause"],
): KindEntry => ({
  apiVersion,
  kind,
  plural,
  pause,
});

const SUSPEND = { "/spec/suspend": true };
const PAUSED = { "/spec/paused": true };
export const KEDA_PAUSED = annotationPointer("autoscaling.keda.sh/paused");
export const ARGO_SKIP = "argocd.argoproj.io/skip-reconcile";

/** Those that `REACTOR_KINDS` can turn on. */
export const CATALOGUE: readonly KindEntry[] = [
  {
    apiVersion: "apps/v1",
    kind: "DaemonSet",
    plural: "daemonsets",
    pause: { [pointerTo("spec", "template", "spec", "nodeSelector", qualified("paused"))]: "true" },
    stopped: `${OBSERVED} && ${counted("currentNumberScheduled")} == 0 && ${counted("numberMisscheduled")} == 0`,
    ready: `${OBSERVED} && ${counted("numberReady")} == ${counted("desiredNumberScheduled")}`,
    podSelector: "/spec/selector",
    skip: `${IS_CRITICAL} || spec.template.spec.?hostNetwork.orValue(false)`,
    decline: [
      {
        when: IS_CRITICAL,
        reason: "TargetProtected",
        message: "it is system-critical, and without the network or storage nothing could be brought back",
      },
    ],
  },
  {
    apiVersion: "batch/v1",
    kind: "Job",
    plural: "jobs",
    pause: SUSPEND,
    stopped: `${IS_FINISHED} || ${has("Suspended")} && ${counted("active")} == 0 && ${counted("terminating")} == 0`,
    ready: `${IS_FINISHED} || !${has("Suspended")}`,
    skip: IS_FINISHED,
  },
  {
    apiVersion: "keda.sh/v1alpha1",
    kind: "ScaledObject",
    plural: "scaledobjects",
    pause: { [annotationPointer("autoscaling.keda.sh/paused-replicas")]: "0" },
    stopped: has("Paused"),
    ready: `!${has("Paused")}`,
    workloads: ['?apiVersion.orValue("apps/v1")', '?kind.orValue("Deployment")', "name"]
      .map((field) => `spec.scaleTargetRef.${field}`)
      .join(' + "/" + '),
    foundBy: "kind",
  },
  {
    apiVersion: "postgresql.cnpg.io/v1",
    kind: "Cluster",
    plural: "clusters",
    pause: { [annotationPointer("cnpg.io/hibernation")]: "on" },
    stopped: has("cnpg.io/hibernation"),
    ready: `!${has("cnpg.io/hibernation")} && ${counted("readyInstances")} == spec.instances`,
  },
  {
    apiVersion: "postgresql.cnpg.io/v1",
    kind: "Pooler",
    plural: "poolers",
    scale: "/spec/instances",
    defaultCount: 1,
    stopped: `${counted("instances")} <= spec.?instances.orValue(1)`,
    workloads: "owned",
  },
  {
    ...monitoring("Prometheus", "prometheuses", "(spec.?shards.orValue(0) > 0 ? spec.shards : 1)"),
    autoscaled: false,
    decline: deletesVolumes,
  },
  { ...monitoring("Alertmanager", "alertmanagers"), decline: deletesVolumes },
  monitoring("ThanosRuler", "thanosrulers"),
  victoriaMetrics("VMSingle", "vmsingles"),
  { ...victoriaMetrics("VMAgent", "vmagents"), autoscaled: false },
  victoriaMetrics("VMAlert", "vmalerts"),
  {
    apiVersion: "argoproj.io/v1alpha1",
    kind: "Rollout",
    plural: "rollouts",
    scale: "/spec/replicas",
    defaultCount: 1,
    stopped: `${counted("replicas")} <= ${REPLICAS}`,
    ready: `${counted("availableReplicas")} >= ${REPLICAS} && status.phase == "Healthy"`,
    podSelector: "/spec/selector",
  },
  {
    apiVersion: "kubevirt.io/v1",
    kind: "VirtualMachine",
    plural: "virtualmachines",
    pause: { "/spec/runStrategy": "Halted" },
    pauseInstead: { "/spec/running": false },
    stopped: 'status.printableStatus == "Stopped"',
    ready: 'spec.?runStrategy.orValue("") == "Manual" || status.?ready.orValue(false)',
  },
  {
    apiVersion: "acid.zalan.do/v1",
    kind: "postgresql",
    plural: "postgresqls",
    scale: "/spec/numberOfInstances",
    workloads: '"StatefulSet/" + metadata.name',
    ready: 'status.PostgresClusterStatus == "Running"',
  },
  {
    apiVersion: "dragonflydb.io/v1alpha1",
    kind: "Dragonfly",
    plural: "dragonflies",
    scale: "/spec/replicas",
    defaultCount: 0,
    workloads: "owned",
    ready: 'status.phase in ["Ready", "ready"]',
    decline: [
      {
        when: "!has(spec.snapshot)",
        reason: "TargetWouldLoseData",
        message: "it keeps its data in memory alone, so stopping it would lose that; give it spec.snapshot",
      },
    ],
  },
  {
    apiVersion: "rabbitmq.com/v1beta1",
    kind: "RabbitmqCluster",
    plural: "rabbitmqclusters",
    // Not a count: its operator takes only 0, and then exactly the number that it had.
    pause: { "/spec/replicas": 0 },
    workloads: "owned",
    ready: has("AllReplicasReady"),
  },
  schedule("keda.sh/v1alpha1", "ScaledJob", "scaledjobs", { [KEDA_PAUSED]: "true" }),
  schedule("postgresql.cnpg.io/v1", "ScheduledBackup", "scheduledbackups", SUSPEND),
  schedule("argoproj.io/v1alpha1", "CronWorkflow", "cronworkflows", SUSPEND),
  schedule("volsync.backube/v1alpha1", "ReplicationSource", "replicationsources", PAUSED),
  schedule("velero.io/v1", "Schedule", "schedules", PAUSED),
  schedule("snapscheduler.backube/v1", "SnapshotSchedule", "snapshotschedules", { "/spec/disabled": true }),
  schedule("actions.github.com/v1alpha1", "AutoscalingRunnerSet", "autoscalingrunnersets", {
    "/spec/minRunners": 0,
    "/spec/maxRunners": 0,
  }),
  {
    ...schedule("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "kustomizations", SUSPEND),
    foundBy: "name",
  },
  { ...schedule("helm.toolkit.fluxcd.io/v2", "HelmRelease", "helmreleases", SUSPEND), foundBy: "name" },
  {
    ...schedule("argoproj.io/v1alpha1", "Application", "applications", {
      [annotationPointer(ARGO_SKIP)]: "true",
    }),
    foundBy: "name",
  },
];
