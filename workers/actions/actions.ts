import { randomUUID } from "node:crypto";
import { nextStep, type SendPolicy, type Step, withLatestFlip } from "../../domain/actions/next-step.ts";
import { occasionOf } from "../../domain/actions/occasion.ts";
import {
  describeOccurrence,
  eventFor,
  isSameOccurrence,
  type SendResult,
  TRANSITION_BUDGET_MS,
  withProgress,
  withResult,
} from "../../domain/actions/progress.ts";
import type { Automation, AutomationId } from "../../domain/automation/automation.ts";
import type { EdgeActionStatus, Occurrence, SendProgress } from "../../domain/automation/status.ts";
import type { EventNote } from "../../domain/holds/outcome.ts";
import { OutageOver } from "../../infra/actions/cluster.ts";
import { deliver } from "../../infra/actions/sender.ts";
import type { Senders } from "../../infra/actions/senders.ts";
import { retryOnConflict } from "../../infra/kubernetes/errors.ts";
import { regardingAutomation } from "../../infra/kubernetes/events.ts";
import { messageOf } from "../../infra/log.ts";
import { LoggedFailure } from "../../infra/queues/queues.ts";
import type { WorkQueue } from "../../infra/queues/work-queue.ts";
import type { Uses } from "../../infra/services.ts";
import { sleep, within } from "../../infra/timing.ts";
import { readSurroundings, type SurroundingsDeps } from "./surroundings.ts";

/** These jobs mostly wait on someone else's server. With few slots, hung destinations would hold up the rest. */
const CONCURRENCY = 1_000;

/** Processes the `actions` queue. Gives `handOn`, which adds a job if a status's occurrences call for one now. */
export function startActions(queue: WorkQueue, deps: RunDeps): (automation: Automation) => Promise<void> {
  const { policy, clock } = deps;
  const wake = (id: AutomationId, at: number) =>
    queue.signalAt(id, at, "try an unreachable destination again");

  // Redis keeps an Automation's jobs apart, but forgets an active one if it is emptied.
  const running = new Set<AutomationId>();
  queue.process(async (id) => {
    if (running.has(id)) return "An earlier job is still sending.";
    running.add(id);
    try {
      const { done, failures, until } = await new ActionRun(deps, id).work();
      if (until !== undefined) await wake(id, until);
      // Last, since a job that fails does nothing more. Bull Board shows this text as its cause.
      if (failures.length > 0) throw new LoggedFailure([...failures, ...done].join("\n"));
      return done.length > 0 ? done : "Nothing was due.";
    } finally {
      running.delete(id);
    }
  }, CONCURRENCY);

  return async (automation) => {
    const step = nextStep(automation, policy, clock.now(), undefined, clock);
    if (step.kind !== "wait") await queue.signal([automation.id], describeOccurrence(step.occurrence));
    else if (step.until !== undefined) await wake(automation.id, step.until);
  };
}

export interface RunDeps
  extends SurroundingsDeps,
    Uses<"automations" | "availability" | "sends" | "recordEvent" | "log" | "metrics" | "signal"> {
  senders: Senders;
  policy: SendPolicy;
}

type StepOf<Kind> = Extract<Step, { kind: Kind }>;

const METRIC_RESULTS = { Success: "success", Failed: "error", Skipped: "skipped" };
const STORE_RETRY_MS = 2_000;
const MARK_PATIENCE_MS = 1_000;
const RESTORED: SendResult = {
  status: "Skipped",
  reason: "its turn had already come before status was restored from a backup",
};

/** What one job did, in the words of its Events, and when something is next due. */
interface RunReport {
  done: string[];
  failures: string[];
  until?: number;
}

/** One job: works through an Automation's occurrences until none has anything due. */
export class ActionRun {
  readonly #deps: RunDeps;
  readonly #id: AutomationId;
  /** Tells this run's marks from those that a crash left behind. */
  readonly #name = randomUUID().slice(0, 8);
  readonly #report: RunReport = { done: [], failures: [] };

  constructor(deps: RunDeps, id: AutomationId) {
    this.#deps = deps;
    this.#id = id;
  }

  async work(): Promise<RunReport> {
    const { availability, signal } = this.#deps;
    for (;;) {
      try {
        return await retryOnConflict(
          () => this.#workThrough(),
          () => true,
        );
      } catch (error) {
        if (signal.aborted || !(error instanceof OutageOver || (await availability.waitIfOutage(error))))
          throw error;
      }
    }
  }

