import { describeReport } from "../../domain/reports/describe.ts";
import type { Report } from "../../domain/reports/report.ts";
import { messageOf } from "../../infra/log.ts";
import { LoggedFailure } from "../../infra/queues/queues.ts";
import { type Poller, type PollerContext, pollKey } from "./poller.ts";
import { takeScheduled } from "./schedule.ts";

/** The processor of one provider's `polls` jobs. It returns the job's result, for a person. */
export function pollRunner(
  context: PollerContext,
  provider: string,
  poller: Poller,
  count: (result: "success" | "error") => void,
) {
  const { redis, stateChanges, log, signal, clock } = context;
  const gapKey = pollKey(provider, "not-before");
  let failure: string | undefined;

  return async (): Promise<string> => {
    const scheduled = await takeScheduled(context, provider);
    const notBefore = scheduled || !poller.minGap ? null : await redis.get(gapKey);
    if (notBefore && Number(notBefore) > clock.now()) {
      await context.prompt({ dueAt: Number(notBefore), why: "prompted just after a poll" });
      return "The last poll was moments ago, so this one joins the next.";
    }

    const beganAfter = await stateChanges.latestOrder();
    let read = "nothing";
    try {
      await poller.poll(async (observation, { complete = false, early = false } = {}) => {
        const poll = { beganAfter, scheduled: scheduled && !early, complete, debounce: poller.debounce };
        const report: Report = { ...observation, provider, source: "poll", poll };
        read = `${describeReport(report)}, as report ${await stateChanges.enqueueReport(report)}`;
      });
    } catch (error) {
      if (signal.aborted) return "The worker stopped before the poll ended.";
      count("error");
      // An outage lasts many polls, so each cause is logged when it begins.
      if (failure !== messageOf(error))
        log.warn({ provider, error: messageOf(error) }, "A poll failed; state holds");
      failure = messageOf(error);
      throw new LoggedFailure(failure);
    } finally {
      if (poller.minGap) await redis.set(gapKey, clock.now() + poller.minGap, "PX", poller.minGap);
    }
    count("success");
    if (failure !== undefined) log.info({ provider }, "Polls succeed again");
    failure = undefined;
    return `A ${scheduled ? "scheduled" : "prompted"} poll read ${read}.`;
  };
}
