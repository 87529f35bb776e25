import { type Automation, isReadable } from "../../domain/automation/automation.ts";
import { mayAct } from "../../domain/automation/trust.ts";
import { count } from "../../domain/wording.ts";
import { type Finding, findingsAbout } from "./finding.ts";

const { ok, fail } = findingsAbout("Automations");

export const actionsOf = ({ spec }: Automation) => [...(spec?.actions ?? []), ...(spec?.onExit ?? [])];

export function checkAutomations(automations: Automation[], trustedNamespaces: string[]): Finding[] {
  const faults = automations.flatMap((automation) => {
    const { id, namespace, fault } = automation;
    if (!isReadable(automation)) return fail(`${id} cannot be read`, fault?.message);
    if (actionsOf(automation).every((action) => mayAct(action, namespace, trustedNamespaces))) return [];
    return fail(
      `${id} reaches beyond its namespace, which is not trusted`,
      `Add ${namespace} to REACTOR_TRUSTED_NAMESPACES (rbac.trustedNamespaces in the chart).`,
    );
  });
  return faults.length > 0 ? faults : [ok(count(automations.length, "Automation"))];
}
