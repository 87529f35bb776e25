export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid: string;
  resourceVersion: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: { apiVersion: string; kind: string; name: string; uid: string; controller?: boolean }[];
  managedFields?: ManagedFields[];
}

export interface ManagedFields {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  subresource?: string;
  time?: string;
  fieldsType?: string;
  fieldsV1?: Record<string, Record<string, object | undefined> | undefined>;
}

/** Any object, as the API server sends it. */
export interface KubeObject<Spec = unknown, Status = unknown> {
  metadata: ObjectMeta;
  spec?: Spec;
  status?: Status;
}

/** Within one resource, versions are decimal numbers that only grow. */
export const isOlderVersion = (version: string, than: string): boolean =>
  version.length === than.length ? version < than : version.length < than.length;
