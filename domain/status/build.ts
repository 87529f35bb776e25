import { DRIVER_NAMES, type DriverName } from "../automation/action-types.ts";
import { exitsOnRelease } from "../automation/automation.ts";
import { conditionsIn, providersIn } from "../automation/conditions.ts";
import type { AutomationStatus, StatusCondition, TargetStatus } from "../automation/status.ts";
import { dateOf } from "../clock.ts";
import { historyOf } from "../history/episodes.ts";
import { differOnlyInDrift } from "../state/drift.ts";
import { awaitsPods } from "../state/verdict.ts";
import { formatTime, parseTime } from "../time.ts";
import { application, readiness } from "./conditions.ts";
import { type ConditionValue, type Facts, failuresOf, isCaughtUp, timeOf, timeRoundedUp } from "./facts.ts";
import { mergePatch, withoutEmpty } from "./merge-patch.ts";
import { dueStagesOf, outboxOf, transitionAfter, unpublishedFlips } from "./outbox.ts";
import { stageStatusOf } from "./stage.ts";
import type { TargetFacts } from "./target-facts.ts";

const MAX_LISTED_TARGETS = 200;
const OBSERVED_AT_REFRESH_MS = 300_000;

/** The status that these facts call for. It equals the present one unless something has really changed. */
export function buildStatus(facts: Facts): AutomationStatus {
  const { automation, verdict, targets } = facts;
  const { history: past, ...previous } = automation.status;
  const { pending, drill } = verdict;
  const roundedUp = (instant?: number) => (instant === undefined ? undefined : timeRoundedUp(instant, facts));
  const conditions = conditionsIn(automation.spec);
  const { observedAt } = facts.provider(providersIn(conditions)[0] ?? "");
  // A provider that Redis has forgotten is not one that withdrew its keys.
  const observed = Object.entries(verdict.known).filter(
    ([label]) => observedAt === undefined || !verdict.absent.includes(label),
  );

  const status = withoutEmpty<AutomationStatus>({
    ...previous,
    conditions: conditionsOf(facts),
    matching: verdict.matching,
    transition: verdict.transition || undefined,
    presumed: verdict.presumed,
    pending: pending && {
      matching: pending.matching,
      at: roundedUp(pending.at),
      waitingFor: pending.waitingFor,
      restoreAfter: pending.awaited?.ids,
      readyBy: roundedUp(pending.awaited?.readyBy),
    },
    ...stageStatusOf(facts),
    dueStages: dueStagesOf(facts),
    exitOwed:
      (exitsOnRelease(automation) &&
        verdict.inForce &&
        !verdict.presumed &&
        (verdict.matching || awaitsPods(verdict))) ||
      undefined,
    drill: drill && {
      expiresAt: timeRoundedUp(drill.expiresAt, facts),
      matchingBefore: drill.matchingBefore,
    },
    observedState: Object.fromEntries(observed),
    lastTransition: unpublishedFlips(facts).reduce(
      (last, flip) => transitionAfter(last, flip, facts),
      previous.lastTransition,
    ),
    lastExecution: executionOf(facts),
    targets: listed(targets).map((target) => entryOf(target, previous)),
    targetCount: targets.length || undefined,
    occurrences: outboxOf(facts),
    releaseAttempts: automation.deleting
      ? (failuresOf(facts)[0]?.attempts ?? previous.releaseAttempts)
      : undefined,
  });

  const movedBy =
    observedAt === undefined ? 0 : dateOf(observedAt, facts.calendar) - (parseTime(previous.observedAt) ?? 0);
  // Neither drift nor history is a reason to write. Each waits for one.
  const quiet = {
    ...status,
    ...(differOnlyInDrift(conditions, previous.observedState, status.observedState) && {
      observedState: previous.observedState,
    }),
  };
  if (Math.abs(movedBy) < OBSERVED_AT_REFRESH_MS && !mergePatch(previous, quiet))
    return past ? { ...quiet, history: past } : quiet;
  const history = historyOf(facts, status.lastExecution?.time);
  return {
    ...status,
    ...(observedAt !== undefined && { observedAt: timeOf(observedAt, facts) }),
    ...(history.length > 0 && { history }),
  };
}

