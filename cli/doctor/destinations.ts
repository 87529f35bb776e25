import type { Allowlist } from "../../domain/actions/allowlist.ts";
import { ActionFailure } from "../../domain/actions/failure.ts";
import type { Occasion } from "../../domain/actions/occasion.ts";
import type { ReadableAutomation } from "../../domain/automation/automation.ts";
import { allActionsOf } from "../../domain/automation/spec.ts";
import { type Finding, findingsAbout } from "../../domain/operator/doctor.ts";
import { parsed } from "../../domain/parsed.ts";
import { count } from "../../domain/wording.ts";
import { outboundSenders } from "../../infra/actions/senders.ts";
import type { KubeClient } from "../../infra/kubernetes/client.ts";
import { getSecret } from "../../infra/kubernetes/secrets.ts";
import { messageOf } from "../../infra/log.ts";
import { createOutbound } from "../../infra/outbound/client.ts";

const { ok, warn } = findingsAbout("Actions");

/** Templates have a check of their own. This text passes for a message and for a JSON object. */
const blankOccasion = (namespace: string): Occasion => ({
  namespace,
  render: () => parsed("{}"),
  defaultMessage: () => "{}",
});

/** Prepares every action that calls a URL as a worker would, and sends none. Status shows such a fault only in mid-outage. */
export async function checkDestinations(
  kube: KubeClient,
  automations: ReadableAutomation[],
  allowlist: Allowlist,
): Promise<Finding[]> {
  async function readSecret(namespace: string, name: string) {
    const secret = await getSecret(kube, namespace, name).catch((error) => {
      throw error instanceof ActionFailure
        ? error
        : new ActionFailure(`cannot read Secret ${name}: ${messageOf(error)}`);
    });
    return secret.values;
  }
  const senders = outboundSenders({ allowlist, outbound: createOutbound(allowlist), readSecret });

  const faults: Finding[] = [];
  let checked = 0;
  for (const { id, namespace, spec } of automations) {
    for (const action of allActionsOf(spec)) {
      const prepared = await senders[action.type]?.prepare(action, blankOccasion(namespace));
      if (prepared) checked++;
      if (prepared && "refusal" in prepared)
        faults.push(warn(`${id} cannot send its ${action.type}: ${prepared.refusal}`));
    }
  }
  if (faults.length > 0 || checked === 0) return faults;
  return [ok(`${count(checked, "action")} with an allowed destination and every key; nothing was sent`)];
}
