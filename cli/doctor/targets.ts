import picomatch from "picomatch";
import type { ReadableAutomation } from "../../domain/automation/automation.ts";
import { intentsOf } from "../../domain/automation/intents.ts";
import { TARGET_KIND_NAMES, TARGET_KINDS } from "../../domain/targets/kinds.ts";
import { LAST_APPLIED } from "../../domain/targets/ownership.ts";
import { addressOf } from "../../domain/targets/ref.ts";
import { intentsFor, type NamespaceLabels } from "../../domain/targets/selectors.ts";
import {
  DATA_LOSS_REASON,
  readTarget,
  type Target,
  type TargetObject,
  wouldLoseData,
} from "../../domain/targets/target.ts";
import { count, listSome } from "../../domain/wording.ts";
import type { KubeClient } from "../../infra/kubernetes/client.ts";
import { hasStatus } from "../../infra/kubernetes/errors.ts";
import { NAMESPACES, pathOf } from "../../infra/kubernetes/paths.ts";
import type { WorkerSettings } from "../../infra/settings/settings.ts";
import { type Finding, findingsAbout } from "./finding.ts";

const { ok, warn } = findingsAbout("Targets");
const GITOPS_TOOLS = [
  {
    name: "Argo CD",
    manager: /^argocd/,
    exclusion: "list it under the Application's ignoreDifferences, with RespectIgnoreDifferences=true",
  },
  {
    name: "Flux",
    manager: /^(kustomize|helm)-controller$/,
    exclusion: "for a HelmRelease, list it under driftDetection.ignore",
  },
];

/** A forbidden list is for the check of permissions to report. */
const unlessForbidden = (error: unknown) => (hasStatus(error, 403) ? undefined : Promise.reject(error));

export async function checkTargets(
  kube: KubeClient,
  automations: ReadableAutomation[],
  settings: WorkerSettings,
) {
  const labelsOf = await namespaceLabels(kube, settings);
  const unseen = new Set(automations.flatMap((automation) => [...intentsOf(automation).named.keys()]));
  const declared: Target[] = [];
  const losingData: string[] = [];
  let found = 0;

  function look(target: Target, object: TargetObject): void {
    unseen.delete(target.ref);
    const intents = automations.flatMap((each) => intentsFor(each, { ref: target.ref, target }, labelsOf));
    if (intents.length > 0) found++;
    if (intents.some(({ level }) => wouldLoseData(target, level))) losingData.push(target.ref);
    if (intents.some(({ aspect }) => aspect === "level") && declaresLevel(target, object))
      declared.push(target);
  }
  for (const kind of TARGET_KIND_NAMES) {
    const path = pathOf(
      TARGET_KINDS[kind],
      TARGET_KINDS[kind].namespaced ? settings.watchNamespace : undefined,
    );
    const onPage = (objects: TargetObject[]) => {
      for (const object of objects) look(readTarget(kind, object), object);
    };
    if (await kube.eachPage(path, onPage).catch(unlessForbidden)) continue;
    for (const ref of unseen) if (addressOf(ref).kind === kind) unseen.delete(ref);
  }

  const findings = GITOPS_TOOLS.flatMap(({ name, manager, exclusion }): Finding[] => {
    const owned = declared.filter(({ levelManagers }) => levelManagers.some((owner) => manager.test(owner)));
    if (owned.length === 0) return [];
    const fields = owned.map(({ kind, ref }) => `spec.${TARGET_KINDS[kind].field} of ${ref}`);
    const fix = `Leave the field out of the manifest; or ${exclusion}.`;
    return [warn(`${name} owns ${listSome(fields)}, and may undo a hold`, fix)];
  });
  for (const ref of losingData)
    findings.push(
      warn(`${ref} will not be scaled down (TargetWouldLoseData)`, `Because ${DATA_LOSS_REASON}.`),
    );
  if (unseen.size > 0) {
    const where = settings.watchNamespace ? ` (only ${settings.watchNamespace} is watched)` : "";
    findings.push(warn(`cannot find ${listSome([...unseen])}${where}`, "Correct the Automation's target."));
  }
  return findings.length > 0 ? findings : [ok(count(found, "target"))];
}

/** A client-side apply also owns the fields that it left to their defaults, but never writes them again. */
function declaresLevel({ kind }: Target, { metadata }: TargetObject): boolean {
  try {
    return TARGET_KINDS[kind].field in JSON.parse(metadata.annotations?.[LAST_APPLIED] ?? "").spec;
  } catch {
    return true;
  }
}

async function namespaceLabels(kube: KubeClient, settings: WorkerSettings): Promise<NamespaceLabels> {
  const namespaces = (await kube.list(pathOf(NAMESPACES)).catch(unlessForbidden)) ?? [];
  const labels = new Map(namespaces.map(({ metadata }) => [metadata.name, metadata.labels]));
  const isSkipped = picomatch(settings.selectorSkipNamespaces);
  return (name) => (isSkipped(name) ? undefined : labels.get(name));
}