  async #workThrough(): Promise<RunReport> {
    let automation = await this.#deps.automations.readLive(this.#id);
    while (automation) {
      const step = await this.#decide(automation);
      if (step.kind === "wait") return { ...this.#report, until: step.until };
      automation = await (step.kind === "send"
        ? this.#send(automation, step)
        : this.#settle(automation, step));
    }
    return this.#report;
  }

  async #decide(automation: Automation): Promise<Step> {
    const { ledger, policy, clock } = this.#deps;
    const verdict = (await ledger.verdicts([this.#id])).get(this.#id);
    return nextStep(withLatestFlip(automation, verdict), policy, clock.now(), this.#name, clock);
  }

  async #settle(automation: Automation, { occurrence, results }: StepOf<"settle">): Promise<Automation> {
    const settled = results.map(({ index, send, action, result }) => {
      const destination =
        action && this.#deps.senders[action.type]?.destinationOf(action, automation.namespace);
      return { index, send: this.#withResult(send, { destination, ...result }, occurrence) };
    });
    const sends = settled.reduce((all, { index, send }) => all.with(index, send), occurrence.sends);
    const written = await this.#write(automation, { ...occurrence, sends });
    for (const { send } of settled) await this.#logAndRecord(automation, send);
    return written;
  }

  async #send(read: Automation, step: StepOf<"send">): Promise<Automation | undefined> {
    const { occurrence, index, send, action } = step;
    const sender = this.#deps.senders[action.type];
    if (!sender) throw new Error(`${action.type} has no sender`);
    const prepared = await sender.prepare(
      action,
      occasionOf(read, occurrence, await readSurroundings(this.#deps, read)),
    );
    const { destination } = prepared;

    let automation = read;
    let result: SendResult;
    let tookMs = 0;
    const { sends, metrics } = this.#deps;
    const slot = [index, send.result?.attempts ?? 0, occurrence.stage ?? []].flat().join(":");
    const mark = { transition: occurrence.transition, slot };
    const earlier = await sends.lookUp(read, mark);
    if ("refusal" in prepared) result = { status: "Failed", reason: prepared.refusal };
    else if (earlier === "superseded" || (earlier === "begun" && !prepared.repeatable)) result = RESTORED;
    else {
      if (!prepared.repeatable) {
        const marked = { ...send, begun: { by: this.#name, destination } };
        automation = await this.#write(read, { ...occurrence, sends: occurrence.sends.with(index, marked) });
      }
      // A Redis that is full or away must not stop a send that status has already marked.
      await within(
        MARK_PATIENCE_MS,
        sends.begin(read, mark).catch(() => {}),
      );
      const startedAt = performance.now();
      result = await deliver(prepared, TRANSITION_BUDGET_MS - (send.retry ? 0 : (occurrence.spentMs ?? 0)));
      tookMs = performance.now() - startedAt;
      metrics.actionDuration.observe({ type: action.type }, tookMs / 1_000);
    }

    const progress = this.#withResult(send, { ...result, destination }, occurrence);
    const stored = await this.#store(automation, step, progress, send.retry ? 0 : Math.round(tookMs));
    // An unreachable destination is told of when the wait begins and when it ends.
    if (!send.retry || !progress.retry) await this.#logAndRecord(automation, progress);
    else if (progress.result) this.#note(progress.result);
    return stored;
  }

  #withResult(send: SendProgress, result: SendResult, { matching }: Occurrence): SendProgress {
    const { clock } = this.#deps;
    return withResult(send, result, !matching, clock.now(), clock);
  }

  /** Only this process knows the result, and a fresh start would send again. So it insists. */
  async #store(
    known: Automation,
    { occurrence, index }: StepOf<"send">,
    progress: SendProgress,
    tookMs: number,
  ) {
    const { automations, availability, log, signal } = this.#deps;
    const store = async (isStale: boolean) => {
      const automation = isStale ? await automations.readLive(this.#id) : known;
      const stored = automation?.status.occurrences?.find((each) => isSameOccurrence(each, occurrence));
      if (!stored || automation?.uid !== known.uid) return automation;
      const sends = (stored.sends ?? occurrence.sends).with(index, progress);
      return this.#write(automation, { ...stored, sends, spentMs: (stored.spentMs ?? 0) + tookMs });
    };
    for (let hasFailed = false; ; hasFailed = true) {
      try {
        return await retryOnConflict(
          (isRetry) => store(isRetry || hasFailed),
          () => true,
        );
      } catch (error) {
        if (signal.aborted) throw error;
        if (await availability.waitIfOutage(error)) continue;
        log.warn(
          { automation: this.#id, error: messageOf(error) },
          "could not store an edge action's result",
        );
        await sleep(STORE_RETRY_MS, signal);
      }
    }
  }

  #write(automation: Automation, occurrence: Occurrence): Promise<Automation> {
    const { occurrences = null, edgeActions } = withProgress(automation, occurrence);
    return this.#deps.automations.patchStatus(automation, { occurrences, edgeActions });
  }

  /** Adds a result to the job's own report, and gives its Event. */
  #note(result: EdgeActionStatus): EventNote {
    const event = eventFor(result, this.#deps.senders[result.type]?.verb ?? "delivered to");
    this.#report[result.status === "Failed" ? "failures" : "done"].push(event.message);
    return event;
  }

  async #logAndRecord(automation: Automation, { result }: SendProgress): Promise<void> {
    if (!result) return;
    const { log, metrics, recordEvent } = this.#deps;
    const { type, status, reason, destination, attempts, onExit = false } = result;
    const event = this.#note(result);
    metrics.actions.inc({ type, kind: "edge", result: METRIC_RESULTS[status], on_exit: String(onExit) });
    const fields = { automation: this.#id, type, status, destination, attempts, reason };
    log[status === "Failed" ? "warn" : "info"](fields, "edge action");
    await recordEvent(regardingAutomation(automation), event);
  }
}
