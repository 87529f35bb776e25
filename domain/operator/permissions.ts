import { KINDS, resourceOf, type TargetKind } from "../holds/kinds/catalogue.ts";
import { API_GROUP } from "../resources/names.ts";

/** Each verb on each resource. A resource is written as for kubectl: `deployments.apps/scale`. */
export interface Rule {
  verbs: string[];
  resources: string[];
  clusterScoped?: boolean;
  /** A dry run goes without it. */
  changesTargets?: boolean;
  /** A chart value that must be set as well. */
  onlyWith?: string;
}

/** What one feature has to be allowed. */
export interface Need {
  /** For `doctor`: "<purpose> needs list pods". */
  purpose: string;
  /** The chart values that turn the feature on. With none, it is always on. */
  values: string[];
  rules: Rule[];
}

const READ = ["get", "list", "watch"];
const ours = (plural: string) => `${plural}.${API_GROUP}`;
const may = (verbs: string[], ...resources: string[]): Rule => ({ verbs, resources });

function rulesToHold(kind: TargetKind): Rule[] {
  const [resource, clusterScoped] = [resourceOf(kind), !kind.namespaced];
  const written = kind.scalable ? [resource, `${resource}/scale`] : [resource];
  return [
    { ...may(READ, resource), clusterScoped },
    { ...may(["patch"], ...written), clusterScoped, changesTargets: true },
  ];
}

/** All that a worker asks of the API server. `npm run chart` makes the roles from it, and `doctor` checks it. */
export const NEEDS: readonly Need[] = [
  {
    purpose: "every worker",
    values: [],
    rules: [
      may([...READ, "patch"], ours("automations")),
      may(["patch"], `${ours("automations")}/status`),
      may(["create"], "events.events.k8s.io"),
      ...KINDS.filter(({ optIn }) => !optIn).flatMap(rulesToHold),
      // A stage waits for the pods of the one before it to go.
      may(["list"], "pods"),
      { ...may(READ, "namespaces"), clusterScoped: true, onlyWith: "rbac.clusterWide" },
    ],
  },
  ...KINDS.flatMap((kind) =>
    kind.optIn
      ? {
          purpose: `an Automation that ${kind.optIn.forOneThat}`,
          values: [kind.optIn.value],
          rules: rulesToHold(kind),
        }
      : [],
  ),
  {
    purpose: "REACTOR_DETECT_HPA",
    values: ["safety.detectHPA"],
    rules: [may(["list"], "horizontalpodautoscalers.autoscaling")],
  },
  {
    purpose: "REACTOR_ACTION_ALLOWED_DESTINATIONS",
    values: ["actions.allowedDestinations"],
    rules: [may(["get"], "secrets")],
  },
  {
    purpose: "REACTOR_GUARDS",
    values: ["guards.enabled", "resize.enabled"],
    rules: [
      may(READ, ours("automationstrategies"), "resourcequotas"),
      { ...may(READ, ours("globalconfigurations"), "namespaces"), clusterScoped: true },
    ],
  },
  {
    purpose: "REACTOR_RESIZE",
    values: ["resize.enabled"],
    rules: [
      may(READ, "pods", "limitranges", "replicasets.apps"),
      may(READ, "horizontalpodautoscalers.autoscaling", "verticalpodautoscalers.autoscaling.k8s.io"),
      { ...may(["get"], "nodes"), clusterScoped: true },
      { ...may(["patch"], "pods", "pods/resize"), changesTargets: true },
      { ...may(["create"], "pods/eviction"), changesTargets: true },
    ],
  },
];

/** The parts of `deployments.apps/scale`. */
export function partsOf(written: string): { resource: string; group: string; subresource?: string } {
  const [qualified = "", subresource] = written.split("/");
  const [resource = "", ...group] = qualified.split(".");
  return { resource, group: group.join("."), subresource };
}
