import {
  type Automation,
  type AutomationId,
  hasFinalizer,
  isReadable,
  type ReadableAutomation,
} from "../../domain/automation/automation.ts";
import type { Flipped } from "../../domain/operator/requests.ts";
import { isOlderVersion } from "../../domain/resources/object.ts";
import { withNextStage } from "../../domain/state/next-verdict.ts";
import {
  cannotExplainClaim,
  isBehindStatus,
  needsRegistration,
  verdictFromStatus,
  withForgottenClaim,
} from "../../domain/state/recovery.ts";
import { stampOf, type Verdict } from "../../domain/state/verdict.ts";
import { verdictSpecOf } from "../../domain/state/verdict-spec.ts";
import type { CallOptions } from "../../infra/kubernetes/client.ts";
import type { Entry } from "../../infra/redis/ledger.ts";
import type { Uses } from "../../infra/services.ts";
import { batched, inTurns } from "../../infra/timing.ts";
import type { LedgerDraft } from "./ledger-draft.ts";
import type { VerdictStep } from "./step.ts";

export interface VerdictsDeps
  extends Uses<"ledger" | "automations" | "stageQueue" | "statusQueue" | "clock" | "log"> {
  step: VerdictStep;
}

interface Provenance {
  deleted?: ReadonlySet<string>;
  /** It was read live after this verdict was, so it is right even if older, as after a restore of etcd. */
  readAfter?: Verdict;
}

const REGISTRATIONS_PER_STEP = 250;
const EDIT_DELAY_MS = 2;

/** Keeps a verdict for every Automation, and none for one that has gone. Each change goes through the step. */
export class Verdicts {
  readonly #deps: VerdictsDeps;

  constructor(deps: VerdictsDeps) {
    this.#deps = deps;
  }

  /** Acts on edits and deletions as the watch shows them. Every worker sees each, and only the first changes anything. */
  follow(): void {
    const { automations, statusQueue, log } = this.#deps;
    const edited = batched<AutomationId>(EDIT_DELAY_MS, log, async (ids) => {
      const current = ids.flatMap((id) => automations.get(id) ?? []);
      await this.register(current.filter(isReadable));
      await statusQueue.signal(current.filter((each) => !isReadable(each)).map(({ id }) => id));
    });
    const deleted = batched<Automation>(EDIT_DELAY_MS, log, (gone) => this.#forget(gone));
    const stripped = batched<AutomationId>(EDIT_DELAY_MS, log, (ids) => statusQueue.signal(ids));

    automations.onChange((current, previous) => {
      const replaced = current?.uid !== previous?.uid;
      if (previous && replaced) deleted([previous]);
      if (!current) return;
      if (replaced || current.generation !== previous?.generation) edited([current.id]);
      else if (hasFinalizer(previous) && !hasFinalizer(current)) stripped([current.id]);
    });
  }

  /** Makes up for whatever a watch or a timer has missed. */
  async resync(): Promise<void> {
    const { automations, ledger, stageQueue, clock, log } = this.#deps;
    const stored = await ledger.verdicts();
    const unregistered = automations
      .readable()
      .filter((each) => needsRegistration(each, stored.get(each.id)));
    await this.register(unregistered);
    const overdue = [...stored].filter(([, { wakeAt = Infinity }]) => wakeAt < clock.now()).map(([id]) => id);
    if (overdue.length > 0) await this.wake(overdue);
    await stageQueue.signal([...stored].flatMap(([id, { stage }]) => (stage ? id : [])));

    // One that was deleted is not taken from a cache. Yet a restore of etcd may have brought it back.
    const registered = await ledger.verdicts(unregistered.map(({ id }) => id));
    const refused = unregistered.flatMap(({ id }) => (registered.has(id) ? [] : id));
    const unaccounted = [...stored].flatMap(([id, { uid, generation }]) => {
      const cached = automations.get(id);
      return (cached?.uid !== uid || cached.generation < generation) && automations.covers(id) ? id : [];
    });
    await inTurns([...refused, ...unaccounted], log, (id) => this.settleLive(id, stored.get(id)));
  }

  /** For Automations from the cache, which may be behind. */
  async register(automations: readonly ReadableAutomation[]): Promise<void> {
    const { step, ledger } = this.#deps;
    for (let from = 0; from < automations.length; from += REGISTRATIONS_PER_STEP) {
      const some = automations.slice(from, from + REGISTRATIONS_PER_STEP);
      await step.run(async (draft) =>
        register(draft, some, { deleted: await ledger.deleted(some.map(({ uid }) => uid)) }),
      );
    }
  }

  /** Asks the API server about an Automation whose verdict the cache cannot account for, and stores the answer. */
  async settleLive(
    id: AutomationId,
    verdict?: Verdict,
    options?: CallOptions,
  ): Promise<Automation | undefined> {
    const { step, automations } = this.#deps;
    const live = await automations.readLive(id, options);
    if (!live && verdict) await this.#forget([{ id, uid: verdict.uid }]);
    if (live && isReadable(live) && automations.covers(id))
      await step.run((draft) => register(draft, [live], { readAfter: verdict }));
    return live;
  }

  /** Looks again, because time has passed. */
  async wake(ids: readonly AutomationId[], rerun = false): Promise<Flipped[]> {
    const judgeAll = async (draft: LedgerDraft) => {
      for (const entry of await draft.load(ids)) draft.judge(entry);
    };
    return (await this.#deps.step.run(judgeAll, { rerun })).draft.flips;
  }

  /** A target names these Automations, in a claim that Redis has no record of. */
  async recoverClaim(ids: readonly AutomationId[], trustedFrom: number): Promise<void> {
    await this.#deps.step.run(async (draft) => {
      for (const { spec, verdict } of await draft.load(ids)) {
        if (cannotExplainClaim(verdict, trustedFrom))
          draft.put(spec.id, {
            spec,
            verdict: withForgottenClaim(spec, verdict, trustedFrom, draft.recovery),
          });
      }
    });
  }

