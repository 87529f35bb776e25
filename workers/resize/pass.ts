import { failureAfter, mustWait } from "../../domain/arbitration/budget.ts";
import { inputsOf } from "../../domain/arbitration/outcome.ts";
import type { Participant } from "../../domain/arbitration/participant.ts";
import type { WorkloadObject } from "../../domain/resize/objects.ts";
import type { ResizeOutcome } from "../../domain/resize/outcome.ts";
import { isWorkload, type OwnerRef } from "../../domain/resize/owners.ts";
import { addressOf } from "../../domain/targets/ref.ts";
import { readTarget } from "../../domain/targets/target.ts";
import { hasStatus, isConflict } from "../../infra/kubernetes/errors.ts";
import { targetPath } from "../../infra/kubernetes/paths.ts";
import { messageOf } from "../../infra/log.ts";
import { LoggedFailure } from "../../infra/queues/queues.ts";
import type { EarlierReports } from "../backlog.ts";
import { ensureFinalizer, Superseded } from "../finalizer.ts";
import { goAgainAfter } from "../outage.ts";
import { type Announcement, announcementOf } from "./announce.ts";
import { apply, inspect } from "./apply.ts";
import { conclude, outcomeOf, outcomeOfFailure, recordHolders } from "./conclude.ts";
import type { ResizeContext } from "./context.ts";
import { observePass, type Reached } from "./observe.ts";
import { currentQuestion, partiesOf, questionOf } from "./question.ts";
import { type Survey, surveyOf } from "./survey.ts";

/** Undefined while a failure's backoff lasts. There is no outcome once nothing names or holds the workload. */
type Result = { outcome?: ResizeOutcome; announcement: Announcement; reached?: Reached } | undefined;

/** One job of `resizes`: it reads a workload's claims and pods, brings them in line, and stores what it found. */
export class ResizePass {
  readonly #context: ResizeContext;
  readonly #ref: OwnerRef;
  readonly #previous?: ResizeOutcome;
  readonly #renewal: string;
  readonly #earlierReports: EarlierReports;
  readonly #startedAt: number;
  #participants: readonly Participant[] = [];
  #survey?: Survey;

  constructor(
    context: ResizeContext,
    ref: OwnerRef,
    file: { outcome?: ResizeOutcome; renewal: string },
    earlierReports: EarlierReports,
  ) {
    this.#earlierReports = earlierReports;
    this.#context = context;
    this.#ref = ref;
    this.#startedAt = context.clock.now();
    this.#previous = file.outcome;
    this.#renewal = file.renewal;
  }

