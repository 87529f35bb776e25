import {
  HOLD_ANNOTATIONS,
  readTarget,
  type Target,
  type TargetObject,
  withoutReactor,
} from "../../domain/holds/kinds/target.ts";
import { FIELD_MANAGER } from "../../domain/resources/names.ts";
import type { CallOptions, KubeClient } from "./client.ts";
import { targetPath } from "./paths.ts";

// Every write here is conditional on the version that the decision was made from, and gives the target as it now is.

export const writeAnnotations = (
  kube: KubeClient,
  target: Target,
  annotations: Record<string, string | null>,
  options?: CallOptions,
) => writeMetadata(kube, target, { annotations }, options);

/** Also gives up every field, or the owner's next server-side apply would conflict with Reactor. */
export async function removeHold(kube: KubeClient, target: Target, options?: CallOptions): Promise<Target> {
  // No cache keeps the field managers, and an answer from `/scale` lacks them.
  const { metadata } = await kube.get(targetPath(target.ref), { ...options, metadataOnly: true });
  const annotations = Object.fromEntries(HOLD_ANNOTATIONS.map((name) => [name, null]));
  return writeMetadata(kube, target, { annotations, managedFields: withoutReactor(metadata) }, options);
}

async function writeMetadata(
  kube: KubeClient,
  target: Target,
  changes: object,
  options?: CallOptions,
): Promise<Target> {
  const body = { metadata: { resourceVersion: target.resourceVersion, ...changes } };
  const object = await kube.patch<TargetObject>(targetPath(target.ref), body, {
    ...options,
    metadataOnly: true,
  });
  const { level, deletesVolumes, rollout } = target;
  return { ...readTarget(target.kind, object), level, deletesVolumes, rollout };
}

export async function writeLevel(kube: KubeClient, target: Target, level: number, options?: CallOptions) {
  const { field, fieldValueOf, scalable } = target.kind;
  const body = {
    metadata: { resourceVersion: target.resourceVersion },
    spec: { [field]: fieldValueOf(level) },
  };
  const { metadata } = await kube.patch(targetPath(target.ref) + (scalable ? "/scale" : ""), body, options);
  return {
    ...target,
    level,
    resourceVersion: metadata.resourceVersion,
    // A Scale carries no generation, but a change of spec always adds one.
    generation: metadata.generation ?? (target.generation && target.generation + 1),
    levelManagers: [FIELD_MANAGER],
    declared: { ...target.declared, ownsLevel: false },
    rollout: target.rollout && { ...target.rollout, current: false },
  } satisfies Target;
}
