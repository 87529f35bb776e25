import { type Automation, hasFinalizer } from "../domain/automation/automation.ts";
import type { Automations } from "../infra/kubernetes/automations.ts";
import type { CallOptions } from "../infra/kubernetes/client.ts";
import { hasStatus } from "../infra/kubernetes/errors.ts";

/**
 * Puts the finalizer on an Automation before its first claim.
 * False when the Automation has changed or gone meanwhile, so that the decision must be made again.
 */
export async function ensureFinalizer(
  automations: Automations,
  automation: Automation,
  options?: CallOptions,
) {
  if (hasFinalizer(automation)) return true;
  try {
    await automations.setFinalizer(automation, true, options);
    return true;
  } catch (error) {
    if (!hasStatus(error, 404, 409)) throw error;
    await automations.readLive(automation.id, options);
    return false;
  }
}
