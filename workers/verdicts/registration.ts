import type { Automation, ReadableAutomation } from "../../domain/automation/automation.ts";
import { isOlderVersion } from "../../domain/resources/object.ts";
import { isBehindStatus, verdictFromStatus } from "../../domain/verdicts/recovery.ts";
import { subjectOf } from "../../domain/verdicts/subject.ts";
import type { Verdict } from "../../domain/verdicts/verdict.ts";
import type { Entry } from "../../infra/redis/ledger.ts";
import type { Draft } from "./draft.ts";

/** Whether the ledger has yet to hear of something that this Automation shows. */
export const needsRegistration = (automation: Automation, verdict: Verdict | undefined): boolean =>
  verdict?.uid !== automation.uid ||
  verdict.generation < automation.generation ||
  isBehindStatus(verdict, automation.status);

export interface Provenance {
  deleted: ReadonlySet<string>;
  /** It was read live after this verdict was, so it is right even if older, as after a restore of etcd. */
  readAfter?: Verdict;
}

/** Brings the ledger up to these versions of their Automations. It never takes it back to an older one. */
export async function register(draft: Draft, automations: readonly ReadableAutomation[], from: Provenance) {
  await draft.load(automations.map(({ id }) => id));
  const due = automations
    .filter((automation) => isNews(automation, draft.entries.get(automation.id), from))
    .map((automation) => ({ automation, subject: subjectOf(automation) }));
  await draft.prepare(due.map(({ subject }) => subject));
  await draft.readBacklogs(
    due.flatMap(({ automation, subject }) => (automation.status.pending ? subject : [])),
  );

  for (const { automation, subject } of due) {
    const stored = draft.entries.get(subject.id)?.verdict;
    if (stored?.uid === subject.uid && !isBehindStatus(stored, automation.status)) {
      draft.judge({ subject, verdict: stored });
      continue;
    }

    const seed = verdictFromStatus(subject, automation.status, draft.recovery);
    draft.judge({ subject, verdict: { ...seed, revision: stored?.revision ?? 0 } });
  }
}

function isNews(
  automation: ReadableAutomation,
  entry: Entry | undefined,
  { deleted, readAfter }: Provenance,
) {
  if (deleted.has(automation.uid)) return false;
  if (!entry) return true;
  const { uid, generation, resourceVersion } = entry.subject;
  const older =
    uid === automation.uid
      ? automation.generation < generation
      : isOlderVersion(automation.resourceVersion, resourceVersion);
  if (older) return readAfter?.uid === uid && readAfter.generation === generation;
  return needsRegistration(automation, entry.verdict);
}
