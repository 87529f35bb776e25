import {
  type Automation,
  type AutomationId,
  isReadable,
  type ReadableAutomation,
} from "../../domain/automation/automation.ts";
import { forgetKey, mergeReport } from "../../domain/reports/merge.ts";
import type { Arrival, Report } from "../../domain/reports/report.ts";
import { keysReachedBy } from "../../domain/reports/triage.ts";
import { withNextStage } from "../../domain/verdicts/next-verdict.ts";
import { cannotExplainClaim, withForgottenClaim } from "../../domain/verdicts/recovery.ts";
import { type Override, overrideName } from "../../domain/verdicts/state-view.ts";
import { keyTopic } from "../../domain/verdicts/subject.ts";
import { stampOf, type Verdict } from "../../domain/verdicts/verdict.ts";
import type { CallOptions } from "../../infra/kubernetes/client.ts";
import { TOPICS_PER_READ } from "../../infra/redis/ledger.ts";
import type { WorkerBase } from "../context.ts";
import { flipsOf } from "./announce.ts";
import { register } from "./registration.ts";
import { Step } from "./step.ts";

const MAX_PROVIDERS = 100;
const REGISTRATIONS_PER_STEP = 250;

/** The owner of verdicts. Each method is one reason for the same step. */
export class Verdicts {
  readonly #base: WorkerBase;
  readonly #step: Step;

  constructor(base: WorkerBase) {
    this.#base = base;
    this.#step = new Step(base);
  }

