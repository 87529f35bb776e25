import { HOLD_ANNOTATIONS } from "../../domain/holds/annotations.ts";
import type { TargetKind } from "../../domain/holds/kinds/kind.ts";
import { kindOf, type TargetRef } from "../../domain/holds/kinds/ref.ts";
import {
  needsScaleRead,
  readTarget,
  type Target,
  type TargetObject,
} from "../../domain/holds/kinds/target.ts";
import type { CallOptions, KubeClient } from "./client.ts";
import { hasStatus } from "./errors.ts";
import { kindPath, targetPath } from "./paths.ts";

/** A target, and the whole object. */
export interface Read {
  target: Target;
  object: TargetObject;
}

/** Undefined if it does not exist. */
export async function findTarget(
  kube: KubeClient,
  ref: TargetRef,
  options?: CallOptions,
): Promise<Read | undefined> {
  const [kind, path] = [kindOf(ref), targetPath(ref)];
  const object = await kube.find<TargetObject>(path, options);
  if (!object) return undefined;
  if (needsScaleRead(kind)) {
    object.scale = await kube.find(`${path}/scale`, options);
    if (!object.scale)
      throw new Error(`${kind.name} has no scale subresource; give its entry a JSON pointer as scale`);
  }
  return { target: readTarget(kind, object), object };
}

/** Why a kind gives no list, though the API server is well. */
export type Unlisted = "forbidden" | "not installed";

export const whyUnlisted = (error: unknown): Promise<Unlisted> =>
  hasStatus(error, 403, 404)
    ? Promise.resolve(error.status === 403 ? "forbidden" : "not installed")
    : Promise.reject(error);

/** For a command, which lists once and watches nothing. */
export function listTargets(
  kube: KubeClient,
  kind: TargetKind,
  namespace: string | undefined,
): Promise<Read[] | Unlisted> {
  return kube
    .list<TargetObject>(kindPath(kind, namespace))
    .then((objects) => objects.map((object) => ({ target: readTarget(kind, object), object })), whyUnlisted);
}

/** Whether any object of a kind has the annotations of a hold. It reads metadata alone. */
export async function isAnyHeld(
  kube: KubeClient,
  kind: TargetKind,
  namespace: string | undefined,
): Promise<boolean> {
  let found = false;
  const look = (objects: TargetObject[]) => {
    found ||= objects.some(({ metadata }) => HOLD_ANNOTATIONS.some((name) => metadata.annotations?.[name]));
  };
  await kube.eachPage(kindPath(kind, namespace), look, { metadataOnly: true });
  return found;
}
