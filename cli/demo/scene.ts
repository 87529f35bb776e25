import type { AutomationSpec } from "../../domain/automation/spec.ts";
import type { AutomationStatus } from "../../domain/automation/status.ts";
import { qualified } from "../../domain/resources/names.ts";
import type { KubeObject } from "../../domain/resources/object.ts";
import { count } from "../../domain/wording.ts";
import type { Kube } from "../../infra/sandbox/kube.ts";
import { bold, dim, green, printTable, yellow } from "./print.ts";
import { NAMESPACE } from "./samples.ts";

type Workload = KubeObject<{ replicas?: number; suspend?: boolean }> & { kind: string };
type Automation = Required<KubeObject<AutomationSpec, AutomationStatus | undefined>>;

/** The cluster at one moment, read from the API server and not from Reactor. */
export interface Scene {
  workloads: Workload[];
  automations: Automation[];
}

interface Holding {
  level: string;
  baseline?: string;
  heldBy?: string[];
}

/** What the story checks, by the name of each object. */
export type Summary = Record<string, Holding | { sees?: string; matching?: boolean; applied?: string }>;

export async function readScene(kube: Kube): Promise<Scene> {
  const [deployments, cronJobs, automations] = await Promise.all([
    kube.list<Workload>("Deployment"),
    kube.list<Workload>("CronJob"),
    kube.list<Automation>("Automation"),
  ]);
  return { workloads: [...deployments, ...cronJobs], automations };
}

export function summarize({ workloads, automations }: Scene): Summary {
  return Object.fromEntries([
    ...workloads.map((workload) => [workload.metadata.name, holdingOf(workload)]),
    ...automations.map(({ metadata, status }) => [
      metadata.name,
      { sees: stateSeenBy(status), matching: status?.matching, applied: appliedOf(status)?.reason },
    ]),
  ]);
}

export function printScene({ workloads, automations }: Scene): void {
  printTable([
    ...workloads.map((workload) => {
      const { level, baseline, heldBy } = holdingOf(workload);
      const name = `${workload.kind}/${workload.metadata.name}`;
      return heldBy
        ? [name, yellow(level), `was ${baseline}, held by ${heldBy.join(" and ")}`]
        : [name, green(level)];
    }),
    ...automations.map(({ metadata, spec, status }) => [
      `Automation/${metadata.name}`,
      status?.matching ? bold("matching") : dim("idle"),
      dim(describeAutomation(spec, status)),
    ]),
  ]);
}

function describeAutomation({ when }: AutomationSpec, status?: AutomationStatus): string {
  const outvoted = (status?.targets ?? [])
    .filter(({ deferredBy }) => deferredBy)
    .map(
      ({ ref, desired, deferredBy }) =>
        `; wants ${nameOf(ref)} at ${desired}, defers to ${deferredBy?.map(nameOf)}`,
    );
  return `${when.provider}: ${stateSeenBy(status)}${outvoted.join("")}`;
}

function holdingOf({ metadata: { annotations = {} }, spec = {} }: Workload): Holding {
  const suspension = (suspended: unknown) => (`${suspended}` === "true" ? "suspended" : "running");
  const level = spec.replicas === undefined ? suspension(spec.suspend) : count(spec.replicas, "replica");
  if (!Object.keys(annotations).some((name) => name.startsWith(qualified("")))) return { level };

  const wasSuspended = annotations[qualified("baseline-suspend")];
  return {
    level,
    baseline: wasSuspended ? suspension(wasSuspended) : annotations[qualified("baseline-replicas")],
    heldBy: annotations[qualified("claimed-by")]?.split(",").map(nameOf),
  };
}

const stateSeenBy = (status?: AutomationStatus) =>
  Object.entries(status?.observedState ?? {})
    .map(([key, value]) => `${key}=${value}`)
    .join(" ");
const appliedOf = (status?: AutomationStatus) => status?.conditions?.find(({ type }) => type === "Applied");
const nameOf = (ref: string) => ref.slice(ref.indexOf(`${NAMESPACE}/`) + NAMESPACE.length + 1);
