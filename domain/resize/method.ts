import type { FailedCheck } from "../automation/status.ts";
import { quotaCheck } from "../guards/checks.ts";
import { type Parsed, parsed, refused } from "../parsed.ts";
import type { PodFacts } from "./facts.ts";
import { type Change, differs, type Pod, type PodSpec, qosOf, resized, restartsFor, running } from "./pod.ts";
import { baselineOf } from "./records.ts";

export type Method = "in-place" | "eviction";

export const changesQos = (pod: PodSpec, changes: readonly Change[]): boolean =>
  qosOf(resized(pod, changes)) !== qosOf(pod);

function whyNotInPlace({ pod, safety, inPlaceRefused }: PodFacts, changes: readonly Change[]) {
  if (!safety.inPlace) return "a strategy disables it";
  if (changes.some(({ resource }) => resource === "gpu")) return "GPUs cannot be resized";
  if (changesQos(pod, changes)) return "the QoS class would change";
  if (!safety.containerRestart && changes.some((change) => restartsFor(pod, change)))
    return "a container would restart";
  if (inPlaceRefused) return "the API server refused it";
  return pod.infeasible ? "the node found it infeasible" : undefined;
}

/** An eviction helps only if admission sizes the replacement. Without these limits it could go on for ever. */
function whyNotEviction(facts: PodFacts, changes: readonly Change[]) {
  const { pod, siblings, safety, configuration, heldSince } = facts;
  const isNew = ({ createdAt }: Pod) => createdAt > heldSince;
  const isUnmutated = (other: Pod) =>
    changes.some((change) => differs(running(other), change)) &&
    !baselineOf(other).some((recorded) => differs(running(other), recorded));
  if (!safety.eviction) return "a strategy disables it";
  if (!configuration.ready) return "GlobalConfiguration/global-config is not ready";
  if (isNew(pod)) return "the pod is newer than the claim";
  return siblings.filter(isNew).some(isUnmutated) ? "a new pod arrived without the held size" : undefined;
}

export function methodFor(facts: PodFacts, changes: readonly Change[]): Parsed<Method> {
  const notInPlace = whyNotInPlace(facts, changes);
  if (!notInPlace) return parsed("in-place");
  const notEviction = whyNotEviction(facts, changes);
  if (!notEviction) return parsed("eviction");
  return refused(`cannot resize in place (${notInPlace}) or evict (${notEviction})`);
}

// The API server's 403 has the same reason for a quota, a LimitRange and RBAC. Only its message tells them apart.
const QUOTA = /(?:exceeded quota|failed quota|status unknown for quota): ([^\s,:]+)/;
const LIMIT_RANGE =
  /(?:(?:minimum|maximum) \S+ usage|\S+ max limit to request ratio) per (?:Container|Pod).*/;

export function quotaRefusal(message: string): FailedCheck | undefined {
  const name = QUOTA.exec(message)?.[1];
  return name === undefined ? undefined : quotaCheck(name);
}

export function limitRangeRefusal(message: string): FailedCheck | undefined {
  const reason = LIMIT_RANGE.exec(message)?.[0];
  return reason === undefined ? undefined : { name: "limit-range-violated", message: reason };
}

export const EVICTION_REFUSED: FailedCheck = {
  name: "too-many-requests",
  message: "eviction refused for now; see the pod's PodDisruptionBudget",
};
