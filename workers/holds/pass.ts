import type { DriverName } from "../../domain/automation/action-types.ts";
import type { AutomationId } from "../../domain/automation/automation.ts";
import { earliest } from "../../domain/guards/findings.ts";
import {
  describeFailure,
  type Failure,
  failureAfter,
  mustWait,
  type RetryPolicy,
} from "../../domain/holds/budget.ts";
import { budgetOf, reportBehind, timeoutMsOf } from "../../domain/holds/claimant.ts";
import type { TargetRef } from "../../domain/holds/kinds/ref.ts";
import { inputsOf, type Mode, type Outcome } from "../../domain/holds/outcome.ts";
import { awaitsPods, stampOf } from "../../domain/state/verdict.ts";
import { isEqual } from "../../domain/status/merge-patch.ts";
import { hasStatus, KubeError, retryOnConflict } from "../../infra/kubernetes/errors.ts";
import { messageOf } from "../../infra/log.ts";
import { LoggedFailure } from "../../infra/queues/queues.ts";
import type { WaitAside } from "../../infra/queues/slots.ts";
import type { WorkQueue } from "../../infra/queues/work-queue.ts";
import type { Uses } from "../../infra/services.ts";
import { oneAtATime } from "../../infra/timing.ts";
import {
  type Attempt,
  ClaimFault,
  type Driver,
  type RunningDriver,
  type Seen,
  type Summary,
} from "./driver.ts";
import { EarlierReports, Interrupted } from "./earlier-reports.ts";
import type { Reader } from "./reader.ts";

export interface PassDeps
  extends Uses<
    | "automations"
    | "availability"
    | "lanes"
    | "notices"
    | "stageQueue"
    | "statusQueue"
    | "clock"
    | "log"
    | "metrics"
    | "signal"
  > {
  reader: Reader;
  settings: Mode & { retry: RetryPolicy };
}

/** A try that begins just before the deadline gets this long, so that endless conflicts do not read as a timeout. */
const LAST_TRY_MS = 1_000;

/** Processes each driver's queue: a job is one pass. */
export function startPasses(drivers: readonly RunningDriver[], deps: PassDeps): void {
  const { automations, statusQueue } = deps;
  const outOfTurn = new Map<DriverName, (ref: TargetRef) => Promise<void>>();
  const passOver: Attempt["passOver"] = async (ref, name) => outOfTurn.get(name)?.(ref);
  for (const running of drivers) {
    const pass = (ref: TargetRef, waitAside: WaitAside) =>
      new Pass(deps, { ...running, passOver }, ref, waitAside).run();
    // Such a pass may overlap with the job for its key. Every write is conditional, so one of them starts again.
    const passNow = async (ref: TargetRef) => void (await pass(ref, (wait) => wait()).catch(() => {}));
    outOfTurn.set(running.driver.name, oneAtATime(passNow));
    running.queue.processInSlots(running.driver.slots, pass, {
      byGroup: true,
      // `matching` must not wait for a slow target.
      onSlow: (ref) => statusQueue.signal(automations.interestedIn(ref)).catch(() => {}),
    });
  }
}

/**
 * The one pass: a job that brings one hold in line with the claims on it. It reads the target and its claims,
 * has the driver decide and write, stores the outcome and signals status.
 */
class Pass {
  readonly #deps: PassDeps;
  readonly #driver: Driver;
  readonly #queue: WorkQueue;
  readonly #passOver: Attempt["passOver"];
  readonly #ref: TargetRef;
  readonly #earlierReports: EarlierReports;
  readonly #startedAt = performance.now();
  #hasConflicted = false;

  constructor(
    deps: PassDeps,
    { driver, queue, passOver }: RunningDriver & Pick<Attempt, "passOver">,
    ref: TargetRef,
    waitAside: WaitAside,
  ) {
    this.#deps = deps;
    this.#driver = driver;
    this.#queue = queue;
    this.#passOver = passOver;
    this.#ref = ref;
    this.#earlierReports = new EarlierReports(deps.lanes, waitAside, deps.signal);
  }

