import type { AutomationId } from "../automation/automation.ts";
import { kindOf, type TargetRef } from "../targets/ref.ts";
import { DATA_LOSS_REASON } from "../targets/target.ts";
import { describeFailure } from "./budget.ts";
import type { Decision } from "./fold.ts";
import type { Notice, Outcome } from "./outcome.ts";
import { reversalLevel } from "./position.ts";

/** What a pass did to its target. */
export interface Effect {
  decision?: Decision;
  levelBefore?: number;
  holdersBefore: readonly AutomationId[];
  wroteLevel: boolean;
  wroteAnnotations: boolean;
  /** The annotation that an owner's apply has replaced. */
  formerBaseline?: string;
  /** Why a decision was not carried out. */
  withheld?: string;
}

export const autoscalerMessage = (ref: TargetRef, managedBy: string): string =>
  `${ref} is driven by ${managedBy}; Reactor declines it, because the two would undo each other's writes`;

const keptFor = ({ keepsVolumes }: { keepsVolumes?: boolean }) =>
  keepsVolumes ? ` (${DATA_LOSS_REASON})` : "";

/** One sentence for Bull Board, the log and the timeline. */
export function explainPass(ref: TargetRef, outcome: Outcome, effect: Effect): string {
  if (outcome.failure) return describeFailure(outcome.failure);
  const { decision, levelBefore, wroteLevel, wroteAnnotations, withheld } = effect;
  const { describe } = kindOf(ref);
  const was = wroteLevel && levelBefore !== undefined ? ` (was ${describe(levelBefore)})` : "";
  const note = withheld ? `; not written: ${withheld}` : "";
  const driven = outcome.managedBy ? `, because ${outcome.managedBy} drives it` : "";

  if (decision?.kind === "hold") {
    const claims = outcome.positions.flatMap(({ id, claim }) =>
      claim === undefined ? [] : `${id} claims ${describe(claim)}`,
    );
    return `held at ${describe(decision.level)}${was}: ${claims.join(", ")}${note}`;
  }
  if (decision?.kind === "release") {
    const to =
      decision.level === undefined ? `as it is${keptFor(decision)}` : `to ${describe(decision.level)}${was}`;
    return `released ${to}${driven || ": no claim is left"}${note}`;
  }
  if (wroteAnnotations) return "removed the annotations of a claim that had already ended";
  if (outcome.positions.some(({ losesData }) => losesData)) return `left alone: ${DATA_LOSS_REASON}`;
  return `left alone${driven || ": nothing claims it"}`;
}

/** What each Automation is to be told of a pass. */
export function noticesOf(
  ref: TargetRef,
  outcome: Outcome,
  effect: Effect,
  at: number,
): [AutomationId, Notice][] {
  const { decision, holdersBefore, wroteLevel, wroteAnnotations } = effect;
  if (!decision || outcome.failure || !(wroteLevel || wroteAnnotations)) return [];
  const { describe, parseBaseline } = kindOf(ref);
  // A holder that has been edited, or has stopped selecting the target, no longer has a position.
  const departed = holdersBefore.filter((holder) => outcome.positions.every(({ id }) => id !== holder));
  const audience = [...outcome.positions, ...departed.map((id) => ({ id, claim: undefined, offers: false }))];

  return audience.flatMap(({ id, claim, offers }): [AutomationId, Notice][] => {
    const wasHolder = holdersBefore.includes(id);
    if (decision.kind === "hold" && claim !== undefined) {
      if (effect.formerBaseline !== undefined && outcome.baseline !== undefined) {
        const former = parseBaseline(effect.formerBaseline);
        const instead = former === undefined ? "" : `, not ${describe(former)}`;
        const message = `${ref} was applied anew while held, so it will return to ${describe(outcome.baseline)}${instead}`;
        return [
          [
            id,
            {
              at,
              executed: { onExit: false },
              event: { type: "Normal", reason: "BaselineChanged", message },
            },
          ],
        ];
      }
      if (wasHolder && !(wroteLevel && claim === decision.level)) return [];
      const message = `${ref} held at ${describe(decision.level)}`;
      return [
        [id, { at, executed: { onExit: false }, event: { type: "Normal", reason: "TargetHeld", message } }],
      ];
    }
    if (!wasHolder && !(holdersBefore.length === 0 && offers)) return [];
    const executed = { onExit: true };
    if (decision.kind !== "release") return wasHolder ? [[id, { at, executed }]] : [];
    const to =
      decision.level === undefined
        ? `and left as it is${keptFor(decision)}`
        : `to ${describe(decision.level)}`;
    const event = outcome.managedBy
      ? ({
          type: "Warning",
          reason: "TargetManagedByHPA",
          message: `${autoscalerMessage(ref, outcome.managedBy)}. It is handed back ${to}`,
        } as const)
      : ({ type: "Normal", reason: "TargetReleased", message: `${ref} released ${to}` } as const);
    return [[id, { at, executed, event }]];
  });
}

/** The `outcome` label of `reactor_arbitrations_total`. */
export function arbitrationLabel(
  outcome: Outcome,
  { decision }: Effect,
  dryRun: boolean,
): string | undefined {
  if (outcome.managedBy || outcome.positions.some((position) => position.protected || position.losesData))
    return "declined";
  if (!decision || decision.kind === "leave") return undefined;
  if (dryRun) return "withheld";
  if (decision.kind === "release") return "released";
  const outvoted = outcome.positions.some(
    (position) =>
      (position.claim ?? reversalLevel(position, outcome.baseline) ?? decision.level) !== decision.level,
  );
  return outvoted ? "deferred" : "claimed";
}
