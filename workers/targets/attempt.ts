import type { Effect } from "../../domain/arbitration/explain.ts";
import { isAnnotatedWith } from "../../domain/arbitration/hold.ts";
import { isBehind } from "../../domain/arbitration/outcome.ts";
import { timeoutMsOf } from "../../domain/arbitration/participant.ts";
import { intentsOf } from "../../domain/automation/intents.ts";
import type { Target } from "../../domain/targets/target.ts";
import { hasStatus, KubeError } from "../../infra/kubernetes/errors.ts";
import type { EarlierReports } from "../backlog.ts";
import type { WorkerContext } from "../context.ts";
import { Superseded } from "../finalizer.ts";
import type { Guards } from "../guards-port.ts";
import { decide, type Ruling } from "./decide.ts";
import { type Situation, survey } from "./situation.ts";
import { Writer } from "./writer.ts";

/** One of a target's five attempts: decide and write, again after each conflict, until the time is up. */
export class Attempt {
  situation: Situation;
  ruling?: Ruling;
  writer?: Writer;
  readonly effect: Effect;
  readonly timeoutMs: number;
  readonly #context: WorkerContext & { guards: Guards };
  readonly #earlierReports: EarlierReports;
  readonly #deadline: number;

  constructor(
    context: WorkerContext & { guards: Guards },
    situation: Situation,
    earlierReports: EarlierReports,
  ) {
    this.#context = context;
    this.#earlierReports = earlierReports;
    this.situation = situation;
    this.effect = {
      holdersBefore: situation.hold?.claimants ?? [],
      wroteLevel: false,
      wroteAnnotations: false,
    };
    this.timeoutMs = timeoutMsOf(situation.participants);
    this.#deadline = performance.now() + this.timeoutMs;
  }

  async run(): Promise<void> {
    for (let reread = !this.#canTrustCache(); ; ) {
      if (reread)
        await this.#look(await this.#context.targets.readLive(this.situation.ref, this.#options()), true);
      const { situation } = this;
      const { target } = situation;
      if (!target) return this.#failIfNamed();

      this.ruling = await decide(this.#context, situation, target, this.#options());
      const { decision } = this.ruling;
      const rises =
        decision.kind === "release" || (decision.kind === "hold" && decision.level > target.level);
      // A report replayed from an older Redis file must be weighed against a claim before that is recorded.
      if ((rises || situation.unrecorded) && (await this.#earlierReports.waitFor(situation.participants))) {
        // The wait may have been long, so the target is taken afresh too.
        reread = situation.live;
        if (!reread) await this.#look(this.#context.targets.get(target.ref), false);
        reread ||= !this.#canTrustCache();
        continue;
      }
      try {
        return await this.#write({ ...situation, target }, this.ruling);
      } catch (error) {
        if (!(error instanceof Superseded || hasStatus(error, 404, 409))) throw error;
        if (this.#timeLeft() <= 0) throw error;
        reread = true;
      }
    }
  }

  async #write(situation: Situation & { target: Target }, { decision }: Ruling): Promise<void> {
    // A release that was cut short by a conflict finds only leftovers the second time, but is still a release.
    if (decision.kind !== "leave" || !this.effect.wroteLevel) this.effect.decision = decision;
    if (!this.effect.wroteLevel && !this.effect.wroteAnnotations) {
      this.effect.holdersBefore = situation.hold?.claimants ?? [];
    }
    if (this.#context.settings.dryRun) {
      this.effect.withheld = "this install is a dry run";
      return;
    }
    const { participants, unreadable } = situation;
    if (
      participants.length === 0 &&
      unreadable.length > 0 &&
      !unreadable.some((id) => this.#context.automations.covers(id))
    ) {
      this.effect.withheld = "its holders are outside WATCH_NAMESPACE";
      return;
    }
    this.writer = new Writer(this.#context, situation, this.effect, () => this.#options());
    await this.writer.carryOut(decision);
  }

  async #look(target: Target | undefined, live: boolean): Promise<void> {
    this.situation = await survey(this.#context, { ref: this.situation.ref, target, live }, this.#options());
    this.ruling = undefined;
    this.writer = undefined;
  }

  /** Waiting for earlier reports is not the target's time. */
  #timeLeft(): number {
    return this.#deadline + this.#earlierReports.waitedMs - performance.now();
  }

  #options() {
    return { timeoutMs: Math.max(1, this.#timeLeft()) };
  }

  /** A target that is gone needs no release, so it only fails an Automation that still wants it. */
  #failIfNamed(): void {
    const { ref, participants } = this.situation;
    const wanted = participants.some(
      ({ automation }) => !automation.deleting && intentsOf(automation).named.has(ref),
    );
    if (wanted) throw new KubeError(`target ${ref} not found`, { status: 404 });
  }

  /** A write from a stale copy only conflicts. The danger is deciding, from one, that there is nothing to write. */
  #canTrustCache(): boolean {
    const { ref, target, file, hold, unrecorded } = this.situation;
    if (!target || unrecorded || isBehind(target, file.outcome?.seen)) return false;
    const interrupted = file.record?.claim !== undefined && file.record.claim.level === undefined;
    return !interrupted && this.#context.targets.covers(ref) && (!hold || isAnnotatedWith(target, hold));
  }
}
