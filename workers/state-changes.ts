import type { Job } from "bullmq";
import { ReplyError } from "ioredis";
import { type Arrival, type Report, withInstants } from "../domain/reports/report.ts";
import { listSome } from "../domain/wording.ts";
import type { ReportJob, StateChange } from "../infra/queues/state-changes.ts";
import { sleep } from "../infra/sleep.ts";
import type { WorkerContext } from "./context.ts";

/** Steps run one at a time anyway, and a second slot would only send Redis requests that delay the first. */
const CONCURRENCY = 1;

/**
 * A report is the one thing that cannot be worked out again, so it is retried for a day.
 * This is set here and not on each job, where encoding it would slow ingest down.
 */
const KEEP_TRYING = { attempts: 86_400, backoff: { type: "fixed", delay: 1_000 }, stackTraceLimit: 1 };

const REFUSED_REST_MS = 250;

/** Sees a webhook's report first. False means that a poll will speak for it. */
type OnDelivery = (report: Report, arrival: Arrival) => Promise<boolean>;

/** Processes the `state-changes` queue: reports, and waits that have ended. */
export function startStateChanges(context: WorkerContext, onDelivery: OnDelivery): void {
  const { queues, verdicts, stateChanges, clock } = context;

  async function process(job: Job<StateChange>) {
    Object.assign(job.opts, KEEP_TRYING);
    // The first run may have died between storing and signalling.
    const rerun = job.attemptsStarted > 1;
    if ("waitOf" in job.data) {
      return describeFlips(await verdicts.wake([job.data.waitOf], { rerun })) ?? "nothing was due";
    }
    try {
      return await outlastRefusals(job, job.data, rerun);
    } finally {
      // Also after an error of our own: a report that cannot be merged must not hold up releases for its day of retries.
      await stateChanges.lanes.leave(job, job.data.report.provider).catch(() => {});
    }
  }

  /** While Redis refuses writes, as when it is full, the report keeps its place in its lane. */
  async function outlastRefusals(job: Job, data: ReportJob, rerun: boolean) {
    for (let again = rerun; ; again = true) {
      try {
        return await handleReport(job, data, again);
      } catch (error) {
        if (!isRefusal(error)) throw error;
        await sleep(REFUSED_REST_MS);
      }
    }
  }

  async function handleReport(job: Job, { report, order, acceptedAt, dueAt }: ReportJob, rerun: boolean) {
    const arrival = {
      order: order ?? Number(job.id),
      acceptedAt: acceptedAt ?? dueAt ?? job.timestamp + (job.opts.delay ?? 0),
    };
    if (report.source === "webhook" && !(await onDelivery(report, arrival))) {
      return "put off for up to 2s: the poll that it prompts decides";
    }

    const { changes, flips, watchers, followUps, notes } = await verdicts.applyReport(
      withInstants(report, clock),
      arrival,
      {
        rerun,
        id: job.id,
        timestamp: job.timestamp,
      },
    );
    for (const followUp of followUps) await stateChanges.scheduleReport(followUp.report, followUp.at);
    // A poll every few seconds would soon push everything of interest out of Bull Board.
    if (report.source === "poll" && changes.length === 0 && notes.length === 0)
      job.opts.removeOnComplete = true;
    const changed = list(
      changes.map(({ key, from = "unknown", to = "unknown" }) => `${key}: ${from} → ${to}`),
    );
    const unheard = changed && watchers === 0 ? "no Automation names these keys" : undefined;
    return [changed ?? "no value changed", describeFlips(flips) ?? unheard, ...notes]
      .filter(Boolean)
      .join("; ");
  }

  queues.process("state-changes", process, CONCURRENCY);
}

const describeFlips = (flips: readonly { id: string; matching: boolean }[]) =>
  list(flips.map(({ id, matching }) => `${id} ${matching ? "now matches" : "no longer matches"}`));

const LISTED = 10;

const list = (items: readonly string[]) => listSome(items, LISTED) || undefined;

const isRefusal = (error: unknown) =>
  error instanceof ReplyError && /\b(OOM|MISCONF|READONLY|LOADING|BUSY|NOREPLICAS)\b/.test(String(error));
