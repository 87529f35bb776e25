import { messageOf } from "../infra/log.ts";
import type { WorkQueue } from "../infra/queues/work-queue.ts";
import type { WorkerBase } from "./context.ts";

/** Wraps a processor so that an outage of the API server makes its job wait and go again, not fail. */
export function outlastOutage(
  { availability }: WorkerBase,
  queue: WorkQueue,
  process: (key: string) => Promise<string>,
) {
  return async (key: string): Promise<string> => {
    try {
      return await process(key);
    } catch (error) {
      if (!(await availability.waitedOut(error))) throw error;
      await queue.signal([key]);
      return `waiting for the API server, which costs no attempt: ${messageOf(error)}`;
    }
  };
}
