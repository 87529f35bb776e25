import { DRIVER_NAMES, type DriverName } from "../../domain/automation/action-types.ts";
import { type AutomationId, isReadable } from "../../domain/automation/automation.ts";
import { mayAct } from "../../domain/automation/hold-actions.ts";
import { kindNameIn, type TargetRef } from "../../domain/holds/kinds/ref.ts";
import type { TimelineEntry } from "../../domain/operator/timeline.ts";
import { measureOf, valuesOf } from "../../domain/providers/providers.ts";
import { differOnlyInDrift } from "../../domain/state/drift.ts";
import { awaitsPods, isYetToRelease, stampOf, type Verdict } from "../../domain/state/verdict.ts";
import type { VerdictSpec } from "../../domain/state/verdict-spec.ts";
import { isEqual } from "../../domain/status/merge-patch.ts";
import { Multimap } from "../../infra/multimap.ts";
import type { WorkQueue } from "../../infra/queues/work-queue.ts";
import type { Entry, HeadQuery } from "../../infra/redis/ledger.ts";
import type { Uses } from "../../infra/services.ts";
import { sleep } from "../../infra/timing.ts";
import { type DraftSources, type KeyChange, LedgerDraft } from "./ledger-draft.ts";
import { sampler } from "./sampler.ts";

export interface StepDeps
  extends DraftSources,
    Uses<
      | "targets"
      | "stateChanges"
      | "stageQueue"
      | "statusQueue"
      | "trustedNamespaces"
      | "samples"
      | "log"
      | "metrics"
    > {
  /** A driver that is switched off has no queue. */
  holdQueues: ReadonlyMap<DriverName, WorkQueue>;
}

type Refs = Multimap<DriverName, TargetRef>;

const KEYS_IN_TIMELINE = 10;
const KEYS_COUNTED = 1_000;

/** The one step through which every verdict changes: read, decide, store atomically, then signal. */
export class VerdictStep {
  readonly #deps: StepDeps;
  /** Senders choose their own keys, and a metric must not grow a series for each for ever. */
  readonly #countedKeys = new Set<string>();
  readonly #sample: (draft: LedgerDraft) => void;
  #last: Promise<unknown> = Promise.resolve();

  constructor(deps: StepDeps) {
    this.#deps = deps;
    this.#sample = sampler(deps);
  }

  /** `edit` runs again whenever another worker's step comes first. A rerun signals even what did not change. */
  async run<T>(
    edit: (draft: LedgerDraft) => Promise<T>,
    { rerun = false, query }: { rerun?: boolean; query?: HeadQuery } = {},
  ): Promise<{ draft: LedgerDraft; result: T }> {
    // One at a time here, since two could only make each other start again.
    const stored = this.#last.then(() => this.#store(edit, query));
    this.#last = stored.catch(() => {});
    const { draft, result } = await stored;
    await this.#signal(draft, rerun);
    this.#logAndCount(draft);
    this.#sample(draft);
    return { draft, result };
  }

  async #store<T>(edit: (draft: LedgerDraft) => Promise<T>, query?: HeadQuery) {
    const { ledger, lossWatch, clock } = this.#deps;
    for (let lost = 0; ; lost++) {
      const draft = new LedgerDraft(this.#deps, await ledger.head(query), query?.jobId);
      lossWatch.saw(draft.head.epoch);
      const result = await edit(draft);
      if (draft.isEmpty) {
        if (lost > 0) await ledger.yieldTurn();
        return { draft, result };
      }
      draft.changes.timeline.push(...timelineOf(draft));
      if (await ledger.commit(draft.head, draft.changes, clock.asBeat())) return { draft, result };
      if (lost > 0) await sleep(Math.min(lost, 20));
    }
  }

  async #signal(draft: LedgerDraft, rerun: boolean): Promise<void> {
    const { automations, holdQueues, stageQueue, statusQueue, stateChanges } = this.#deps;
    const refs: Refs = new Multimap();
    const statuses: AutomationId[] = [];
    const staging: AutomationId[] = [];
    const waits: [AutomationId, number][] = [];
    const unchanged = rerun
      ? [...draft.entries].map(([id, after]) => [id, { before: undefined, after }] as const)
      : [];

