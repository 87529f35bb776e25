import { isEdgeAction } from "../automation/action-types.ts";
import type { AutomationSpec } from "../automation/spec.ts";
import type { AutomationStatus, Occurrence } from "../automation/status.ts";
import { MAX_UNPUBLISHED_FLIPS } from "../state/next-verdict.ts";
import type { Flip } from "../state/verdict.ts";
import { type Facts, failuresOf, isCaughtUp, timeOf, whyUnseen } from "./facts.ts";

/** Bounds status when a condition flaps faster than a dead destination times out. */
export const MAX_OCCURRENCES = MAX_UNPUBLISHED_FLIPS;

export const unpublishedFlips = ({ automation, verdict }: Facts): Flip[] =>
  verdict.flips.filter(({ transition }) => transition > (automation.status.transition ?? 0));

/** A flip that no key explains, such as an edit's, leaves the last transition as it was. */
export const transitionAfter = (
  previous: AutomationStatus["lastTransition"],
  { change, at }: Flip,
  facts: Facts,
) => (change ? { ...change, time: timeOf(at, facts) } : previous);

export const firesEdgeActions = ({ actions, onExit = [] }: AutomationSpec, flip: Flip): boolean =>
  flip.inForce && (flip.matching ? actions : onExit).some(isEdgeAction);

/** The transitions whose edge actions are owed, each with how far its level actions are. */
export function outboxOf(facts: Facts): Occurrence[] {
  const { spec, status } = facts.automation;
  const wasFailing = status.lastExecution?.status === "Failed";
  const outbox = [...(status.occurrences ?? [])];
  let { lastTransition } = status;

  for (const flip of unpublishedFlips(facts)) {
    lastTransition = transitionAfter(lastTransition, flip, facts);
    const last = outbox.at(-1);
    if (wasFailing && last?.levels === "Pending" && last.transition === status.transition) {
      // It went back before its levels were ever reached: neither direction happened.
      outbox.pop();
      continue;
    }
    if (!firesEdgeActions(spec, flip) || outbox.length >= MAX_OCCURRENCES) continue;
    const { transition, matching, state } = flip;
    const time = lastTransition?.time ?? timeOf(flip.at, facts);
    outbox.push({ ...lastTransition, time, transition, matching, state, levels: "Pending" });
  }
  return outbox.map((occurrence) => ({ ...occurrence, ...progressOf(occurrence, facts) }));
}

function progressOf({ levels, transition }: Occurrence, facts: Facts): Partial<Occurrence> {
  if (levels === "Settled" || levels === "Failed") return {};
  if (transition !== facts.verdict.transition) return levels === "Pending" ? { levels: "Settled" } : {};
  const failures = failuresOf(facts);
  if (!isCaughtUp(facts) || failures.some(({ spent }) => !spent)) return {};
  if (facts.verdict.stage || (facts.verdict.matching && whyUnseen(facts))) return { levels: "Staging" };
  const failedTarget = failures[0]?.ref ?? facts.targets.find(({ blocked }) => blocked)?.entry.ref;
  return failedTarget ? { levels: "Failed", failedTarget } : { levels: "Settled" };
}