export const conditionOf = (status: AutomationStatus, type: "Ready" | "Applied") =>
  status.conditions?.find((condition) => condition.type === type);

export function condition(
  type: "Ready" | "Applied",
  value: ConditionValue,
  { status, generation }: { status: AutomationStatus; generation: number },
  date: number,
): StatusCondition {
  const before = conditionOf(status, type);
  const lastTransitionTime = before?.status === value.status ? before.lastTransitionTime : formatTime(date);
  return { type, ...value, observedGeneration: generation, lastTransitionTime };
}

function conditionsOf(facts: Facts): StatusCondition[] {
  const { automation, verdict } = facts;
  const date = dateOf(facts.now, facts.calendar);
  const applied = condition("Applied", application(facts), automation, date);
  const before = conditionOf(automation.status, "Applied");
  // A newly selected target, or a reading that changed nothing, is no reason for `Applied` to blink.
  const sameVerdict =
    before?.observedGeneration === verdict.generation && automation.status.matching === verdict.matching;
  const blinks = applied.reason === "Progressing" && sameVerdict;
  return [condition("Ready", readiness(facts), automation, date), blinks ? before : applied];
}

function executionOf(facts: Facts): AutomationStatus["lastExecution"] {
  const { automation, verdict, notices, now } = facts;
  const previous = automation.status.lastExecution;
  const onExit = !(verdict.inForce && verdict.matching);
  const [failure] = failuresOf(facts);
  if (failure) {
    return {
      status: "Failed",
      reason: failure.error,
      time: timeOf(failure.at, facts),
      onExit,
      attempts: failure.attempts,
    };
  }
  const latest = notices.findLast(({ executed }) => executed);
  if (latest) return { status: "Success", time: timeOf(latest.at, facts), onExit: latest.executed?.onExit };
  const recovered = previous?.status === "Failed" && isCaughtUp(facts);
  return recovered ? { status: "Success", time: timeOf(now, facts), onExit } : previous;
}

function isInTrouble({ entry, ...target }: TargetFacts): boolean {
  const { managedBy, contestedBy, reversalDisagreement, failedChecks, deferredBy, keepers } = entry;
  const lists = [reversalDisagreement, failedChecks, deferredBy].some((list) => list?.length);
  return Boolean(
    target.failure ||
      target.protected ||
      target.losesData ||
      target.releasePending ||
      entry.power?.reason ||
      keepers?.some(({ problem }) => problem) ||
      managedBy ||
      contestedBy ||
      entry.exemptUntil ||
      entry.invalidExemption ||
      lists,
  );
}

function listed(targets: TargetFacts[]): TargetFacts[] {
  if (targets.length <= MAX_LISTED_TARGETS) return targets;
  const rest = targets.filter((target) => !isInTrouble(target));
  return [...targets.filter(isInTrouble), ...rest].slice(0, MAX_LISTED_TARGETS);
}

/** A target has one entry for each driver. A level's is bare, and any other has a block under its driver's name. */
export const sameEntry = (a: TargetStatus, b: TargetStatus): boolean =>
  a.ref === b.ref && driverOf(a) === driverOf(b);

const driverOf = (entry: Partial<Record<DriverName, unknown>>) =>
  DRIVER_NAMES.find((name) => name !== "level" && entry[name]);

/** Until a target's first pass, as after Redis is emptied, what status last said is the best that is known. */
function entryOf({ entry, stamp }: TargetFacts, previous: AutomationStatus): TargetStatus {
  return stamp === undefined ? (previous.targets?.find((was) => sameEntry(was, entry)) ?? entry) : entry;
}
