import { API_GROUP } from "../../domain/resources/names.ts";
import { listSome } from "../../domain/wording.ts";
import type { KubeClient } from "../../infra/kubernetes/client.ts";
import type { WorkerSettings } from "../../infra/settings/settings.ts";
import { type Finding, findingsAbout } from "./finding.ts";

const { ok, fail } = findingsAbout("Permissions");
const REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
const CLUSTER_SCOPED = ["nodes", "namespaces", "globalconfigurations"];
const READ = ["get", "list", "watch"];

/** What is in use, beyond what the settings say. */
export interface Uses {
  secrets: boolean;
  nodes: boolean;
}

/** `resource` is written as for kubectl: `deployments.apps/scale`. */
type Permission = { verb: string; resource: string };

const may = (verbs: string[], ...resources: string[]): Permission[] =>
  resources.flatMap((resource) => verbs.map((verb) => ({ verb, resource })));

function needsOf(settings: WorkerSettings, uses: Uses) {
  const write = (verb: string) => (settings.dryRun ? [] : [verb]);
  return [
    {
      purpose: "every worker",
      fix: "Bind the chart's role to this account. With a Role alone, set WATCH_NAMESPACE.",
      applies: true,
      permissions: [
        ...may([...READ, "patch"], `automations.${API_GROUP}`),
        ...may(["patch"], `automations.${API_GROUP}/status`),
        ...may(["create"], "events.events.k8s.io"),
        ...may([...READ, ...write("patch")], "deployments.apps", "statefulsets.apps", "cronjobs.batch"),
        ...may(write("patch"), "deployments.apps/scale", "statefulsets.apps/scale"),
        ...may(["list"], "pods"),
        ...may(settings.watchNamespace ? [] : READ, "namespaces"),
      ],
    },
    {
      purpose: "an Automation that cordons",
      fix: "Set rbac.allowNodeActions=true in the chart.",
      applies: uses.nodes,
      permissions: may([...READ, ...write("patch")], "nodes"),
    },
    {
      purpose: "REACTOR_DETECT_HPA",
      fix: "Set safety.detectHPA=true in the chart.",
      applies: settings.detectHpa,
      permissions: may(["list"], "horizontalpodautoscalers.autoscaling"),
    },
    {
      purpose: "REACTOR_ACTION_ALLOWED_DESTINATIONS",
      fix: "Set actions.allowedDestinations in the chart.",
      applies: uses.secrets,
      permissions: may(["get"], "secrets"),
    },
    {
      purpose: "REACTOR_GUARDS",
      fix: "Set guards.enabled=true in the chart.",
      applies: settings.guards,
      permissions: [
        ...may(READ, `automationstrategies.${API_GROUP}`, `globalconfigurations.${API_GROUP}`),
        ...may(READ, "namespaces", "resourcequotas"),
      ],
    },
    {
      purpose: "REACTOR_RESIZE",
      fix: "Set resize.enabled=true in the chart.",
      applies: settings.resize,
      permissions: [
        ...may(READ, "pods", "limitranges", "replicasets.apps"),
        ...may(READ, "horizontalpodautoscalers.autoscaling", "verticalpodautoscalers.autoscaling.k8s.io"),
        ...may(["get"], "nodes"),
        ...may(write("patch"), "pods", "pods/resize"),
        ...may(write("create"), "pods/eviction"),
      ],
    },
  ].filter(({ applies }) => applies);
}

export async function checkPermissions(kube: KubeClient, settings: WorkerSettings, uses: Uses) {
  async function isAllowed({ verb, resource: written }: Permission): Promise<boolean> {
    const [qualified = "", subresource] = written.split("/");
    const [resource = "", ...group] = qualified.split(".");
    const namespace = CLUSTER_SCOPED.includes(resource) ? undefined : settings.watchNamespace;
    const spec = { resourceAttributes: { verb, resource, subresource, namespace, group: group.join(".") } };
    return (await kube.create<{ status: { allowed: boolean } }>(REVIEWS, { spec })).status.allowed;
  }

  const faults: Finding[] = [];
  for (const { purpose, fix, permissions } of needsOf(settings, uses)) {
    const denied: string[] = [];
    for (const permission of permissions) {
      if (!(await isAllowed(permission))) denied.push(`${permission.verb} ${permission.resource}`);
    }
    if (denied.length > 0) faults.push(fail(`${purpose} needs ${listSome(denied)}`, fix));
  }
  const scope = settings.watchNamespace ? `in ${settings.watchNamespace}` : "in every namespace";
  return faults.length > 0 ? faults : [ok(`all that is needed, ${scope}`)];
}
