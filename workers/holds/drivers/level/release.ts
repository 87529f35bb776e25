import {
  type AutomationId,
  type ReadableAutomation,
  splitId,
} from "../../../../domain/automation/automation.ts";
import { UNSTEPPED } from "../../../../domain/clock.ts";
import { claimOf } from "../../../../domain/holds/claim.ts";
import { claimantOf } from "../../../../domain/holds/claimant.ts";
import { findHold } from "../../../../domain/holds/find-hold.ts";
import { fold, releasingSafely } from "../../../../domain/holds/fold.ts";
import { heldOf } from "../../../../domain/holds/hold.ts";
import { CLAIMED_BY, carriesHold, claimedBy, type Target } from "../../../../domain/holds/kinds/target.ts";
import { actionsOn, levelsAskedOf } from "../../../../domain/holds/selectors.ts";
import { verdictFromStatus } from "../../../../domain/state/recovery.ts";
import type { Verdict } from "../../../../domain/state/verdict.ts";
import { verdictSpecOf } from "../../../../domain/state/verdict-spec.ts";
import { removeHold, writeAnnotations, writeLevel } from "../../../../infra/kubernetes/target-writes.ts";
import type { Releaser, SweepScope } from "../../driver.ts";

/** Each target goes where the usual fold puts it when every Automation lets go at once. */
export function levelReleaser(
  { kube, automations, labelsOf }: SweepScope,
  settings: { watchNamespace?: string; trustedNamespaces: readonly string[]; dryRun: boolean },
): Releaser {
  const { watchNamespace, trustedNamespaces, dryRun } = settings;
  const withdrawn = automations.map((automation) => ({ automation, verdict: withdrawnVerdict(automation) }));

  /** Undefined leaves the level as it is. */
  function levelAfter(target: Target, holders: readonly AutomationId[]): number | undefined {
    const holding = automations.filter(({ id }) => holders.includes(id));
    const asked = levelsAskedOf(target, holding, labelsOf);
    const held = heldOf(target, findHold(target, undefined, { now: 0, calendar: UNSTEPPED }, asked));
    const claims = withdrawn.flatMap(({ automation, verdict }) => {
      const actions = actionsOn(automation, { ref: target.ref, target, driver: "level" }, labelsOf);
      const holder = holders.includes(automation.id);
      const claimant = claimantOf({ automation, verdict, actions, holder }, trustedNamespaces);
      return claimant ? claimOf(claimant, target, held) : [];
    });
    const decision = releasingSafely(fold(claims, held), target);
    return decision.kind === "release" ? decision.level : undefined;
  }

  return {
    isMarked: carriesHold,
    async release(target) {
      const holders = claimedBy(target);
      // An install that watches one namespace has no say over another's claims.
      const others = holders.filter((id) => watchNamespace && splitId(id).namespace !== watchNamespace);
      if (others.length > 0) {
        if (others.length < holders.length && !dryRun)
          await writeAnnotations(kube, target, { [CLAIMED_BY]: others.join(",") });
        return `left to ${others.join(", ")}, outside WATCH_NAMESPACE`;
      }
      const level = levelAfter(target, holders);
      const { describe } = target.kind;
      const to = level === undefined ? `as it is, ${describe(target.level)}` : `to ${describe(level)}`;
      if (dryRun) return `would be released ${to}`;
      const moves = level !== undefined && level !== target.level;
      await removeHold(kube, moves ? await writeLevel(kube, target, level) : target);
      return `released ${to}`;
    },
  };
}

const withdrawnVerdict = (automation: ReadableAutomation): Verdict =>
  verdictFromStatus(
    { ...verdictSpecOf(automation), inForce: false },
    {},
    { state: () => undefined, now: 0, lossAt: 0 },
  );
