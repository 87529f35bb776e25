import { holdActionsOf } from "../automation/hold-actions.ts";
import { unreadableBaselineMessage } from "../holds/baseline.ts";
import { invalidExemptionMessage } from "../holds/exemption.ts";
import { describePointer } from "../holds/kinds/fields.ts";
import { kindOf, type TargetRef } from "../holds/kinds/ref.ts";
import type { Facts } from "../status/facts.ts";
import { describeDisagreement, outOfReachMessage } from "../status/target-facts.ts";
import { describeCheck } from "./findings.ts";
import type { AutomationView, Problem, ProviderView } from "./snapshot.ts";
import type { TargetView } from "./target-views.ts";
import { describeContester, describeError } from "./wording.ts";

/** One subject's share of a problem. */
export type Complaint = Omit<Problem, "subjects"> & { subject: string };

/** With these it still does its job, as well as what it knows allows. */
const WARNING_REASONS = ["ProviderStateUnavailable", "StateKeyUnavailable", "ObservationStale"];

export function targetComplaints(target: TargetView): Complaint[] {
  const {
    ref: subject,
    failure,
    contestedBy,
    managedBy,
    failedChecks,
    state,
    why = "",
    keepers = [],
  } = target;
  const warning = (reason: string, message: string): Complaint => ({
    severity: "warning",
    reason,
    message,
    subject,
  });
  const complaints = failedChecks.map((check) => warning("PrecheckFailed", describeCheck(check)));
  if (contestedBy) {
    const message = `${describeContester(contestedBy)} keeps undoing the held level; hold it back as a keeper, or exclude ${kindOf(subject).pointers.map(describePointer).join(" and ")} from its drift correction`;
    complaints.push(warning("TargetContested", message));
  }
  if (managedBy) complaints.push(warning("TargetManagedByHPA", `not held, because ${managedBy} drives it`));
  if (target.invalidExemption)
    complaints.push(warning("ExemptionIgnored", invalidExemptionMessage(target.invalidExemption)));
  if (target.protected) complaints.push(warning("TargetProtected", `not held: ${why}`));
  if (target.losesData) complaints.push(warning("TargetWouldLoseData", why));
  const { reason, message: cause = "" } = target.power ?? {};
  if (reason)
    complaints.push({ ...warning(reason, cause), ...(state === "releasing" && { severity: "error" }) });
  for (const { ref, problem } of keepers)
    if (problem) complaints.push(warning("KeeperNotHeld", `${ref}: ${problem}`));
  if (state === "held" && target.words && target.baseline === undefined)
    complaints.push(warning("BaselineUnreadable", unreadableBaselineMessage(kindOf(subject))));
  if (!failure) return complaints;

  const failed = failure.attemptsLeft > 0 ? "ActionFailed" : "RetryBudgetExhausted";
  return [
    {
      severity: "error",
      reason: state === "releasing" ? "ReleaseFailed" : failed,
      message: describeError(target),
      subject,
    },
    ...complaints,
  ];
}

export function automationComplaints(
  { id: subject, ready, edgeActions }: AutomationView,
  facts?: Facts,
): Complaint[] {
  const complaints = edgeActions
    .filter(({ status }) => status === "Failed")
    .map(
      ({ type, reason }): Complaint => ({
        severity: "warning",
        reason: "EdgeActionFailed",
        message: `${type}: ${reason}`,
        subject,
      }),
    );
  // A failed target speaks for itself.
  const isSaidElsewhere =
    ready?.reason === "ActionFailed" &&
    !(facts && (facts.blindSpot || holdActionsOf(facts.automation).faults.length > 0));
  if (ready?.status === "False" && !isSaidElsewhere) {
    const severity = WARNING_REASONS.includes(ready.reason) ? "warning" : "error";
    complaints.push({ severity, reason: ready.reason, message: ready.message, subject });
  }
  for (const { entry } of facts?.targets ?? []) {
    if (!entry.reversalDisagreement) continue;
    const message = `afterwards ${describeDisagreement(entry)}; the lowest wins, so change one spec`;
    complaints.push({ severity: "warning", reason: "ReversalDisagreement", message, subject: entry.ref });
  }
  return complaints;
}

export const outOfReachComplaint = (ref: TargetRef): Complaint => ({
  severity: "error",
  reason: "KindDisabled",
  message: outOfReachMessage(ref),
  subject: ref,
});

export const providerComplaints = ({ name, stale, polled }: ProviderView): Complaint[] =>
  polled && stale
    ? [
        {
          severity: "warning",
          reason: "ProviderSilent",
          message: "its polls bring no reading, and the last one stands; `reactor doctor` says why",
          subject: name,
        },
      ]
    : [];

/** The API server's refusals name the object, its namespace or one of its pods. */
function withoutSubject({ message, subject }: Complaint): string {
  const [name, namespace] = subject.split("/").reverse();
  const isOwn = (word: string) => word === name || word === namespace || word.startsWith(`${name}-`);
  return message.replace(/[\w-]+(\.[\w-]+)*/g, (word) => (isOwn(word) ? "…" : word));
}

/** One problem for each cause, errors first. Messages that differ only in their subjects' names have one cause. */
export function groupComplaints(complaints: readonly Complaint[]): Problem[] {
  const all = complaints.map((complaint) => ({ ...complaint, general: withoutSubject(complaint) }));
  const wordings = new Map<string, Set<string>>();
  for (const { general, message } of all)
    wordings.set(general, (wordings.get(general) ?? new Set<string>()).add(message));

  const groups = new Map<string, [Omit<Complaint, "subject">, Set<string>]>();
  for (const { severity, reason, subject, general, message: own } of all) {
    const message = wordings.get(general)?.size === 1 ? own : general;
    const key = `${severity} ${reason} ${message}`;
    groups.set(key, [
      { severity, reason, message },
      (groups.get(key)?.[1] ?? new Set<string>()).add(subject),
    ]);
  }
  return [...groups]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, [cause, subjects]]) => ({ ...cause, subjects: [...subjects].sort() }));
}

/** Errors, then warnings, then whatever is at work, then the rest. */
export function troubleFirst<T>(
  items: readonly T[],
  complaints: readonly Complaint[],
  nameOf: (item: T) => string,
  isAtWork: (item: T) => boolean,
): T[] {
  const having = (wanted: Problem["severity"]) =>
    new Set(complaints.filter(({ severity }) => severity === wanted).map(({ subject }) => subject));
  const [errors, warnings] = [having("error"), having("warning")];
  return items
    .map((item) => {
      const name = nameOf(item);
      // A provider that is silent warns every idle Automation, and those must not bury the ones at work.
      const rank = errors.has(name) ? 0 : (isAtWork(item) ? 1 : 3) + (warnings.has(name) ? 0 : 1);
      return { item, order: `${rank} ${name}` };
    })
    .sort((a, b) => Number(a.order > b.order) - Number(a.order < b.order))
    .map(({ item }) => item);
}
