import { FIELD_MANAGER } from "../../domain/resources/names.ts";
import { TARGET_KINDS } from "../../domain/targets/kinds.ts";
import { HOLD_ANNOTATIONS, readTarget, type Target, type TargetObject } from "../../domain/targets/target.ts";
import type { CallOptions, KubeClient } from "./client.ts";
import { targetPath } from "./paths.ts";

// Every write here is conditional on the version that the decision was made from, and gives the target as it now is.

export async function writeAnnotations(
  kube: KubeClient,
  target: Target,
  annotations: Record<string, string | null>,
  options?: CallOptions,
): Promise<Target> {
  const body = { metadata: { resourceVersion: target.resourceVersion, annotations } };
  const object = await kube.patch<TargetObject>(targetPath(target.ref), body, {
    ...options,
    metadataOnly: true,
  });
  const { resourceVersion, generation, annotations: written } = readTarget(target.kind, object);
  return { ...target, resourceVersion, generation, annotations: written };
}

export const removeHold = (kube: KubeClient, target: Target, options?: CallOptions): Promise<Target> =>
  writeAnnotations(kube, target, Object.fromEntries(HOLD_ANNOTATIONS.map((name) => [name, null])), options);

export async function writeLevel(kube: KubeClient, target: Target, level: number, options?: CallOptions) {
  const { field, fieldValueOf, scalable } = TARGET_KINDS[target.kind];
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
    rollout: target.rollout && { ...target.rollout, current: false },
  } satisfies Target;
}
