import type { ReadableAutomation } from "../../domain/automation/automation.ts";
import { type HoldAction, holdActionsOf } from "../../domain/automation/hold-actions.ts";
import { UNSTEPPED } from "../../domain/clock.ts";
import { parseBaseline, unreadableBaselineMessage } from "../../domain/holds/baseline.ts";
import { exemptionOf, invalidExemptionMessage } from "../../domain/holds/exemption.ts";
import { keepersAmong } from "../../domain/holds/keepers/advice.ts";
import { describePointer } from "../../domain/holds/kinds/fields.ts";
import { resourceOf, type TargetKind } from "../../domain/holds/kinds/kind.ts";
import { fieldsInManifest, LAST_APPLIED } from "../../domain/holds/kinds/ownership.ts";
import { isEnabledRef, kindNameIn, kindOf } from "../../domain/holds/kinds/ref.ts";
import {
  ANY_KIND,
  holdsBack,
  isEnabled,
  KEEPERS_SETTING,
  knownKinds,
} from "../../domain/holds/kinds/registry.ts";
import { carriesHold, type Target, whyDataIsLost } from "../../domain/holds/kinds/target.ts";
import { adviseOnMissedRuns } from "../../domain/holds/missed-runs.ts";
import { actionsOn } from "../../domain/holds/selectors.ts";
import { type Finding, findingsAbout } from "../../domain/operator/doctor.ts";
import { heldInStatus, outOfReachMessage } from "../../domain/status/target-facts.ts";
import { count, listSome } from "../../domain/wording.ts";
import type { KubeClient } from "../../infra/kubernetes/client.ts";
import { noneIfForbidden } from "../../infra/kubernetes/errors.ts";
import { adviseOnHolds } from "../../infra/kubernetes/keeper-advice.ts";
import { NAMESPACES, pathOf } from "../../infra/kubernetes/paths.ts";
import { listTargets, type Read } from "../../infra/kubernetes/target-reads.ts";
import { labelsAmong, type TargetScope } from "../../infra/kubernetes/targets.ts";

const { ok, warn, fail } = findingsAbout("Targets");

/** Known by their field managers, for an object that has lost or never had their marks. */
const GITOPS_TOOLS = [
  {
    name: "Argo CD",
    keeper: "argocd",
    manager: /^argocd/,
    exclusion: "list it under the Application's ignoreDifferences, with RespectIgnoreDifferences=true",
  },
  {
    name: "Flux",
    keeper: "flux",
    manager: /^(kustomize|helm)-controller$/,
    exclusion: "for a HelmRelease, list it under driftDetection.ignore",
  },
] as const;

/** A target with the actions on it. */
type Claimed = Read & { actions: HoldAction[] };

export async function checkTargets(
  kube: KubeClient,
  automations: ReadableAutomation[],
  settings: TargetScope,
) {
  const { watchNamespace } = settings;
  // A forbidden list is for the check of permissions to report.
  const namespaces = await kube.list(pathOf(NAMESPACES)).catch(noneIfForbidden);
  const labelsOf = labelsAmong(namespaces, settings.selectorSkipNamespaces);
  const unseen = new Set(automations.flatMap((automation) => [...holdActionsOf(automation).named.keys()]));
  const outOfReach = new Set(
    automations.flatMap(({ status }) => heldInStatus(status)).filter((ref) => !isEnabledRef(ref)),
  );
  const claimed: Claimed[] = [];
  const findings: Finding[] = [];

  for (const kind of knownKinds()) {
    // A kind that is off is only searched for leftovers, so its failure must not end the checks.
    const listed = await listTargets(kube, kind, watchNamespace).catch((error) =>
      isEnabled(kind) ? Promise.reject(error) : ("forbidden" as const),
    );
    if (listed === "forbidden") {
      for (const ref of unseen) if (kindOf(ref) === kind) unseen.delete(ref);
      continue;
    }
    for (const ref of outOfReach) if (kindNameIn(ref) === kind.name) outOfReach.delete(ref);
    if (listed === "not installed" && isNamedIn(automations, kind))
      findings.push(
        warn(
          `${resourceOf(kind)} is named by an Automation, but is not installed`,
          "Install its CRD, or correct the target.",
        ),
      );
    for (const { target, object } of Array.isArray(listed) ? listed : []) {
      const { ref } = target;
      unseen.delete(ref);
      const actions = automations.flatMap((each) => actionsOn(each, { ref, target }, labelsOf));
      if (actions.length > 0) claimed.push({ target, object, actions });
      if (carriesHold(target) && !isEnabled(kind)) outOfReach.add(ref);
      if (hasUnreadableBaseline(target)) findings.push(fail(`${ref}: ${unreadableBaselineMessage(kind)}`));
    }
  }

  const holds = claimed.flatMap(({ target, actions }) =>
    actions.flatMap(({ level, onExit }) => (level === undefined || onExit ? [] : { target, level })),
  );
  const advice = [...(await adviseOnHolds(kube, holds, watchNamespace)), ...adviseOnMissedRuns(holds)];
  findings.push(
    ...[...outOfReach].map((ref) => fail(`${ref}: ${outOfReachMessage(ref)}`)),
    ...checkFieldOwners(claimed),
    ...advice.map(({ message, fix }) => warn(message, fix)),
    ...claimed.flatMap(checkDeclined),
    ...claimed.flatMap(checkExemption),
  );
  if (unseen.size > 0) {
    const where = watchNamespace ? ` (only ${watchNamespace} is watched)` : "";
    findings.push(warn(`cannot find ${listSome([...unseen])}${where}`, "Correct the Automation's target."));
  }
  return findings.length > 0 ? findings : [ok(count(claimed.length, "target"))];
}

