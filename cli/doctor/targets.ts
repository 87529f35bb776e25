import type { ReadableAutomation } from "../../domain/automation/automation.ts";
import { holdActionsOf } from "../../domain/automation/hold-actions.ts";
import { KINDS } from "../../domain/holds/kinds/catalogue.ts";
import { kindOf } from "../../domain/holds/kinds/ref.ts";
import {
  DATA_LOSS_REASON,
  LAST_APPLIED,
  readTarget,
  type Target,
  type TargetObject,
  wouldLoseData,
} from "../../domain/holds/kinds/target.ts";
import { actionsOn } from "../../domain/holds/selectors.ts";
import { type Finding, findingsAbout } from "../../domain/operator/doctor.ts";
import { count, listSome } from "../../domain/wording.ts";
import type { KubeClient } from "../../infra/kubernetes/client.ts";
import { hasStatus } from "../../infra/kubernetes/errors.ts";
import { kindPath, NAMESPACES, pathOf } from "../../infra/kubernetes/paths.ts";
import { labelsAmong, type TargetScope } from "../../infra/kubernetes/targets.ts";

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
  settings: TargetScope,
) {
  const namespaces = (await kube.list(pathOf(NAMESPACES)).catch(unlessForbidden)) ?? [];
  const labelsOf = labelsAmong(namespaces, settings.selectorSkipNamespaces);
  const unseen = new Set(automations.flatMap((automation) => [...holdActionsOf(automation).named.keys()]));
  const declared: Target[] = [];
  const losingData: string[] = [];
  let found = 0;

  function look(target: Target, object: TargetObject): void {
    unseen.delete(target.ref);
    const actions = automations.flatMap((each) => actionsOn(each, { ref: target.ref, target }, labelsOf));
    if (actions.length > 0) found++;
    if (actions.some(({ level }) => wouldLoseData(target, level))) losingData.push(target.ref);
    if (actions.some(({ driver }) => driver === "level") && declaresLevel(target, object))
      declared.push(target);
  }
  for (const kind of KINDS) {
    const onPage = (objects: TargetObject[]) => {
      for (const object of objects) look(readTarget(kind, object), object);
    };
    if (await kube.eachPage(kindPath(kind, settings.watchNamespace), onPage).catch(unlessForbidden)) continue;
    for (const ref of unseen) if (kindOf(ref) === kind) unseen.delete(ref);
  }

  const findings = GITOPS_TOOLS.flatMap(({ name, manager, exclusion }): Finding[] => {
    const owned = declared.filter(({ levelManagers }) => levelManagers.some((owner) => manager.test(owner)));
    if (owned.length === 0) return [];
    const fields = owned.map(({ kind, ref }) => `spec.${kind.field} of ${ref}`);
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
    return kind.field in JSON.parse(metadata.annotations?.[LAST_APPLIED] ?? "").spec;
  } catch {
    return true;
  }
}
