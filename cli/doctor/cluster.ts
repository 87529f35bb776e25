import type { Allowlist } from "../../domain/actions/allowlist.ts";
import { isReadable, type ReadableAutomation, readAutomation } from "../../domain/automation/automation.ts";
import { holdActionsOf } from "../../domain/automation/hold-actions.ts";
import { kindNamed } from "../../domain/holds/kinds/registry.ts";
import { type Finding, findingsAbout } from "../../domain/operator/doctor.ts";
import { KubeClient } from "../../infra/kubernetes/client.ts";
import { hasStatus } from "../../infra/kubernetes/errors.ts";
import { AUTOMATIONS, pathOf } from "../../infra/kubernetes/paths.ts";
import { messageOf } from "../../infra/log.ts";
import type { WorkerSettings } from "../../infra/settings/settings.ts";
import { UsageError } from "../../infra/usage-error.ts";
import { checkAutomations } from "./automations.ts";
import { checkCrds } from "./crds.ts";
import { checkDestinations } from "./destinations.ts";
import { checkMachines } from "./machines.ts";
import { checkPermissions } from "./permissions.ts";
import { checkTargets } from "./targets.ts";

const { ok, fail } = findingsAbout("Kubernetes");

/** A Node that is only switched off needs another chart value than one that is cordoned. */
function kindsWithLevelsIn(automation: ReadableAutomation): string[] {
  return holdActionsOf(automation).all.flatMap(({ kind, driver }) => (driver === "level" ? kind : []));
}

export async function checkCluster(settings: WorkerSettings, allowlist: Allowlist): Promise<Finding[]> {
  const findings: Finding[] = [];
  let kube: KubeClient | undefined;
  try {
    kube = new KubeClient(settings.kubeconfig);
    const { gitVersion } = await kube.get<{ gitVersion: string }>("/version", { timeoutMs: 10_000 });
    findings.push(ok(`${gitVersion} at ${kube.server.origin}`), ...(await checkCrds(kube, settings.guards)));

    // If they cannot be listed, the check of the CRDs or that of the permissions says why.
    const automations = await kube.list(pathOf(AUTOMATIONS, settings.watchNamespace)).then(
      (objects) => objects.map((object) => readAutomation(object)),
      (error) => (hasStatus(error, 403, 404) ? undefined : Promise.reject(error)),
    );
    const readable = (automations ?? []).filter(isReadable);
    const kinds = readable.flatMap(kindsWithLevelsIn).map(kindNamed);
    findings.push(...(await checkPermissions(kube, settings, { kinds, secrets: allowlist.length > 0 })));
    if (!automations) return findings;

    findings.push(...checkAutomations(automations, settings.trustedNamespaces));
    findings.push(...(await checkDestinations(kube, readable, allowlist)));
    findings.push(...(await checkTargets(kube, readable, settings)));
    findings.push(...(await checkMachines(kube, readable, settings.nodePower)));
  } catch (error) {
    const fix = "Check that the cluster is up, and that KUBECONFIG names it with credentials that work.";
    findings.push(fail(messageOf(error), error instanceof UsageError ? undefined : fix));
  } finally {
    kube?.close();
  }
  return findings;
}
