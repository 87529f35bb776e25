import { type AutomationId, isReadable } from "../../domain/automation/automation.ts";
import type { Aspect } from "../../domain/automation/intents.ts";
import { mayAct } from "../../domain/automation/trust.ts";
import type { TargetRef } from "../../domain/targets/ref.ts";
import type { Subject } from "../../domain/verdicts/subject.ts";
import { stampOf } from "../../domain/verdicts/verdict.ts";
import type { HeadQuery } from "../../infra/redis/ledger.ts";
import { sleep } from "../../infra/sleep.ts";
import type { WorkerBase } from "../context.ts";
import { announce, timelineOf } from "./announce.ts";
import { Draft } from "./draft.ts";

/** The one step through which every verdict changes: read, decide, store atomically, then signal. */
export class Step {
  readonly #base: WorkerBase;
  #last: Promise<unknown> = Promise.resolve();

  constructor(base: WorkerBase) {
    this.#base = base;
  }

  /** `edit` runs again whenever another worker's step comes first. A rerun signals even what did not change. */
  async run<T>(
    edit: (draft: Draft) => Promise<T>,
    { rerun = false, query }: { rerun?: boolean; query?: HeadQuery } = {},
  ): Promise<{ draft: Draft; result: T }> {
    // One at a time here, since two could only make each other start again.
    const stored = this.#last.then(() => this.#store(edit, query));
    this.#last = stored.catch(() => {});
    const { draft, result } = await stored;
    await this.#signal(draft, rerun);
    announce(draft, this.#base);
    return { draft, result };
  }

  async #store<T>(edit: (draft: Draft) => Promise<T>, query?: HeadQuery) {
    const { ledger, lossWatch } = this.#base;
    for (let lost = 0; ; lost++) {
      const draft = new Draft(this.#base, await ledger.head(query), query?.jobId);
      lossWatch.saw(draft.head.epoch);
      const result = await edit(draft);
      if (draft.isEmpty) {
        if (lost > 0) await ledger.yieldTurn();
        return { draft, result };
      }
      draft.changes.timeline.push(...timelineOf(draft));
      if (await ledger.commit(draft.head, draft.changes)) return { draft, result };
      if (lost > 0) await sleep(Math.min(lost, 20));
    }
  }

  async #signal(draft: Draft, rerun: boolean): Promise<void> {
    const { work, stateChanges, settings } = this.#base;
    const refs: Record<Aspect, Set<TargetRef>> = { level: new Set(), resize: new Set() };
    const statuses: AutomationId[] = [];
    const staging: AutomationId[] = [];
    const waits: [AutomationId, number][] = [];
    const unchanged = rerun
      ? [...draft.entries].map(([id, after]) => [id, { before: undefined, after }] as const)
      : [];

    for (const [id, { before, after }] of [...draft.changes.entries, ...unchanged]) {
      const moved = !before || !after || stampOf(before.verdict) !== stampOf(after.verdict);
      const edited = before !== undefined && before.subject !== after?.subject;
      const expected = moved && after ? this.#collect(after.subject, refs) : 0;
      if (edited) this.#collectFormer(before.subject, refs);
      // A target's pass signals its Automations, so theirs need no job that would only compete with it.
      if (after && (expected === 0 || edited || !before)) statuses.push(id);
      if (moved && after?.verdict.stage) staging.push(id);
      const wakeAt = after?.verdict.wakeAt;
      if (wakeAt !== undefined && wakeAt !== before?.verdict.wakeAt) waits.push([id, wakeAt]);
    }
    await Promise.all([
      work.targets.signal(refs.level),
      settings.resize && work.resizes.signal(refs.resize),
      ...waits.map(([id, at]) => stateChanges.wakeAt(id, at)),
    ]);
    await Promise.all([work.stages.signal(staging), work.statuses.signal(statuses)]);
  }

  /** Adds a subject's targets, and gives how many passes are sure to report back to it. */
  #collect(subject: Subject, refs: Record<Aspect, Set<TargetRef>>): number {
    const { automations, targets, settings } = this.#base;
    const automation = automations.get(subject.id);
    if (automation?.generation !== subject.generation || !isReadable(automation)) {
      this.#collectFormer(subject, refs);
      return 0;
    }
    let expected = 0;
    for (const [ref, intents] of targets.of(automation)) {
      for (const { aspect, action } of intents) {
        refs[aspect].add(ref);
        if (aspect === "level" && mayAct(action, automation.namespace, settings.trustedNamespaces))
          expected++;
      }
    }
    for (const ref of targets.heldBy(subject.id)) refs.level.add(ref);
    return expected;
  }

  /** For a spec that the cache does not have: whatever it named, and whatever it holds. */
  #collectFormer({ id, targets: named, resized }: Subject, refs: Record<Aspect, Set<TargetRef>>): void {
    for (const ref of [...named, ...this.#base.targets.heldBy(id)]) refs.level.add(ref);
    for (const ref of resized) refs.resize.add(ref);
  }
}
