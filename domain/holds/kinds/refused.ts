/** Kinds that look as if they could be switched off, and must not be. */
export interface RefusedKind {
  apiVersion: string;
  /** Each kind's plural. */
  kinds: Readonly<Record<string, string>>;
  /** The refusal covers the rest of the API group too. */
  wholeGroup?: boolean;
  reason: string;
}

export const REFUSED: readonly RefusedKind[] = [
  {
    apiVersion: "kafka.strimzi.io/v1beta2",
    kinds: { Kafka: "kafkas", KafkaNodePool: "kafkanodepools" },
    reason: "Strimzi cannot scale its controllers, and does not remove a broker that holds partitions",
  },
  {
    apiVersion: "serving.knative.dev/v1",
    kinds: { Service: "services" },
    reason: "for Knative a maximum of 0 means unlimited, and the bounds belong to each Revision",
  },
  {
    apiVersion: "elasticsearch.k8s.elastic.co/v1",
    kinds: { Elasticsearch: "elasticsearches" },
    reason: "scaling it down deletes its volumes",
  },
  {
    apiVersion: "cluster.x-k8s.io/v1beta1",
    kinds: {
      MachineDeployment: "machinedeployments",
      MachineSet: "machinesets",
      MachinePool: "machinepools",
    },
    reason: "scaling it down destroys machines",
  },
  {
    apiVersion: "ceph.rook.io/v1",
    kinds: { CephCluster: "cephclusters" },
    wholeGroup: true,
    reason: "Ceph needs noout and a strict order to stop, and meanwhile every mounted volume hangs",
  },
];

/** Why a kind is refused, by its name or its plural. Without a group, the name alone decides. */
export function whyRefused(name: string, group?: string): string | undefined {
  return REFUSED.find(({ apiVersion, kinds, wholeGroup }) => {
    const isListed = Object.entries(kinds).flat().includes(name);
    return group === undefined ? isListed : apiVersion.startsWith(`${group}/`) && (isListed || wholeGroup);
  })?.reason;
}

/** The same for `Kind.group`, as a ref has it. */
export function whyKindIsRefused(name: string): string | undefined {
  const [kind = "", ...group] = name.split(".");
  return whyRefused(kind, group.join("."));
}