    for (const [id, { before, after }] of [...draft.changes.entries, ...unchanged]) {
      if (before && after && hasOnlyDrifted(before, after)) continue;
      const moved = !before || !after || stampOf(before.verdict) !== stampOf(after.verdict);
      const edited = before !== undefined && before.spec !== after?.spec;
      const willHearBack = moved && after !== undefined && this.#collect(after.spec, refs);
      if (edited) this.#collectFormer(before.spec, refs);
      // A target's pass signals its Automations, so theirs need no job that would only compete with it.
      if (after && (!willHearBack || edited || !before)) statuses.push(id);
      if (after && needsLook(after.verdict) && (moved || !needsLook(before.verdict))) staging.push(id);
      if (moved && (!before || !after || isYetToRelease(before.verdict) !== isYetToRelease(after.verdict)))
        staging.push(...automations.restoringAfter(id));
      const wakeAt = after?.verdict.wakeAt;
      if (wakeAt !== undefined && wakeAt !== before?.verdict.wakeAt) waits.push([id, wakeAt]);
    }
    await Promise.all([
      ...[...holdQueues].map(([driver, queue]) => queue.signal(refs.get(driver))),
      ...waits.map(([id, at]) => stateChanges.wakeAt(id, at)),
    ]);
    await Promise.all([stageQueue.signal(staging), statusQueue.signal(statuses)]);
  }

  /** Adds a spec's targets. True if the pass of one of their levels is sure to signal its status. */
  #collect(spec: VerdictSpec, refs: Refs): boolean {
    const { automations, targets, trustedNamespaces } = this.#deps;
    const automation = automations.get(spec.id);
    if (automation?.generation !== spec.generation || !isReadable(automation)) {
      this.#collectFormer(spec, refs);
      return false;
    }
    let hasLevel = false;
    for (const [ref, actions] of targets.of(automation)) {
      for (const { driver, action } of actions) {
        refs.add(driver, ref);
        hasLevel ||= driver === "level" && mayAct(action, automation.namespace, trustedNamespaces);
      }
    }
    for (const ref of targets.heldBy(spec.id)) refs.add("level", ref);
    return hasLevel;
  }

  /** For a spec that the cache does not have: whatever it named, and whatever it holds. */
  #collectFormer({ id, targets: named, resized }: VerdictSpec, refs: Refs): void {
    for (const ref of this.#deps.targets.heldBy(id)) refs.add("level", ref);
    // A needless pass is harmless. But that of any driver except the level's costs requests.
    const byDriver = {
      level: named,
      resize: resized,
      power: named.filter((ref) => kindNameIn(ref) === "Node"),
    };
    for (const driver of DRIVER_NAMES) for (const ref of byDriver[driver]) refs.add(driver, ref);
  }

  #logAndCount(draft: LedgerDraft): void {
    const { log, metrics } = this.#deps;
    for (const { provider, key, from, to } of draft.keyChanges) {
      if (from === undefined || to === undefined || measureOf(provider, key)) continue;
      if (this.#countedKeys.size < KEYS_COUNTED) this.#countedKeys.add(`${provider}:${key}`);
      if (this.#countedKeys.has(`${provider}:${key}`)) metrics.stateTransitions.inc({ provider, key });
    }
    for (const change of notableChanges(draft)) log.info(change, "state changed");
    for (const { id, matching } of draft.flips)
      log.info({ automation: id }, matching ? "condition entered" : "condition exited");
  }
}

/** A UPS's number has moved without crossing a threshold, which nobody has to hear of. */
const hasOnlyDrifted = (before: Entry, after: Entry): boolean =>
  before.spec === after.spec &&
  before.verdict.revision === after.verdict.revision &&
  differOnlyInDrift(after.spec, before.verdict.known, after.verdict.known) &&
  isEqual({ ...before.verdict, known: after.verdict.known }, after.verdict);

const needsLook = (verdict: Verdict) => awaitsPods(verdict) || verdict.pending?.awaited !== undefined;

/** Changes that a person would want to see: not every tick of a sensor. */
function notableChanges({ movesAVerdict, keyChanges }: LedgerDraft): KeyChange[] {
  return keyChanges.filter(({ provider, key }) => movesAVerdict || valuesOf(provider, key));
}

function timelineOf(draft: LedgerDraft): TimelineEntry[] {
  const { date: at, jobId: job } = draft;
  return [
    ...notableChanges(draft)
      .slice(0, KEYS_IN_TIMELINE)
      .map(({ provider, key, from, to = "unknown" }): TimelineEntry => {
        return { at, kind: "state", text: `${provider}: ${key} is ${to}${from ? `, was ${from}` : ""}`, job };
      }),
    ...draft.flips.map(({ id, matching }): TimelineEntry => {
      const text = `${id} ${matching ? "matches" : "no longer matches"}`;
      return { at, kind: "automation", text, subject: id, onExit: !matching };
    }),
  ];
}
