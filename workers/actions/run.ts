import { randomUUID } from "node:crypto";
import { eventFor } from "../../domain/actions/announcement.ts";
import { nextStep, type Step, withLatestFlip } from "../../domain/actions/next-step.ts";
import { occasionOf } from "../../domain/actions/occasion.ts";
import {
  concluded,
  type Outcome,
  TRANSITION_BUDGET_MS,
  withProgress,
} from "../../domain/actions/progress.ts";
import type { Automation, AutomationId } from "../../domain/automation/automation.ts";
import type { Occurrence, SendProgress } from "../../domain/automation/occurrences.ts";
import { OutageOver } from "../../infra/actions/cluster.ts";
import { deliver } from "../../infra/actions/deliver.ts";
import type { Senders } from "../../infra/actions/senders.ts";
import { isConflict } from "../../infra/kubernetes/errors.ts";
import { regardingAutomation } from "../../infra/kubernetes/events.ts";
import { messageOf } from "../../infra/log.ts";
import { Sends } from "../../infra/redis/sends.ts";
import { sleep, within } from "../../infra/sleep.ts";
import type { WorkerContext } from "../context.ts";

type StepOf<Kind> = Extract<Step, { kind: Kind }>;

const METRIC_RESULTS = { Success: "success", Failed: "error", Skipped: "skipped" };
const STORE_RETRY_MS = 2_000;
const MARK_PATIENCE_MS = 1_000;
const RESTORED: Outcome = {
  status: "Skipped",
  reason: "its turn had already come before status was restored from a backup",
};

/** One job: works through an Automation's occurrences until none has anything due. */
export class ActionRun {
  readonly #context: WorkerContext;
  readonly #senders: Senders;
  readonly #id: AutomationId;
  /** Tells this run's marks from those that a crash left behind. */
  readonly #name = randomUUID().slice(0, 8);
  readonly #done: string[] = [];

  constructor(context: WorkerContext, senders: Senders, id: AutomationId) {
    this.#context = context;
    this.#senders = senders;
    this.#id = id;
  }

  /** Says what was done, and when something is next due. */
  async work(): Promise<{ done: string[]; until?: number }> {
    const { automations, availability, signal } = this.#context;
    let automation: Automation | undefined;
    for (;;) {
      try {
        automation ??= await automations.readLive(this.#id);
        const step: Step = automation ? await this.#decide(automation) : { kind: "wait" };
        if (step.kind === "wait" || !automation) return { ...step, done: this.#done };
        automation = await (step.kind === "send"
          ? this.#send(automation, step)
          : this.#settle(automation, step));
      } catch (error) {
        automation = undefined;
        if (isConflict(error)) continue;
        if (signal.aborted || !(error instanceof OutageOver || (await availability.waitedOut(error))))
          throw error;
      }
    }
  }

  async #decide(automation: Automation): Promise<Step> {
    const { ledger, settings, clock } = this.#context;
    const verdict = (await ledger.verdicts([this.#id])).get(this.#id);
    return nextStep(withLatestFlip(automation, verdict), settings, clock.now(), this.#name, clock);
  }

  async #settle(automation: Automation, { occurrence, outcomes }: StepOf<"settle">): Promise<Automation> {
    const settled = outcomes.map(({ index, send, action, outcome }) => {
      const destination = action && this.#senders[action.type]?.destinationOf(action, automation.namespace);
      return { index, send: this.#concluded(send, { destination, ...outcome }, occurrence) };
    });
    const sends = settled.reduce((all, { index, send }) => all.with(index, send), occurrence.sends);
    const written = await this.#write(automation, { ...occurrence, sends });
    for (const { send } of settled) await this.#announce(automation, send);
    return written;
  }

  async #send(read: Automation, step: StepOf<"send">): Promise<Automation | undefined> {
    const { occurrence, index, send, action } = step;
    const sender = this.#senders[action.type];
    if (!sender) throw new Error(`${action.type} has no sender`);
    const prepared = await sender.prepare(action, occasionOf(read, occurrence));
    const { destination } = prepared;

    let automation = read;
    let outcome: Outcome;
    let tookMs = 0;
    const sends = new Sends(this.#context.redis);
    const mark = { transition: occurrence.transition, slot: `${index}:${send.result?.attempts ?? 0}` };
    const earlier = await sends.lookUp(read, mark);
    if ("refusal" in prepared) outcome = { status: "Failed", reason: prepared.refusal };
    else if (earlier === "superseded" || (earlier === "begun" && !prepared.repeatable)) outcome = RESTORED;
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
      outcome = await deliver(prepared, TRANSITION_BUDGET_MS - (send.retry ? 0 : (occurrence.spentMs ?? 0)));
      tookMs = performance.now() - startedAt;
      this.#context.metrics.actionDuration.observe({ type: action.type }, tookMs / 1_000);
    }

    const result = this.#concluded(send, { ...outcome, destination }, occurrence);
    const stored = await this.#store(automation, step, result, send.retry ? 0 : Math.round(tookMs));
    // An unreachable destination is announced when the wait begins and when it ends.
    if (!send.retry || !result.retry) await this.#announce(automation, result);
    return stored;
  }

  #concluded(send: SendProgress, outcome: Outcome, { matching }: Occurrence): SendProgress {
    const { clock } = this.#context;
    return concluded(send, outcome, !matching, clock.now(), clock);
  }

  /** Only this process knows the result, and a fresh start would send again. So it insists. */
  async #store(known: Automation, step: StepOf<"send">, result: SendProgress, tookMs: number) {
    const { automations, availability, log, signal } = this.#context;
    for (let isCurrent = true; ; isCurrent = false) {
      try {
        const automation = isCurrent ? known : await automations.readLive(this.#id);
        const stored = automation?.status.occurrences?.find(
          ({ transition }) => transition === step.occurrence.transition,
        );
        if (!stored || automation?.uid !== known.uid) return automation;
        const sends = (stored.sends ?? step.occurrence.sends).with(step.index, result);
        return await this.#write(automation, { ...stored, sends, spentMs: (stored.spentMs ?? 0) + tookMs });
      } catch (error) {
        if (isConflict(error)) continue;
        if (signal.aborted) throw error;
        if (await availability.waitedOut(error)) continue;
        log.warn(
          { automation: this.#id, error: messageOf(error) },
          "could not store an edge action's result",
        );
        await sleep(STORE_RETRY_MS, signal);
      }
    }
  }

  #write(automation: Automation, occurrence: Occurrence): Promise<Automation> {
    const { occurrences = null, edgeActions } = withProgress(automation.status, occurrence);
    return this.#context.automations.patchStatus(automation, { occurrences, edgeActions });
  }

  async #announce(automation: Automation, { result }: SendProgress): Promise<void> {
    if (!result) return;
    const { log, metrics, recordEvent } = this.#context;
    const { type, status, reason, destination, attempts, onExit = false } = result;
    const event = eventFor(result, this.#senders[type]?.verb ?? "delivered to");
    this.#done.push(event.message);
    metrics.actions.inc({ type, kind: "edge", result: METRIC_RESULTS[status], on_exit: String(onExit) });
    const fields = { automation: this.#id, type, status, destination, attempts, reason };
    log[status === "Failed" ? "warn" : "info"](fields, "edge action");
    await recordEvent(regardingAutomation(automation), event);
  }
}