  /** Gives the job's result. A failed attempt is thrown once it is stored, so that Bull Board shows it. */
  async run(): Promise<string> {
    const { work, log } = this.#context;
    const [ref, previous] = [this.#ref, this.#previous];
    let result: Result;
    try {
      result = await this.#attempt();
    } catch (error) {
      const postponed = await goAgainAfter(error, this.#context, work.resizes, ref);
      if (postponed) return postponed;
      result = await this.#failedEarly(error);
    }
    if (!result) return this.#rest();

    const { outcome, announcement, reached } = result;
    const failure = outcome?.failure === previous?.failure ? undefined : outcome?.failure;
    if (failure)
      announcement.timeline.push({
        at: this.#context.clock.date(),
        kind: "failure",
        text: `${ref}: ${failure.error}`,
      });
    await conclude(this.#context, ref, { outcome, previous }, announcement);

    const onExit = !this.#survey?.claims.length;
    observePass(this.#context, reached, { failed: Boolean(failure), onExit, startedAt: this.#startedAt });
    if (!failure) return announcement.summary;
    log.warn({ target: ref, attempts: failure.attempts, error: failure.error }, "resize failed");
    throw new LoggedFailure(failure.error);
  }

  /** The timer that fired may have stood in for the retry's, and a resync must see that this look was taken. */
  async #rest(): Promise<string> {
    const previous = this.#previous;
    const outcome = previous && { ...previous, at: this.#startedAt, wakeAt: undefined };
    await conclude(this.#context, this.#ref, { outcome, previous }, { notices: [], timeline: [] });
    return "waiting after a failure";
  }

  /** A conflict starts the whole decision again, for as long as the action's timeout allows. */
  async #attempt(): Promise<Result> {
    const { clock } = this.#context;
    for (;;) {
      const survey = await this.#read();
      // Claims at fault are only set aside, so their backoff need not hold up the others.
      if (!this.#previous?.blamed && this.#isResting()) return undefined;
      try {
        await this.#protectClaimants(survey);
        await recordHolders(this.#context, survey);
        return await this.#carryOut(survey);
      } catch (error) {
        const deadline = this.#startedAt + this.#earlierReports.waitedMs + survey.timeoutMs;
        if (!(error instanceof Superseded || isConflict(error)) || clock.now() >= deadline) throw error;
      }
    }
  }

  async #protectClaimants({ participants }: Survey): Promise<void> {
    const { automations, settings } = this.#context;
    for (const { automation, claiming } of settings.dryRun ? [] : participants) {
      if (claiming.length > 0) await ensureFinalizer(automations, automation);
    }
  }

  async #read(): Promise<Survey> {
    const { kube, targets } = this.#context;
    const ref = this.#ref;
    const object = isWorkload(ref) ? await kube.find<WorkloadObject>(targetPath(ref)) : undefined;
    const target = object && targets.remember(readTarget(addressOf(ref).kind, object));
    const question = await currentQuestion(this.#context, ref, target, this.#previous);
    const parties = await partiesOf(this.#context, question, this.#earlierReports);
    this.#participants = parties.participants;
    this.#survey = surveyOf(this.#context, ref, object, parties, this.#previous);
    return this.#survey;
  }

  async #carryOut(survey: Survey): Promise<Result> {
    const context = this.#context;
    const { ref, object, participants, fold, held } = survey;
    const applied = await (context.settings.dryRun ? inspect : apply)(context, survey);
    const outcome: ResizeOutcome = { ...outcomeOf(context, survey, applied), at: this.#startedAt };

    const blamed = object
      ? fold.offers.flatMap(({ claimant, fault }) => (fault ? claimant : []))
      : participants.flatMap(({ id, automation }) => (automation.deleting ? [] : id));
    if (applied.error !== undefined) {
      if (await context.availability.waitedOut(applied.error)) outcome.wakeAt = this.#context.clock.now();
      else
        outcome.failure = this.#failure(applied.error, applied.restoring || Boolean(outcome.releasePending));
    } else if (blamed.length > 0) {
      const fault = object
        ? `${ref} ${fold.offers.find(({ fault }) => fault)?.fault}`
        : `target ${ref} not found`;
      outcome.blamed = blamed;
      outcome.failure = this.#isResting() ? this.#previous?.failure : this.#failure(fault, false);
    }
    const isOver =
      !held &&
      participants.length === 0 &&
      !outcome.failure &&
      !applied.pods.some(({ hasRecord }) => hasRecord);
    return {
      outcome: isOver ? undefined : outcome,
      announcement: announcementOf(survey, applied, context.clock),
      reached: { survey, applied },
    };
  }

  async #failedEarly(error: unknown): Promise<Result> {
    const { participants, targets, ledger } = this.#context;
    const [ref, previous] = [this.#ref, this.#previous];
    const target = isWorkload(ref) ? targets.get(ref) : undefined;
    if (!this.#survey && isWorkload(ref)) {
      const question = questionOf(ref, target, previous);
      const verdicts = await ledger.verdicts(participants.candidates(ref, question.holders));
      this.#participants = participants.fromCache(question, verdicts).participants;
    }
    if (this.#isResting()) return undefined;
    const found = outcomeOfFailure(ref, target, this.#participants, previous);
    const outcome = {
      ...found,
      at: this.#startedAt,
      failure: this.#failure(error, Boolean(found.releasePending)),
    };
    return { outcome, announcement: { summary: "failed", notices: [], timeline: [] } };
  }

  /** The inputs that attempts are counted against. Reactor's own annotations are not among them. */
  #budget(): string {
    const { object, surroundings, held } = this.#survey ?? {};
    const { template, replicas } = surroundings?.workload ?? {};
    return JSON.stringify([
      inputsOf(this.#participants),
      this.#renewal,
      object?.metadata.uid,
      replicas,
      template,
      held?.cells,
    ]);
  }

  #isResting(): boolean {
    return mustWait(this.#previous?.failure, this.#budget(), this.#context.clock.now());
  }

  #failure(cause: unknown, releasing: boolean) {
    const isForbidden = hasStatus(cause, 403) && / cannot \w+ resource /.test(cause.message);
    const hint = isForbidden
      ? `target ${this.#ref} not reachable with current RBAC (resize.enabled=true): `
      : "";
    const attempt = {
      error: hint + messageOf(cause),
      budget: this.#budget(),
      now: this.#context.clock.now(),
      releasing,
    };
    return failureAfter(this.#previous?.failure, attempt, this.#context.settings.retry);
  }
}
