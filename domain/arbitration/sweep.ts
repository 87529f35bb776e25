import type { ReadableAutomation } from "../automation/automation.ts";
import { UNSTEPPED } from "../clock.ts";
import { intentsFor, levelsAskedOf, type NamespaceLabels } from "../targets/selectors.ts";
import { claimedBy, type Target, wouldLoseData } from "../targets/target.ts";
import { verdictFromStatus } from "../verdicts/recovery.ts";
import { subjectOf } from "../verdicts/subject.ts";
import type { Verdict } from "../verdicts/verdict.ts";
import { holdOf } from "./find-hold.ts";
import { fold } from "./fold.ts";
import { heldOf } from "./hold.ts";
import { participantOf } from "./participant.ts";
import { positionOf } from "./position.ts";

/**
 * Where each target goes when every Automation lets go at once: the usual fold, with no verdict in force.
 * Undefined leaves the level as it is.
 */
export function sweepLevels(
  automations: readonly ReadableAutomation[],
  trustedNamespaces: readonly string[],
  labelsOf: NamespaceLabels,
): (target: Target) => number | undefined {
  const withdrawn = automations.map((automation) => ({ automation, verdict: withdrawnVerdict(automation) }));
  return (target) => {
    const holders = claimedBy(target);
    const asked = levelsAskedOf(
      target,
      automations.filter(({ id }) => holders.includes(id)),
      labelsOf,
    );
    const held = heldOf(target, holdOf(target, undefined, { now: 0, calendar: UNSTEPPED }, asked));
    const positions = withdrawn.flatMap(({ automation, verdict }) => {
      const intents = intentsFor(automation, { ref: target.ref, target, aspect: "level" }, labelsOf);
      const holder = holders.includes(automation.id);
      const participant = participantOf({ automation, verdict, intents, holder }, trustedNamespaces);
      return participant ? positionOf(participant, target, held) : [];
    });
    const decision = fold(positions, held);
    return decision.kind === "release" && !wouldLoseData(target, decision.level) ? decision.level : undefined;
  };
}

const withdrawnVerdict = (automation: ReadableAutomation): Verdict =>
  verdictFromStatus(
    { ...subjectOf(automation), inForce: false },
    {},
    { state: () => undefined, now: 0, lossAt: 0 },
  );
