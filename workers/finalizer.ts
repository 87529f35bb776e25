import { type Automation, hasFinalizer } from "../domain/automation/automation.ts";
import type { Automations } from "../infra/kubernetes/automations.ts";
import type { CallOptions } from "../infra/kubernetes/client.ts";
import { hasStatus } from "../infra/kubernetes/errors.ts";

/** Something that the decision rested on has changed. Like a conflict, it means "decide again". */
export class Superseded extends Error {}

/** Puts the finalizer on an Automation before its first claim. Throws `Superseded` if it has changed or gone. */
export async function ensureFinalizer(
  automations: Automations,
  automation: Automation,
  options?: CallOptions,
) {
  if (hasFinalizer(automation)) return;
  try {
    await automations.setFinalizer(automation, true, options);
  } catch (error) {
    if (!hasStatus(error, 404, 409)) throw error;
    await automations.readLive(automation.id, options);
    throw new Superseded(`${automation.id} keeps changing`);
  }
}