  async applyReport(
    report: Report,
    arrival: Arrival,
    { rerun, id, timestamp }: { rerun: boolean; id?: string; timestamp: number },
  ) {
    const { provider } = report;
    const stated = Object.keys(report.state).map((key) => ({ provider, key }));
    const topics = stated.slice(0, TOPICS_PER_READ).map(({ key }) => keyTopic(provider, key));
    const { draft, result } = await this.#step.run(
      async (draft) => {
        // Redis gives a lost job's id out again, so this report could outrank those that came after it.
        if (draft.head.jobTimestamp !== timestamp)
          return { followUps: [], notes: ["Redis has lost this report"] };
        const tests = draft.head.watchers.entries.flatMap(({ subject }) => [
          ...subject.when,
          ...subject.until,
        ]);
        const named = new Set(tests.flatMap((test) => (test.provider === provider ? test.key : [])));
        const isNeeded = named.size > 0 || keysReachedBy(report) === undefined;
        if (!isNeeded && !draft.head.providers.has(provider) && draft.head.providers.size >= MAX_PROVIDERS) {
          const note = `no Automation names these keys, and there are already ${MAX_PROVIDERS} providers, so this one is ignored`;
          return { followUps: [], notes: [note] };
        }
        const merge = mergeReport(await draft.readings(provider), report, arrival, named);
        if (merge.changes.size === 0 && !merge.observed && !rerun) return merge;
        const touched = draft.merge(provider, merge, merge.observed ? arrival.acceptedAt : undefined);
        const cause = { provider, acceptedAt: arrival.acceptedAt };
        for (const entry of await draft.loadWatchers([...touched, ...stated])) draft.judge(entry, cause);
        return merge;
      },
      { rerun, query: { jobId: id, provider, topics } },
    );
    const { followUps, notes } = result;
    return {
      changes: draft.keyChanges,
      flips: flipsOf(draft),
      watchers: draft.entries.size,
      followUps,
      notes,
    };
  }

  /** For Automations from the cache, which may be behind. */
  async register(automations: readonly ReadableAutomation[]): Promise<void> {
    const { ledger } = this.#base;
    for (let from = 0; from < automations.length; from += REGISTRATIONS_PER_STEP) {
      const some = automations.slice(from, from + REGISTRATIONS_PER_STEP);
      await this.#step.run(async (draft) => {
        const deleted = await ledger.deleted(some.map(({ uid }) => uid));
        await register(draft, some, { deleted });
      });
    }
  }

  /** Asks the API server about an Automation whose verdict the cache cannot account for, and stores the answer. */
  async settleLive(
    id: AutomationId,
    verdict?: Verdict,
    options?: CallOptions,
  ): Promise<Automation | undefined> {
    const { automations } = this.#base;
    const live = await automations.readLive(id, options);
    if (!live && verdict) await this.forget([{ id, uid: verdict.uid }]);
    if (live && isReadable(live) && automations.covers(id)) {
      const provenance = { deleted: new Set<string>(), readAfter: verdict };
      await this.#step.run((draft) => register(draft, [live], provenance));
    }
    return live;
  }

  /** For Automations that the API server says are gone. */
  async forget(gone: readonly { id: AutomationId; uid: string }[]): Promise<void> {
    await this.#step.run(async (draft) => {
      await draft.load(gone.map(({ id }) => id));
      for (const { id, uid } of gone)
        if (draft.entries.get(id)?.subject.uid === uid) draft.put(id, undefined);
    });
  }

  /** Looks again, because time has passed. */
  async wake(ids: readonly AutomationId[], { rerun = false } = {}) {
    const { draft } = await this.#step.run(
      async (draft) => {
        for (const entry of await draft.load(ids)) draft.judge(entry);
      },
      { rerun },
    );
    return flipsOf(draft);
  }

  /** A target names these Automations, in a claim that Redis has no record of. */
  async recoverClaim(ids: readonly AutomationId[], trustedFrom: number): Promise<void> {
    await this.#step.run(async (draft) => {
      for (const { subject, verdict } of await draft.load(ids)) {
        if (!cannotExplainClaim(verdict, trustedFrom)) continue;
        draft.put(subject.id, {
          subject,
          verdict: withForgottenClaim(subject, verdict, trustedFrom, draft.recovery),
        });
      }
    });
  }

  /** Moves a sequence on, unless the verdict has changed since its wait was seen to be over. */
  async advanceStage(id: AutomationId, stamp: string, awaitsLast: boolean): Promise<void> {
    await this.#step.run(async (draft) => {
      for (const { subject, verdict } of await draft.load([id])) {
        if (stampOf(verdict) === stamp)
          draft.put(id, { subject, verdict: withNextStage(subject, verdict, draft.now, awaitsLast) });
      }
    });
  }

  async setOverrides(values: readonly Pick<Override, "provider" | "key" | "value">[], forMs: number) {
    const { draft, result } = await this.#step.run(async (draft) => {
      const at = draft.now;
      for (const [name, { expiresAt }] of draft.head.overrides)
        if (expiresAt <= at) draft.override(name, undefined);
      const overrides = values.map((value) => ({ ...value, setAt: at, expiresAt: at + forMs }));
      for (const override of overrides) {
        draft.override(overrideName(override), override);
        const text = `override: ${overrideName(override)} is ${override.value}`;
        draft.changes.timeline.push({ at: draft.date, kind: "state", text });
      }
      for (const entry of await draft.loadWatchers(values)) draft.judge(entry);
      return overrides;
    });
    return { overrides: result, flips: flipsOf(draft) };
  }

  /** Ends the overrides of these `provider:key` names, or all. That includes drills that only status remembers. */
  async clearOverrides(names?: readonly string[]) {
    const isMeant = (key: { provider: string; key: string }) => names?.includes(overrideName(key)) ?? true;
    const { draft, result } = await this.#step.run(async (draft) => {
      const ended = [...draft.head.overrides.values()].filter(isMeant);
      for (const override of ended) draft.override(overrideName(override), undefined);
      const live = ended.filter(({ expiresAt }) => expiresAt > draft.now);
      for (const override of live) {
        draft.changes.timeline.push({
          at: draft.date,
          kind: "state",
          text: `override ended: ${overrideName(override)}`,
        });
      }
      const drilled = [...(await this.#base.ledger.verdicts())]
        .filter(([, { drill }]) => drill)
        .map(([id]) => id);
      for (const { subject, verdict } of await draft.load(drilled)) {
        if (!verdict.drill || ![...subject.when, ...subject.until].some(isMeant)) continue;
        draft.judge({ subject, verdict: { ...verdict, drill: { ...verdict.drill, expiresAt: draft.now } } });
      }
      return live;
    });
    return { overrides: result, flips: flipsOf(draft) };
  }

  /** Undefined when no such key is recorded. */
  async forgetKey(provider: string, key: string) {
    const { draft } = await this.#step.run(async (draft) => {
      const merge = forgetKey(provider, await draft.readings(provider), key);
      if (merge.changes.size === 0) return;
      for (const entry of await draft.loadWatchers(draft.merge(provider, merge, undefined)))
        draft.judge(entry);
    });
    return draft.isEmpty ? undefined : { changes: draft.keyChanges, flips: flipsOf(draft) };
  }
}
