import { describeFailure } from "../arbitration/budget.ts";
import { hasLevelTargets } from "../automation/intents.ts";
import type { TargetStatus } from "../automation/status.ts";
import { DATA_LOSS_REASON } from "../targets/target.ts";
import { NO_STAGE } from "../verdicts/stages.ts";
import {
  type Facts,
  type Finding,
  failuresOf,
  firstFinding,
  isCaughtUp,
  joinSome,
  type Row,
} from "./facts.ts";
import type { TargetReport } from "./target-report.ts";

/** These adjust a value or save a needless write. They withhold nothing. */
const HARMLESS_FILTERS = ["floor-clamped", "ceiling-clamped", "change-below-threshold"];

const eachTarget =
  (explain: (entry: TargetStatus, report: TargetReport) => string | string[] | false | undefined) =>
  ({ reports }: Facts) =>
    joinSome(reports.flatMap((report) => explain(report.entry, report) || []));

export const describeChecks = ({ ref, failedChecks = [] }: TargetStatus): string[] =>
  failedChecks.map(({ name, message }) => [ref, name, message].filter(Boolean).join(": "));

function worstFailure(facts: Facts, applies: (failure: { spent: boolean }) => boolean) {
  const failure = failuresOf(facts).find(applies);
  return failure && describeFailure(failure);
}

/** `Applied`: whether its targets are as it wants them. The first row that applies wins. */
const APPLIED: Row[] = [
  [
    "ReleaseFailed",
    "False",
    (facts) => facts.automation.deleting && joinSome(failuresOf(facts).map(({ error }) => error)),
  ],
  ["RetryBudgetExhausted", "False", (facts) => worstFailure(facts, ({ spent }) => spent)],
  ["ActionFailed", "False", (facts) => worstFailure(facts, () => true) ?? facts.blindSpot],
  [
    "DryRun",
    "False",
    ({ automation }) => automation.spec.dryRun && "spec.dryRun is set: see each target's preview",
  ],
  [
    "Suspended",
    "False",
    ({ automation }) => automation.spec.suspend && "spec.suspend is set: it claims nothing",
  ],
  ["NoTargets", "True", ({ automation }) => !hasLevelTargets(automation) && "it has edge actions only"],
  [
    "DryRun",
    "False",
    ({ install }) => install.dryRun && "this install is a dry run (safety.dryRun): nothing is written",
  ],
  ["WaitingForStage", "False", waitingForStage],
  ["Progressing", "Unknown", (facts) => !isCaughtUp(facts) && "some targets are still being written"],
  [
    "TargetProtected",
    "False",
    eachTarget(
      ({ ref }, report) =>
        report.protected && `${ref} is protected: without it nothing could be brought back`,
    ),
  ],
  [
    "TargetWouldLoseData",
    "False",
    eachTarget(({ ref }, { losesData }) => losesData && `${ref}: ${DATA_LOSS_REASON}`),
  ],
  [
    "ReleasePending",
    "False",
    eachTarget(({ ref }, report) => report.releasePending && `${ref} has pods still to restore`),
  ],
  ["PrecheckFailed", "False", eachTarget(describeChecks)],
  [
    "ActionsFiltered",
    "False",
    eachTarget(({ ref, appliedFilters = [] }) =>
      appliedFilters
        .filter(({ name }) => !HARMLESS_FILTERS.includes(name))
        .map(({ name }) => `${ref}: ${name}`),
    ),
  ],
  [
    "TargetManagedByHPA",
    "False",
    eachTarget(({ ref, managedBy }) => managedBy && `${ref} is driven by ${managedBy}`),
  ],
  [
    "DeferredToOtherAutomation",
    "False",
    eachTarget(
      ({ ref, deferredBy = [] }) => deferredBy.length > 0 && `${ref} held by ${deferredBy.join(", ")}`,
    ),
  ],
];

export function application(facts: Facts): Finding {
  const message = facts.verdict.matching
    ? "its targets are as it asks"
    : "it holds nothing, and is not outvoted";
  return firstFinding(APPLIED, facts) ?? { status: "True", reason: "InEffect", message };
}

function waitingForStage({ verdict: { stage, matching } }: Facts) {
  if (!stage) return undefined;
  if (matching) return `waiting for the pods of stage ${stage.holding} to be gone`;
  return `waiting for ${stage.holding === NO_STAGE ? "every stage" : `the stages after ${stage.holding}`} to be Ready`;
}
