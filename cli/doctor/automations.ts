import { type Automation, isReadable } from "../../domain/automation/automation.ts";
import { holdActionsOf, mayAct } from "../../domain/automation/hold-actions.ts";
import { allActionsOf } from "../../domain/automation/spec.ts";
import { type Finding, findingsAbout } from "../../domain/operator/doctor.ts";
import { count } from "../../domain/wording.ts";

const { ok, fail } = findingsAbout("Automations");

export function checkAutomations(automations: Automation[], trustedNamespaces: string[]): Finding[] {
  const faults = automations.flatMap((automation) => {
    const { id, namespace, fault } = automation;
    if (!isReadable(automation)) return fail(`${id} cannot be read`, fault?.message);
    const [kindFault] = holdActionsOf(automation).faults;
    if (kindFault) return fail(`${id} has an action that fails`, `${kindFault}.`);
    if (allActionsOf(automation.spec).every((action) => mayAct(action, namespace, trustedNamespaces)))
      return [];
    return fail(
      `${id} reaches beyond its namespace, which is not trusted`,
      `Add ${namespace} to REACTOR_TRUSTED_NAMESPACES (rbac.trustedNamespaces in the chart).`,
    );
  });
  return faults.length > 0 ? faults : [ok(count(automations.length, "Automation"))];
}
