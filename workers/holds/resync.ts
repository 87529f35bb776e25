import type { AutomationId } from "../../domain/automation/automation.ts";
import type { TargetRef } from "../../domain/holds/kinds/ref.ts";
import { inputsOf, isBehind, type Mode, type Outcome } from "../../domain/holds/outcome.ts";
import type { Verdict } from "../../domain/state/verdict.ts";
import { messageOf } from "../../infra/log.ts";
import type { Uses } from "../../infra/services.ts";
import { batched, inTurns } from "../../infra/timing.ts";
import type { Verdicts } from "../state/verdicts.ts";
import type { Driver, RunningDriver } from "./driver.ts";
import type { Holds, OutcomesByDriver } from "./holds.ts";
import type { Reader } from "./reader.ts";
import type { WatchedKinds } from "./watched-kinds.ts";

export interface ResyncDeps
  extends Uses<"ledger" | "automations" | "targets" | "levelWrites" | "clock" | "log"> {
  holds: Holds;
  reader: Reader;
  verdicts: Verdicts;
  watchedKinds: WatchedKinds;
  /** Signals the statuses that differ from what these facts call for. */
  resyncStatuses(verdicts: ReadonlyMap<AutomationId, Verdict>, outcomes: OutcomesByDriver): Promise<void>;
  settings: Mode & { resyncMs: number };
}

const GATHER_MS = 10;
/** Long enough for the pass that made a change to store its outcome. */
const ECHO_MS = 100;
/** In mid-shed a pass takes longer than that, and every worker would take its first write for drift. */
const LONGEST_YIELD_MS = 2_000;
const RESYNCS_PUT_OFF = 4;
/** How late a timer may be before it counts as lost. */
const TIMER_GRACE_MS = 5_000;

/** The net under every signal. It compares the caches with Redis, and adds jobs only for the difference. */
export class Resync {
  readonly #deps: ResyncDeps;

  constructor(deps: ResyncDeps) {
    this.#deps = deps;
  }

  /** Everything, in the order of the path: verdicts, holds, statuses. */
  async run(): Promise<void> {
    const { verdicts, levelWrites, settings, log } = this.#deps;
    const tolerate = (error: unknown) => log.warn({ error: messageOf(error) }, "a resync failed");
    await verdicts.resync().catch(tolerate);
    // In mid-shed it would find everything due, and signal it all a second time.
    await levelWrites.standBack(RESYNCS_PUT_OFF * settings.resyncMs);
    await this.#resyncWork().catch(tolerate);
  }

  /** Has each driver's watches signal its targets between resyncs. */
  startWatches(): void {
    const { holds, levelWrites, log } = this.#deps;
    for (const running of holds.running) {
      running.driver.watch.start({
        signal: batched(GATHER_MS, log, (refs: TargetRef[]) => running.queue.signal(refs)),
        signalIfDue: batched(ECHO_MS, log, async (refs: TargetRef[]) => {
          await levelWrites.standBack(LONGEST_YIELD_MS);
          await this.#signalChanged(running, refs);
        }),
      });
    }
  }

  async #resyncWork(): Promise<void> {
    const { holds, ledger, watchedKinds, resyncStatuses } = this.#deps;
    const [verdicts, outcomes] = await Promise.all([
      ledger.verdicts(),
      holds.outcomes(),
      holds.readOutOfReach(),
    ]);
    watchedKinds.update(outcomes.get("level")?.keys() ?? []);
    const outcomesOf = ({ name }: Driver) => outcomes.get(name) ?? new Map<TargetRef, Outcome>();
    for (const { driver, queue } of holds.running)
      await queue.signal(await this.#dueTargets(driver, outcomesOf(driver), verdicts));
    await resyncStatuses(verdicts, outcomes);
    for (const { driver, queue } of holds.running)
      await queue.signal((await driver.watch.findDrift?.(outcomesOf(driver))) ?? []);
  }

  async #dueTargets(
    driver: Driver,
    outcomes: ReadonlyMap<TargetRef, Outcome>,
    verdicts: ReadonlyMap<AutomationId, Verdict>,
  ): Promise<TargetRef[]> {
    const { automations, targets, log } = this.#deps;
    // Held targets are found by their marks too, so one that no spec names any more is not stranded.
    const marked = new Set(driver.watch.marked());
    const refs = new Set([...outcomes.keys(), ...marked]);
    await inTurns(automations.readable(), log, (automation) => {
      for (const ref of targets.refsOf([automation], driver.name)) refs.add(ref);
    });
    // The record of a target that has been deleted needs a pass to clear it.
    const recorded = await driver.outcomes.recordedRefs();
    const due = recorded.filter((ref) => !refs.has(ref) && targets.covers(ref) && !targets.get(ref));
    await inTurns(refs, log, (ref) => {
      if (this.#isDue(driver, ref, outcomes.get(ref), verdicts, marked)) due.push(ref);
    });
    return due;
  }

  async #signalChanged({ driver, queue }: RunningDriver, refs: readonly TargetRef[]): Promise<void> {
    const { targets, reader, ledger } = this.#deps;
    const ids = new Set(
      refs.flatMap((ref) => reader.candidates(ref, driver.watch.holdersOf(targets.get(ref)))),
    );
    const [outcomes, verdicts] = await Promise.all([driver.outcomes.read(refs), ledger.verdicts([...ids])]);
    const marked = new Set(driver.watch.marked(refs));
    const due = refs.filter((ref) => {
      const [target, outcome] = [targets.get(ref), outcomes.get(ref)];
      return (
        !(target && isBehind(target, outcome?.seen)) && this.#isDue(driver, ref, outcome, verdicts, marked)
      );
    });
    await queue.signal(due);
  }

  /** Whether a target, or anyone with a say in it, has changed since its last pass, or a timer of its is late. */
  #isDue(
    { name, watch }: Driver,
    ref: TargetRef,
    outcome: Outcome | undefined,
    verdicts: ReadonlyMap<AutomationId, Verdict>,
    marked: ReadonlySet<TargetRef>,
  ): boolean {
    const { targets, reader, settings, clock } = this.#deps;
    const target = targets.get(ref);
    const holders = watch.holdersOf(target, outcome);
    const found = reader.claimantsInCache({ ref, target, driver: name, holders }, verdicts);
    if (!outcome) return found.claimants.length > 0 || marked.has(ref);
    // No cache has a holder outside WATCH_NAMESPACE, so its inputs always differ: only a pass can see it go.
    return (
      outcome.inputs !== inputsOf(found, settings) ||
      (outcome.failure?.retryAt ?? Infinity) < clock.now() ||
      (outcome.wakeAt ?? Infinity) < clock.now() - TIMER_GRACE_MS ||
      watch.hasDrifted(ref, outcome)
    );
  }
}
