import { type Failure, failureAfter } from "../../domain/arbitration/budget.ts";
import { budgetOf } from "../../domain/arbitration/participant.ts";
import { addressOf, type TargetRef } from "../../domain/targets/ref.ts";
import { carriesHold } from "../../domain/targets/target.ts";
import { hasStatus, KubeError } from "../../infra/kubernetes/errors.ts";
import { messageOf } from "../../infra/log.ts";
import type { WorkerContext } from "../context.ts";
import type { Attempt } from "./attempt.ts";

/** Counts an attempt that failed against its budget, and says what went wrong in words. */
export function countFailure(
  { settings, clock }: WorkerContext,
  attempt: Attempt,
  previous: Failure | undefined,
  error: unknown,
) {
  const { ref, file, hold, target, participants } = attempt.situation;
  const decision = attempt.ruling?.decision;
  const stillClaimed = decision
    ? decision.kind === "hold" && decision.level <= (target?.level ?? Infinity)
    : participants.some(({ claiming }) => claiming.length > 0);
  const details = {
    error: describeError(ref, error, attempt.timeoutMs),
    budget: budgetOf(participants, file.renewal),
    now: clock.now(),
    releasing: !stillClaimed && (hold !== undefined || (target !== undefined && carriesHold(target))),
    deleting: participants.some(({ automation, holder }) => automation.deleting && holder),
  };
  return failureAfter(previous, details, settings.retry);
}

function describeError(ref: TargetRef, error: unknown, timeoutMs: number): string {
  if (hasStatus(error, 403) && /cannot \w+ resource/.test(error.message)) {
    const hint =
      addressOf(ref).kind === "Node"
        ? "nodes need rbac.allowNodeActions=true"
        : "a target in another namespace needs cluster-wide permissions, rbac.clusterWide=true";
    return `target ${ref} not reachable with current RBAC (${hint}): ${error.message}`;
  }
  if (error instanceof KubeError && error.timedOut) return `${ref}: timed out after ${timeoutMs / 1_000}s`;
  return messageOf(error).includes(ref) ? messageOf(error) : `${ref}: ${messageOf(error)}`;
}
