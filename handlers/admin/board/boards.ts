import { createBullBoard } from "@bull-board/api";
import { BullMQAdapter } from "@bull-board/api/bullMQAdapter";
import { formatJob } from "@bull-board/api/dist/handlers/queues.js";
import type { BoardHooks, JobCounts, JobStatus } from "@bull-board/api/typings/app";
import type { GetQueuesResponse } from "@bull-board/api/typings/responses";
import { HonoAdapter } from "@bull-board/hono";
import { serveStatic } from "@hono/node-server/serve-static";
import type { Job, Queue } from "bullmq";
import { Hono } from "hono";
import type { FoundJob } from "../../../infra/queues/find-jobs.ts";

/** Bull Board's Retry button would run a second job beside a key's active one. */
const READ_ONLY = { readOnlyMode: true };

export const boardOfAllJobs = (path: string, queues: Queue[]): Hono =>
  createBoard(
    path,
    queues.map((queue) => new BullMQAdapter(queue, READ_ONLY)),
  );

/** Good for one request: it searches each queue once, and so nothing is kept for any key. */
export function boardOfKey(path: string, queues: Queue[], find: (queue: Queue) => Promise<FoundJob[]>): Hono {
  const adapters = queues.map((queue) => new KeyAdapter(queue, () => find(queue)));
  return createBoard(path, adapters, {
    // Bull Board gives its tab of all states no second page.
    async after({ route, request }, result) {
      if (route !== "/api/queues" || result.status) return result;
      const { activeQueue, status = "latest", page, jobsPerPage } = request.query as unknown as ListQuery;
      const adapter = adapters.find((each) => each.getName() === activeQueue);
      const shown = (result.body as GetQueuesResponse).queues.find(({ name }) => name === activeQueue);
      if (status !== "latest" || !adapter || !shown) return result;
      const range = { start: (page - 1) * jobsPerPage, end: page * jobsPerPage - 1 };
      const total = Object.values(shown.counts).reduce((sum, count) => sum + count, 0);
      const jobs = await adapter.getJobs(adapter.getJobStatuses(), range.start, range.end);
      shown.jobs = jobs.map((job) => formatJob(job, adapter));
      shown.pagination = { pageCount: Math.ceil(total / jobsPerPage), range };
      return result;
    },
  });
}

interface ListQuery {
  activeQueue?: string;
  status?: string;
  page: number;
  jobsPerPage: number;
}

function createBoard(path: string, queues: BullMQAdapter[], handlerHooks?: BoardHooks): Hono {
  const serverAdapter = new HonoAdapter(serveStatic).setBasePath(path);
  createBullBoard({ queues, serverAdapter, options: { uiConfig: { boardTitle: "Reactor" }, handlerHooks } });
  return new Hono({ strict: false }).route(path, serverAdapter.registerPlugin());
}

/** A queue as it would look with one key's jobs alone. */
class KeyAdapter extends BullMQAdapter {
  readonly #find: () => Promise<FoundJob[]>;
  #found?: Promise<FoundJob[]>;

  constructor(queue: Queue, find: () => Promise<FoundJob[]>) {
    super(queue, READ_ONLY);
    this.#find = find;
  }

  override async getJobCounts(): Promise<JobCounts> {
    const counts = this.getJobStatuses().map(async (status) => [status, (await this.#in([status])).length]);
    return Object.fromEntries(await Promise.all(counts));
  }

  override async getJobs(statuses: JobStatus[], start = 0, end = Infinity): Promise<Job[]> {
    const page = (await this.#in(statuses)).slice(start, end + 1);
    const jobs = await Promise.all(page.map(({ id }) => this.getJob(id)));
    return jobs.filter((job) => job !== undefined);
  }

  async #in(statuses: string[]): Promise<FoundJob[]> {
    this.#found ??= this.#find();
    return (await this.#found).filter(({ state }) => statuses.includes(state));
  }
}