/** `kind: "*"` names no kind: it takes those that are there. */
const isNamedIn = (automations: readonly ReadableAutomation[], { name }: TargetKind) =>
  automations.some((automation) =>
    holdActionsOf(automation).all.some(({ kind, target }) => kind === name && target.kind !== ANY_KIND),
  );

function hasUnreadableBaseline({ kind, annotations }: Target): boolean {
  const annotation = annotations[kind.baselineAnnotation];
  return !kind.isBuiltIn && annotation !== undefined && !parseBaseline(kind, annotation);
}

function checkExemption({ target }: Claimed): Finding[] {
  const { exemptUntil, invalidExemption } =
    exemptionOf(target, { now: Date.now(), calendar: UNSTEPPED }) ?? {};
  const clear = `\`reactor exempt ${target.ref} --clear\` removes it.`;
  if (invalidExemption) return [warn(`${target.ref}: ${invalidExemptionMessage(invalidExemption)}`, clear)];
  return exemptUntil
    ? [warn(`${target.ref} is exempt until ${exemptUntil}, so nothing sheds it`, clear)]
    : [];
}

function checkDeclined({ target, actions }: Claimed): Finding[] {
  const dataLoss = actions.map(({ level }) => whyDataIsLost(target, level)).find(Boolean);
  if (dataLoss)
    return [warn(`${target.ref} will not be scaled down (TargetWouldLoseData)`, `Because ${dataLoss}.`)];
  const protection = actions.some(({ level }) => level === 0) && target.declined?.TargetProtected;
  return protection
    ? [warn(`${target.ref} will not be paused (TargetProtected)`, `Because ${protection}.`)]
    : [];
}

function checkFieldOwners(claimed: readonly Claimed[]): Finding[] {
  const declared = claimed.filter(
    (each) => each.actions.some(({ driver }) => driver === "level") && declaresLevel(each),
  );
  return GITOPS_TOOLS.flatMap(({ name, keeper, manager, exclusion }): Finding[] => {
    const fields = declared.flatMap(({ target }) => {
      const isOwned = target.levelManagers.some((owner) => manager.test(owner));
      const isSaidElsewhere = keepersAmong(target, new Map()).some((each) => each.keeper === keeper);
      return isOwned && !isSaidElsewhere
        ? `${target.kind.pointers.map(describePointer).join(" and ")} of ${target.ref}`
        : [];
    });
    if (fields.length === 0 || holdsBack(keeper)) return [];
    const fix = `Add ${keeper} to ${KEEPERS_SETTING}; or leave the field out of the manifest; or ${exclusion}.`;
    return [warn(`${name} owns ${listSome(fields)}, and may undo a hold`, fix)];
  });
}

/** A client-side apply also owns the fields that it left to their defaults, but never writes them again. */
function declaresLevel({ target, object }: Read): boolean {
  const stated = fieldsInManifest(target.kind, object.metadata.annotations?.[LAST_APPLIED]);
  return stated === undefined || Object.keys(stated).length > 0;
}
