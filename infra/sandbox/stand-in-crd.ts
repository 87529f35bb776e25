/** A CRD with another project's names that takes any spec and status. `countAt` gives it a scale subresource. */
export function standInCrd(
  type: { apiVersion: string; kind: string; plural: string; clusterScoped?: boolean },
  countAt?: string,
) {
  const { apiVersion, kind, plural, clusterScoped } = type;
  const [group, version] = apiVersion.split("/");
  const anything = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  const scale = countAt && { specReplicasPath: countAt, statusReplicasPath: ".status.replicas" };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      names: { kind, plural },
      scope: clusterScoped ? "Cluster" : "Namespaced",
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          subresources: { status: {}, scale },
          schema: { openAPIV3Schema: { type: "object", properties: { spec: anything, status: anything } } },
        },
      ],
    },
  };
}