  /** Gives what was decided and why. A failed attempt is thrown once it is stored, so that Bull Board shows it. */
  async run(): Promise<string> {
    const { reader, availability, clock } = this.#deps;
    const [driver, ref] = [this.#driver, this.#ref];
    if (!driver.outcomes.knows(ref)) return "skipped: this version does not know that kind, or it is off";

    // If the read fails, that is this attempt's failure, and the caches say enough to count and show it.
    let error: unknown;
    const first = await reader.read(driver, ref, driver.readsLive).catch((cause) => {
      error = cause;
      return reader.glance(driver, ref);
    });
    const { outcome: last, renewal } = first.stored;
    const previous = last?.failure && !driver.wasChanged(first) ? last.failure : undefined;
    const isResting = mustWait(previous, budgetOf(first.claimants, renewal), clock.now());
    // Claims at fault are only set aside, so their backoff need not hold up the others.
    if (isResting && last && !last.blamed) return this.#rest(first, last, previous);

    const timeoutMs = timeoutMsOf(first.claimants);
    const deadline = performance.now() + timeoutMs;
    // Waiting for earlier reports is not the target's time.
    const timeLeft = () => deadline + this.#earlierReports.waitedMs - performance.now();
    const options = () => ({ timeoutMs: Math.max(this.#hasConflicted ? LAST_TRY_MS : 1, timeLeft()) });
    const attempt: Attempt = { seen: first, writes: {}, options, passOver: this.#passOver };
    error ??= await retryOnConflict(
      (isRetry) => this.#decideAndApply(attempt, isRetry),
      () => timeLeft() > 0,
    ).catch((cause) => cause);

    const excuse = error instanceof Interrupted ? error.message : await availability.excuse(error);
    const summary = driver.summarize(attempt, error !== undefined);
    // Whoever held it when the pass began has to hear of it too.
    const seen = { ...attempt.seen, holders: [...first.holders, ...attempt.seen.holders] };
    if (excuse) {
      if (summary.madeProgress) await this.#store(seen, summary, { failure: previous });
      await this.#queue.signal([ref]);
      return excuse;
    }

    const blamed = error instanceof ClaimFault ? error.blamed : undefined;
    const isNewFailure = error !== undefined && !(blamed && isResting);
    const failure = isNewFailure
      ? this.#failureAfter(previous, this.#describe(error, timeoutMs), attempt.seen, summary)
      : undefined;
    await this.#store(seen, summary, { failure: failure ?? (blamed && previous), blamed }, failure);
    this.#logAndCount(attempt.seen, summary, failure);
    if (failure) throw new LoggedFailure(describeFailure(failure));
    return summary.text;
  }

  /** One try. After a conflict it starts again from a live read. */
  async #decideAndApply(attempt: Attempt, isRetry: boolean): Promise<void> {
    const { automations, settings } = this.#deps;
    const driver = this.#driver;
    this.#hasConflicted ||= isRetry;
    if (isRetry || (!attempt.seen.live && driver.needsLiveRead?.(attempt.seen)))
      await this.#reread(attempt, true);

    const decision = await driver.decide(attempt.seen, attempt.options());
    attempt.decision = decision;
    if (!decision) return;
    if (decision.awaitsReports && (await this.#earlierReports.waitFor(attempt.seen.claimants))) {
      await this.#reread(attempt, attempt.seen.live);
      return this.#decideAndApply(attempt, false);
    }

    if (settings.dryRun) await driver.inspect?.(attempt, decision);
    else {
      for (const { id, automation } of attempt.seen.claimants)
        if (decision.needFinalizer.includes(id))
          await automations.ensureFinalizer(automation, attempt.options());
      await driver.apply(attempt, decision);
    }
    if (decision.fault) throw decision.fault;
  }

  async #reread(attempt: Attempt, live: boolean): Promise<void> {
    attempt.seen = await this.#deps.reader.read(this.#driver, this.#ref, live, attempt.options());
    attempt.decision = undefined;
  }

  /** During a backoff. The last outcome now stands for these verdicts too, or status would wait for a pass for ever. */
  async #rest(seen: Seen, last: Outcome, failure: Failure): Promise<string> {
    const stamps = new Map(seen.claimants.map(({ id, stamp }) => [id, stamp]));
    const claims = last.claims.map((claim) => ({ ...claim, stamp: stamps.get(claim.id) ?? claim.stamp }));
    const outcome = { ...last, claims, at: last.at && this.#deps.clock.now(), wakeAt: undefined };
    await this.#store(seen, { outcome, record: seen.stored.record, isOver: false, notices: [] }, { failure });
    return `nothing has changed since: ${describeFailure(failure)}`;
  }

  #describe(error: unknown, timeoutMs: number): string {
    const [ref, message] = [this.#ref, messageOf(error)];
    if (hasStatus(error, 403) && /cannot \w+ resource/.test(message))
      return `target ${ref} not reachable with current RBAC (${this.#driver.permissionHint(ref)}): ${message}`;
    if (error instanceof KubeError && error.timedOut) return `${ref}: timed out after ${timeoutMs / 1_000}s`;
    return message.includes(ref) ? message : `${ref}: ${message}`;
  }

  #failureAfter(
    previous: Failure | undefined,
    error: string,
    { claimants, stored }: Seen,
    { releasing }: Summary,
  ) {
    const { settings, clock } = this.#deps;
    const budget = budgetOf(claimants, stored.renewal);
    const deleting = claimants.some(({ automation, holder }) => automation.deleting && holder);
    return failureAfter(previous, { error, budget, now: clock.now(), releasing, deleting }, settings.retry);
  }

  /** Stores the outcome, and arranges whatever has to follow it. */
  async #store(
    seen: Seen,
    summary: Pick<Summary, "outcome" | "record" | "isOver" | "news" | "notices">,
    trouble: Pick<Outcome, "failure" | "blamed">,
    newFailure?: Failure,
  ): Promise<void> {
    const { automations, notices, stageQueue, statusQueue, settings, clock } = this.#deps;
    const [ref, last, { exemption }] = [this.#ref, seen.stored.outcome, seen];
    const exists = (id: AutomationId) => automations.get(id) !== undefined;
    // While a timer is pending, no later one is set: its own pass sets the next, and two would keep breeding.
    const pending = (last?.wakeAt ?? 0) > clock.now() ? last?.wakeAt : undefined;
    const wakeAt = earliest([summary.outcome.wakeAt, exemption?.wakeAt, pending]);
    const outcome =
      summary.isOver && !trouble.failure
        ? undefined
        : { ...summary.outcome, ...trouble, exemption, wakeAt, inputs: inputsOf(seen, settings) };
    const text = newFailure ? `${ref}: ${describeFailure(newFailure)}` : summary.news;
    const sort = newFailure
      ? ({ kind: "failure" } as const)
      : ({ kind: "target", onExit: summary.outcome.heldBy.length === 0 } as const);
    const result = {
      outcome,
      notices: summary.notices.filter(([id]) => exists(id)),
      timeline: text ? [{ ...sort, at: clock.date(), text, subject: ref }] : [],
    };
    const version = await this.#driver.outcomes.store(ref, seen.stored, summary.record, result);
    if (version === undefined) await notices.add(result.notices);

    // The signal for a change made meanwhile may have gone to another worker, if this one was frozen.
    if (version === undefined || (version !== seen.stored.ledgerVersion && (await this.#hasMoved(seen))))
      await this.#queue.signal([ref]);
    if (trouble.failure) await this.#setRetryTimer(trouble.failure);
    if (outcome && wakeAt !== undefined) await this.#queue.signalAt(ref, wakeAt, "look again");

    // A machine is polled, and the time of its next look is nothing that status shows.
    if (isEqual(outcome, last && { ...last, wakeAt }) && result.notices.length === 0) return;
    const concerned = [...summary.outcome.claims, ...(last?.claims ?? [])].map(({ id }) => id);
    concerned.push(...seen.holders.filter(exists));
    await Promise.all([
      stageQueue.signal(seen.claimants.flatMap(({ id, verdict }) => (awaitsPods(verdict) ? id : []))),
      statusQueue.signal(concerned.filter((id) => automations.covers(id))),
    ]);
  }

  /** Whether a verdict that bears on the target has changed since it was read. */
  async #hasMoved({ claimants, stored }: Seen): Promise<boolean> {
    const ids = claimants.map(({ id }) => id);
    const { verdicts } = await this.#driver.outcomes.load(this.#ref, ids);
    const stamps = new Map([...verdicts].map(([id, verdict]) => [id, stampOf(verdict)]));
    return (
      claimants.some(({ id, stamp }) => stamps.get(id) !== stamp) ||
      [...stamps.keys()].some((id) => !stored.verdicts.has(id) && !ids.includes(id))
    );
  }

  async #setRetryTimer({ retryAt, attempts, spent }: Failure): Promise<void> {
    const why = spent ? "a new budget for its release" : `attempt ${attempts + 1}`;
    if (retryAt !== undefined) await this.#queue.signalAt(this.#ref, retryAt, why);
  }

  #logAndCount({ claimants, stored }: Seen, summary: Summary, failure: Failure | undefined): void {
    const { log, metrics, clock } = this.#deps;
    const [target, { noun }] = [this.#ref, this.#driver];
    if (failure) {
      const { attempts, error } = failure;
      log.warn({ target, result: describeFailure(failure), attempts, error }, `${noun} failed`);
    } else if (summary.news) log.info({ target, result: summary.text }, `${noun} written`);
    else log.debug({ target, result: summary.text }, `${noun} unchanged`);

    const { type, onExit, moved, reversalsDisagree } = summary.metrics;
    const label = failure ? undefined : summary.metrics.label;
    if (label) metrics.arbitrations.inc({ outcome: label });
    if (reversalsDisagree) metrics.reversalDisagreements.inc();
    if (type && (label || failure)) {
      const skipped = label === "withheld" || label === "declined";
      const result = failure ? "error" : skipped ? "skipped" : "success";
      metrics.actions.inc({ type, kind: "desired_state", result, on_exit: String(onExit) });
      metrics.actionDuration.observe({ type }, (performance.now() - this.#startedAt) / 1_000);
    }
    const report = moved && reportBehind(claimants, stored.outcome?.failure ? [] : stored.outcome?.claims);
    if (report)
      metrics.reactionLatency.observe(
        { provider: report.provider },
        (clock.now() - report.acceptedAt) / 1_000,
      );
  }
}
