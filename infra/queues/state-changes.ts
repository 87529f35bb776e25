import type { Queue } from "bullmq";
import type { Redis } from "ioredis";
import type { AutomationId } from "../../domain/automation/automation.ts";
import { describeReport, type Report } from "../../domain/state/report.ts";
import type { Clock } from "../redis/clock.ts";
import { Lanes } from "./lanes.ts";
import type { Queues } from "./queues.ts";
import type { Timed, Timers } from "./timers.ts";

export interface ReportJob extends Timed {
  report: Report;
  /** An instant. A job from the first release lacks it, and is dated by BullMQ's timestamp. */
  acceptedAt?: number;
  /** Set when a later report has taken the job over. Otherwise the job's id is its order. */
  order?: number;
}

export type StateChange = ReportJob | (Timed & { waitOf: AutomationId });

export type Receipt = { stored: true; id: string } | { stored: false; why: "backlog" | "unreachable" };

class LaneFull extends Error {}

/** The way into the `state-changes` queue. */
export class StateChanges {
  readonly lanes: Lanes;
  readonly #queue: Queue<StateChange>;
  readonly #timers: Timers<StateChange>;
  readonly #redis: Redis;
  readonly #clock: Clock;

  constructor(queues: Queues, redis: Redis, clock: Clock) {
    this.lanes = new Lanes(redis);
    this.#queue = queues.queue<StateChange>("state-changes");
    this.#timers = queues.timers<StateChange>("state-changes");
    this.#redis = redis;
    this.#clock = clock;
  }

  /** Stores a report, and gives its job's id. */
  async enqueueReport(report: Report): Promise<string> {
    await this.#clock.set();
    const [name, data] = [describeReport(report), { report, acceptedAt: this.#clock.now() }];
    const place = await this.lanes.findPlace(report, name, data);
    if (place.kind === "replaced") return place.id;
    if (place.kind === "full") throw new LaneFull(`too many reports of ${report.provider} are waiting`);
    const { id = "" } = await this.#queue.add(name, data, { priority: place.priority });
    await this.lanes.join(id, place.lane, place.replaceableAs);
    return id;
  }

  /** For webhooks: says why when it cannot store, and never rejects. */
  async deliver(report: Report): Promise<Receipt> {
    try {
      return { stored: true, id: await this.enqueueReport(report) };
    } catch (error) {
      return { stored: false, why: error instanceof LaneFull ? "backlog" : "unreachable" };
    }
  }

  /** Stores a report that is to arrive at this instant, and gives its job's id. */
  scheduleReport(report: Report, dueAt: number): Promise<string> {
    return this.#timers.add(describeReport(report), { report, dueAt });
  }

  /** Lets a scheduled report arrive now. */
  bringForward(id: string): Promise<void> {
    return this.#timers.runNow(id);
  }

  /** Has an Automation's verdict looked at again when its wait ends. */
  async wakeAt(id: AutomationId, dueAt: number): Promise<void> {
    const options = { deduplication: { id: `${id}@${dueAt}` } };
    await this.#timers.add(`${id}: a wait ends`, { waitOf: id, dueAt }, options);
  }

  /** The id of the latest job. Any report accepted from now on gets a higher one. */
  async latestOrder(): Promise<number> {
    return Number(await this.#redis.get(this.#queue.toKey("id")));
  }

  /** Puts in their lanes the waiting reports of the first release, which had none. */
  async adoptWaiting(): Promise<void> {
    const jobs = await this.#queue.getJobs(["wait", "active"]);
    await Promise.all(
      jobs.map(
        (job) =>
          job &&
          "report" in job.data &&
          !job.priority &&
          this.lanes.join(job.id ?? "", job.data.report.provider),
      ),
    );
  }
}