  /** Moves a sequence on, unless the verdict has changed since its wait was seen to be over. */
  async advanceStage(id: AutomationId, stamp: string, awaitsLast: boolean): Promise<void> {
    await this.#deps.step.run(async (draft) => {
      for (const { spec, verdict } of await draft.load([id])) {
        if (stampOf(verdict) === stamp)
          draft.put(id, { spec, verdict: withNextStage(spec, verdict, draft.now, awaitsLast) });
      }
    });
  }

  /** For Automations that the API server says are gone. */
  async #forget(gone: readonly { id: AutomationId; uid: string }[]): Promise<void> {
    await this.#deps.step.run(async (draft) => {
      await draft.load(gone.map(({ id }) => id));
      for (const { id, uid } of gone) if (draft.entries.get(id)?.spec.uid === uid) draft.put(id, undefined);
    });
  }
}

/** Brings the ledger up to these versions of their Automations. It never takes it back to an older one. */
async function register(draft: LedgerDraft, automations: readonly ReadableAutomation[], from: Provenance) {
  await draft.load(automations.map(({ id }) => id));
  const due = automations
    .filter((automation) => isNews(automation, draft.entries.get(automation.id), from))
    .map((automation) => ({ status: automation.status, spec: verdictSpecOf(automation) }));
  await draft.prepare(due.map(({ spec }) => spec));
  await draft.readBacklogs(due.flatMap(({ status, spec }) => (status.pending ? spec : [])));

  for (const { status, spec } of due) {
    const stored = draft.entries.get(spec.id)?.verdict;
    const verdict =
      stored?.uid === spec.uid && !isBehindStatus(stored, status)
        ? stored
        : { ...verdictFromStatus(spec, status, draft.recovery), revision: stored?.revision ?? 0 };
    draft.judge({ spec, verdict });
  }
}

function isNews(
  automation: ReadableAutomation,
  entry: Entry | undefined,
  { deleted, readAfter }: Provenance,
) {
  if (deleted?.has(automation.uid)) return false;
  if (!entry) return true;
  const { uid, generation, resourceVersion } = entry.spec;
  const older =
    uid === automation.uid
      ? automation.generation < generation
      : isOlderVersion(automation.resourceVersion, resourceVersion);
  if (older) return readAfter?.uid === uid && readAfter.generation === generation;
  return needsRegistration(automation, entry.verdict);
}
