import type { Failure } from "../arbitration/budget.ts";
import { holdOf } from "../arbitration/find-hold.ts";
import { heldOf } from "../arbitration/hold.ts";
import { isReleasePending, type Outcome } from "../arbitration/outcome.ts";
import type { Automation } from "../automation/automation.ts";
import { describeTests, testsOf } from "../automation/conditions.ts";
import type { AutomationSpec } from "../automation/spec.ts";
import type { AutomationStatus } from "../automation/status.ts";
import { type Calendar, dateOf, type Present } from "../clock.ts";
import { conditionOf } from "../status/build.ts";
import type { TargetReport } from "../status/target-report.ts";
import type { TargetRef } from "../targets/ref.ts";
import type { Target } from "../targets/target.ts";
import { formatTime } from "../time.ts";
import { overrideName } from "../verdicts/state-view.ts";
import { isObstructed, levelFindings, resizeFindings } from "./findings.ts";
import type { AutomationView, TargetView } from "./snapshot.ts";

export interface Install {
  dryRun: boolean;
  retry: { attempts: number };
  calendar: Calendar;
}

export function modeOf({ deleting, spec }: Automation): AutomationView["mode"] {
  if (deleting) return "deleting";
  if (spec?.dryRun) return "dry run";
  return spec?.suspend ? "suspended" : "active";
}

const describeWhen = (spec: AutomationSpec) =>
  describeTests(testsOf(spec).when.map((test) => ({ ...test, label: overrideName(test) })));

export function automationView(automation: Automation, status: AutomationStatus): AutomationView {
  const { id, spec, fault } = automation;
  const { matching, pending, stage, drill, lastTransition, targetCount = 0, edgeActions = [] } = status;
  const finding = (type: "Ready" | "Applied") => {
    const found = conditionOf(status, type);
    return found && { status: found.status, reason: found.reason, message: found.message };
  };
  return {
    id,
    when: spec && describeWhen(spec),
    mode: modeOf(automation),
    matching,
    pending,
    stage,
    drill,
    lastTransition,
    ready: fault ? { status: "False", ...fault } : finding("Ready"),
    applied: finding("Applied"),
    targetCount,
    edgeActions,
  };
}

function failureView(failure: Failure | undefined, { retry, calendar }: Install): TargetView["failure"] {
  if (!failure) return undefined;
  const { error, attempts, spent, retryAt } = failure;
  const attemptsLeft = spent ? 0 : Math.max(1, retry.attempts - attempts);
  return {
    error,
    attempts,
    attemptsLeft,
    retryAt: retryAt === undefined ? undefined : formatTime(dateOf(retryAt, calendar)),
  };
}

export function levelView(ref: TargetRef, outcome: Outcome, install: Install): TargetView {
  const { seen, effective, baseline, heldBy, claimedAt, contestedBy, positions } = outcome;
  const claimants = positions.filter(({ claim }) => claim !== undefined).map(({ id }) => id);
  const isWithheld = install.dryRun && effective !== undefined;
  const unheld = isWithheld ? "withheld" : "not held";
  return {
    ...levelFindings(ref, outcome),
    state: isReleasePending(outcome) ? "releasing" : heldBy.length > 0 ? "held" : unheld,
    level: seen?.level,
    effective,
    baseline,
    heldBy: heldBy.length === 0 && isWithheld ? claimants : heldBy,
    claimedAt,
    contestedBy,
    failure: failureView(outcome.failure, install),
  };
}

/** A held target that no pass has recorded yet, as just after Redis was emptied. */
export function annotatedView(target: Target, present: Present): TargetView {
  const hold = holdOf(target, undefined, present);
  return {
    ...levelFindings(target.ref, { positions: [] }),
    state: hold ? "held" : "not held",
    level: target.level,
    baseline: heldOf(target, hold)?.baseline,
    heldBy: hold?.claimants ?? [],
    claimedAt: hold?.claimedAt,
  };
}

/** One workload's resize, from the report of each Automation that names it. */
export function resizeView(
  ref: TargetRef,
  reports: ReadonlyMap<string, TargetReport>,
  install: Install,
): TargetView {
  const all = [...reports];
  const claiming = all.filter(
    ([, { held, entry }]) =>
      held ||
      entry.failedChecks?.length ||
      (!entry.preview && entry.resize?.cells?.some(({ desired }) => desired)),
  );
  const releasing = all.filter(([, { releasePending }]) => releasePending);
  const findings = resizeFindings(
    ref,
    new Map([...claiming, ...releasing].map(([id, { entry }]) => [id, entry])),
  );
  const isSized = findings.resize?.cells?.some(({ effective }) => effective);
  const sized = install.dryRun ? "withheld" : "held";
  return {
    ...findings,
    state: isSized ? sized : releasing.length > 0 ? "releasing" : "not held",
    heldBy: (isSized ? claiming : releasing).map(([id]) => id).sort(),
    failure: failureView(all.find(([, { failure }]) => failure)?.[1].failure, install),
  };
}

export const isWorthShowing = (target: TargetView): boolean =>
  target.state !== "not held" || target.failure !== undefined || isObstructed(target);
