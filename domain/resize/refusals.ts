import type { FailedCheck } from "../automation/status.ts";
import { quotaCheck } from "../guards/checks.ts";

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
