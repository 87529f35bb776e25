import { type Parsed, parsed, refused } from "../parsed.ts";
import { type Change, differs, type Pod, type PodSpec, qosOf, resized, restartsFor, running } from "./pod.ts";
import { baselineOf } from "./records.ts";
import type { Situation } from "./situation.ts";

export type Method = "in-place" | "eviction";

export const changesQos = (pod: PodSpec, changes: readonly Change[]): boolean =>
  qosOf(resized(pod, changes)) !== qosOf(pod);

function whyNotInPlace({ pod, safety, inPlaceRefused }: Situation, changes: readonly Change[]) {
  if (!safety.inPlace) return "a strategy disables it";
  if (changes.some(({ resource }) => resource === "gpu")) return "GPUs cannot be resized";
  if (changesQos(pod, changes)) return "the QoS class would change";
  if (!safety.containerRestart && changes.some((change) => restartsFor(pod, change)))
    return "a container would restart";
  if (inPlaceRefused) return "the API server refused it";
  return pod.infeasible ? "the node found it infeasible" : undefined;
}

/** An eviction helps only if admission sizes the replacement. Without these limits it could go on for ever. */
function whyNotEviction(situation: Situation, changes: readonly Change[]) {
  const { pod, siblings, safety, configuration, heldSince } = situation;
  const isNew = ({ createdAt }: Pod) => createdAt > heldSince;
  const isUnmutated = (other: Pod) =>
    changes.some((change) => differs(running(other), change)) &&
    !baselineOf(other).some((recorded) => differs(running(other), recorded));
  if (!safety.eviction) return "a strategy disables it";
  if (!configuration.ready) return "GlobalConfiguration/global-config is not ready";
  if (isNew(pod)) return "the pod is newer than the claim";
  return siblings.filter(isNew).some(isUnmutated) ? "a new pod arrived without the held size" : undefined;
}

export function methodFor(situation: Situation, changes: readonly Change[]): Parsed<Method> {
  const notInPlace = whyNotInPlace(situation, changes);
  if (!notInPlace) return parsed("in-place");
  const notEviction = whyNotEviction(situation, changes);
  if (!notEviction) return parsed("eviction");
  return refused(`cannot resize in place (${notInPlace}) or evict (${notEviction})`);
}
