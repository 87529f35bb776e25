import { DELETION_ATTEMPTS } from "../../domain/arbitration/budget.ts";
import {
  type Automation,
  type AutomationId,
  hasFinalizer,
  isReadable,
  type ReadableAutomation,
} from "../../domain/automation/automation.ts";
import { hasLevelTargets } from "../../domain/automation/intents.ts";
import type { AutomationStatus } from "../../domain/automation/status.ts";
import { isOlderVersion } from "../../domain/resources/object.ts";
import { buildStatus, condition, conditionOf } from "../../domain/status/build.ts";
import { eventsOf } from "../../domain/status/events.ts";
import { failuresOf, isCaughtUp, joinSome } from "../../domain/status/facts.ts";
import { mergePatch } from "../../domain/status/merge-patch.ts";
import { staleProviders } from "../../domain/status/ready.ts";
import { hasStatus } from "../../infra/kubernetes/errors.ts";
import { regardingAutomation } from "../../infra/kubernetes/events.ts";
import { describes } from "../participants.ts";
import { needsRegistration } from "../verdicts/registration.ts";
import { type Gathered, gather, type StatusContext } from "./gather.ts";

/** How long status waits for a change to reach the targets, so that it tells the whole story in one write. */
const SETTLING_MS = 2_000;
const MAX_TRIES = 10;

export type HandOn = (automation: Automation) => Promise<void>;

/** One job of the `statuses` queue. */
export async function publish(context: StatusContext, handOn: HandOn, id: AutomationId): Promise<string> {
  const { automations, ledger, outcomes, verdicts } = context;
  for (let tries = 1; ; tries++) {
    const [stored, published = ""] = await Promise.all([
      ledger.verdicts([id]),
      outcomes.publishedVersion(id),
    ]);
    const cached = automations.get(id);
    const trustCache = tries === 1 && cached && !isOlderVersion(cached.resourceVersion, published);
    const automation = trustCache ? cached : await automations.readLive(id);
    const verdict = stored.get(id);
    if (!automation) return "it no longer exists";
    try {
      if (!isReadable(automation)) return await publishFault(context, automation);
      if (describes(verdict, automation) && !needsRegistration(automation, verdict)) {
        const [facts, notices] = await Promise.all([
          gather(context, automation, verdict),
          outcomes.notices(id),
        ]);
        return await publishFacts(context, handOn, { ...facts, notices });
      }
      if (tries === MAX_TRIES) throw new Error("its spec keeps changing");
      await verdicts.settleLive(id, verdict);
    } catch (error) {
      if (!hasStatus(error, 404, 409) || tries === MAX_TRIES) throw error;
    }
  }
}

export const wantsFinalizer = ({ settings }: StatusContext, automation: ReadableAutomation): boolean =>
  hasLevelTargets(automation) && !settings.dryRun;

async function publishFacts(context: StatusContext, handOn: HandOn, facts: Gathered): Promise<string> {
  const { automations, outcomes, work, recordEvent, metrics } = context;
  const { verdict, notices } = facts;
  let automation: Automation = facts.automation;
  const wanted = wantsFinalizer(context, facts.automation);
  if (!automation.deleting && wanted !== hasFinalizer(automation)) {
    automation = await automations.setFinalizer(automation, wanted);
  }
  const settledAt = verdict.changedAt + SETTLING_MS;
  if (!isCaughtUp(facts) && facts.now < settledAt) {
    await work.statuses.signalAt(automation.id, settledAt, "write it even if a target is slow");
    return "waiting for its targets";
  }

  const status = buildStatus(facts);
  const written = await write(context, automation, status);
  for (const { name } of staleProviders(facts)) metrics.staleDecisions.inc({ provider: name });
  if (written.status.occurrences?.length) await handOn(written);

  const regarding = regardingAutomation(automation);
  for (const event of eventsOf(facts, status)) await recordEvent(regarding, event);
  for (const notice of notices)
    if (notice.event) await recordEvent(regarding, notice.event, JSON.stringify(notice));
  await outcomes.dropNotices(automation.id, notices);

  const next = automation.deleting ? await finishDeletion(context, written, facts) : undefined;
  const summary = status.conditions
    ?.map(({ type, status, reason }) => `${type}=${status} (${reason})`)
    .join(", ");
  const wrote = written === automation ? "unchanged" : "written";
  return [`${wrote}: matching=${status.matching ?? "unknown"}, ${summary}`, next].filter(Boolean).join("; ");
}

async function write(context: StatusContext, automation: Automation, status: AutomationStatus) {
  const patch = mergePatch(automation.status, status);
  if (!patch) return automation;
  const written = await context.automations.patchStatus(automation, patch);
  await context.outcomes.markPublished(written.id, written.resourceVersion);
  return written;
}

/** Lets a deletion go ahead once its claims are released, or once that has failed often enough. */
async function finishDeletion(context: StatusContext, automation: Automation, facts: Gathered) {
  if (!hasFinalizer(automation)) return undefined;
  // Resized pods are restored by their own records, which outlive the Automation. Only to leave them needs its word.
  const staysResized = facts.automation.spec.reversal === "None";
  const levels = { ...facts, reports: facts.reports.filter(({ entry }) => staysResized || !entry.resize) };
  const failures = failuresOf(levels);
  if (!context.settings.dryRun) {
    const isStillTrying = failures.some(({ attempts, spent }) => !spent && attempts < DELETION_ATTEMPTS);
    if (!isCaughtUp(levels) || isStillTrying) return "its deletion waits for its targets to be released";
  }
  if (failures.length > 0) {
    const errors = joinSome(failures.map(({ error }) => error));
    const message = `deleting it anyway after ${failures[0]?.attempts} attempts; Reactor keeps trying to restore: ${errors}`;
    const event = { type: "Warning", reason: "ReleaseFailed", message } as const;
    await context.recordEvent(regardingAutomation(automation), event, "deletion");
  }
  await context.automations.setFinalizer(automation, false);
  return "its finalizer is removed";
}

export const hasPublishedFault = (automation: Automation): boolean =>
  conditionOf(automation.status, "Ready")?.observedGeneration === automation.generation &&
  conditionOf(automation.status, "Ready")?.reason === automation.fault?.reason;

/** An Automation that cannot be read says so, keeps what it holds, and disturbs no other. */
async function publishFault(context: StatusContext, automation: Automation): Promise<string> {
  const { reason, message } = automation.fault ?? { reason: "InvalidSpec", message: "" };
  if (automation.deleting) {
    if (hasFinalizer(automation)) await context.automations.setFinalizer(automation, false);
    return "it cannot be read, and is being deleted";
  }
  if (!hasPublishedFault(automation)) {
    const identity = String(automation.generation);
    await context.recordEvent(
      regardingAutomation(automation),
      { type: "Warning", reason, message },
      identity,
    );
    const ready = condition("Ready", { status: "False", reason, message }, automation, context.clock.date());
    await write(context, automation, { ...automation.status, conditions: [ready] });
  }
  return `it cannot be read: ${message}`;
}
