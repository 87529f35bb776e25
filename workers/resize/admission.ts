import { isInForce, isReadable } from "../../domain/automation/automation.ts";
import type { AdmissionSubject } from "../../domain/resize/admission.ts";
import { type PodObject, readWorkload } from "../../domain/resize/objects.ts";
import { isWorkload, parentOf } from "../../domain/resize/owners.ts";
import { heldOf, holdersOf } from "../../domain/resize/records.ts";
import { intentsFor } from "../../domain/targets/selectors.ts";
import type { ResizeContext } from "./context.ts";

/** Well inside the five seconds that the API server waits for an answer. */
const OWNER_TIMEOUT_MS = 2_000;

/** From the caches, so without Redis. Only a ReplicaSet that is newer than its watch costs a request. */
export async function admissionSubject(
  context: ResizeContext,
  namespace: string,
  pod: PodObject,
): Promise<AdmissionSubject | undefined> {
  const { inputs, targets, automations, settings } = context;
  if ((settings.watchNamespace ?? namespace) !== namespace) return undefined;
  const ref = await inputs.ownerOf(parentOf(pod, namespace), OWNER_TIMEOUT_MS);
  const target = isWorkload(ref) ? targets.get(ref) : undefined;
  const held = target && heldOf(target.annotations);
  if (!target || !held) return undefined;

  const claimants = holdersOf(held).flatMap((id) => {
    const automation = automations.get(id);
    if (!automation || !isReadable(automation) || !isInForce(automation)) return [];
    const intents = intentsFor(automation, { ref, target, aspect: "resize" }, targets.namespaceLabels);
    return intents.length > 0 ? [[id, inputs.strategyOf(automation)] as const] : [];
  });
  const workload = { ...readWorkload(), annotations: target.annotations };
  return {
    ...inputs.surroundingsOf(ref, workload, context.clock.date()),
    ref,
    claimants: new Map(claimants),
  };
}
