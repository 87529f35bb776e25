// Manifests with only what the API server insists on. The last argument is metadata, but for its `spec`.

export const API_VERSION = "reactor.robbeverhelst.com/v1alpha1";

const container = { name: "app", image: "registry.k8s.io/pause:3.10" };

const manifest = (apiVersion: string, kind: string, name: string, defaults, { spec, ...metadata } = {}) => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  spec: { ...defaults, ...spec },
});

const workload = (name: string, replicas: number) => ({
  replicas,
  selector: { matchLabels: { app: name } },
  template: { metadata: { labels: { app: name } }, spec: { containers: [{ ...container }] } },
});

export const deployment = (name: string, replicas = 1, more = {}) =>
  manifest("apps/v1", "Deployment", name, workload(name, replicas), more);

export const statefulSet = (name: string, replicas = 1, more = {}) =>
  manifest("apps/v1", "StatefulSet", name, { ...workload(name, replicas), serviceName: name }, more);

export function cronJob(name: string, suspend = false, more = {}) {
  const template = { spec: { restartPolicy: "Never", containers: [{ ...container }] } };
  const spec = { schedule: "0 3 * * *", suspend, jobTemplate: { spec: { template } } };
  return manifest("batch/v1", "CronJob", name, spec, more);
}

export const daemonSet = (name: string, podSpec = {}, more = {}) => {
  const { selector, template } = workload(name, 1);
  return manifest(
    "apps/v1",
    "DaemonSet",
    name,
    { selector, template: { ...template, spec: { ...template.spec, ...podSpec } } },
    more,
  );
};

export function job(name: string, more = {}) {
  const template = { spec: { restartPolicy: "Never", containers: [{ ...container }] } };
  return manifest("batch/v1", "Job", name, { template }, more);
}

/** A HorizontalPodAutoscaler for the Deployment of the same name. */
export function autoscaler(name: string, minReplicas: number, maxReplicas: number, more = {}) {
  const spec = {
    scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name },
    minReplicas,
    maxReplicas,
  };
  return manifest("autoscaling/v2", "HorizontalPodAutoscaler", name, spec, more);
}

export const node = (name: string, unschedulable = false, more = {}) =>
  manifest("v1", "Node", name, { unschedulable }, more);

export const automation = (name: string, spec, metadata = {}) =>
  manifest(API_VERSION, "Automation", name, spec, metadata);

/** `when("nut", { ups: "on-battery" })` */
export const when = (provider: string, state: Record<string, string>) => ({ provider, state });

/** A `kubernetes.pause` action on `Kind/name`, or on any target. */
export function pause(target: string | object, more = {}) {
  const [kind, name] = typeof target === "string" ? target.split("/") : [];
  return { type: "kubernetes.pause", target: kind ? { kind, name } : target, ...more };
}

/** A `kubernetes.scale` action on a Deployment's name, or on any target. */
export const scaleTo = (target: string | object, replicas: number, more = {}) => ({
  type: "kubernetes.scale",
  target: typeof target === "string" ? { kind: "Deployment", name: target } : target,
  replicas,
  ...more,
});
