import type { AdmissionSubject } from "../../domain/resize/admission.ts";
import type { PodObject } from "../../domain/resize/objects.ts";
import type { WorkerContext } from "../context.ts";
import type { Guards } from "../guards-port.ts";
import { guardsOff, resizingOff } from "./off.ts";

export interface Resizing extends Omit<Guards, "guardClaim"> {
  /** For admission: the workload of a pod that is being created, if that holds a resize. */
  subjectOf(namespace: string, pod: PodObject): Promise<AdmissionSubject | undefined>;
}

/** What is switched off is neither loaded nor watched. */
export async function startGuards(context: WorkerContext): Promise<Guards & Resizing> {
  const { settings } = context;
  if (!settings.guards) return { ...resizingOff(context), guardClaim: guardsOff };

  const { startLevelGuards } = await import("./levels.ts");
  const { inputs, guardClaim } = startLevelGuards(context);
  if (!settings.resize) return { ...resizingOff(context), guardClaim, synced: inputs.synced };

  const { startResizing } = await import("../resize/index.ts");
  return { ...startResizing(context, inputs), guardClaim };
}
