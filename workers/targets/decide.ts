import { type Decision, fold, handBack } from "../../domain/arbitration/fold.ts";
import { heldOf, wasTakenBack } from "../../domain/arbitration/hold.ts";
import {
  keepingVolumes,
  type Position,
  positionOf,
  unreadablePosition,
} from "../../domain/arbitration/position.ts";
import { TARGET_KINDS } from "../../domain/targets/kinds.ts";
import { type Target, wouldLoseData } from "../../domain/targets/target.ts";
import type { CallOptions } from "../../infra/kubernetes/client.ts";
import { messageOf } from "../../infra/log.ts";
import type { WorkerContext } from "../context.ts";
import type { Guards } from "../guards-port.ts";
import type { Situation } from "./situation.ts";

export type Deciding = Pick<Situation, "participants" | "unreadable" | "hold" | "record">;

export interface Ruling {
  positions: Position[];
  decision: Decision;
  managedBy?: string;
  /** When a guard wants another look. */
  recheckAt?: number;
}

/** Guards each claim, folds them, and steps aside for an autoscaler. It writes nothing. */
export async function decide(
  context: WorkerContext & { guards: Guards },
  { participants, unreadable, hold, record }: Deciding,
  target: Target,
  options?: CallOptions,
): Promise<Ruling> {
  const held = heldOf(target, hold);
  const asked = unreadable.map((id) => unreadablePosition(id, record?.claim?.level ?? target.level));
  const rechecks: number[] = [];
  for (const participant of participants) {
    const { automation } = participant;
    const position = positionOf(participant, target, held);
    if (position.claim === undefined || !automation.spec.strategyRef) {
      asked.push(position);
      continue;
    }
    const claim = {
      automation,
      level: position.claim,
      target,
      held: held !== undefined,
      baseline: held?.baseline,
    };
    const { level, failedChecks, appliedFilters, recheckAt } = await context.guards.guardClaim(claim);
    asked.push({ ...position, claim: level, failedChecks, appliedFilters });
    if (recheckAt !== undefined) rechecks.push(recheckAt);
  }

  const positions = asked.map((position) => keepingVolumes(position, target, held !== undefined));
  const folded = fold(positions, held);
  const givesBack = folded.kind !== "hold" || (held !== undefined && folded.level > target.level);
  const managedBy =
    positions.length > 0 ? await autoscalerOf(context, target, givesBack, options) : undefined;

  return {
    positions,
    decision: releasingSafely(managedBy ? handBack(held) : folded, target, record),
    managedBy,
    recheckAt: rechecks.length > 0 ? Math.min(...rechecks) : undefined,
  };
}

/** A release writes no level over one that someone has already put back, and none that would delete volumes. */
function releasingSafely(decision: Decision, target: Target, record: Deciding["record"]): Decision {
  if (decision.kind !== "release") return decision;
  if (wasTakenBack(target, record)) return { kind: "release" };
  return wouldLoseData(target, decision.level) ? { kind: "release", keepsVolumes: true } : decision;
}

async function autoscalerOf(
  context: WorkerContext,
  target: Target,
  givesBack: boolean,
  options?: CallOptions,
) {
  if (!context.settings.detectHpa || !TARGET_KINDS[target.kind].scalable) return undefined;
  try {
    return (await context.findAutoscalers(target.namespace ?? "", options)).get(target.ref);
  } catch (cause) {
    if (givesBack) return undefined;
    const check = `safety.detectHPA is on, but the HorizontalPodAutoscalers of ${target.namespace} cannot be listed`;
    throw new Error(`${check}: ${messageOf(cause)}`, { cause });
  }
}
