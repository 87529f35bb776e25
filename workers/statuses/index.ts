import { Slots } from "../../infra/queues/slots.ts";
import { goAgainAfter } from "../outage.ts";
import type { StatusContext } from "./gather.ts";
import { type HandOn, publish } from "./publish.ts";

const CONCURRENCY = 4;
const LONGEST_YIELD_MS = 2_000;

/** Processes the `statuses` queue. Under load it stands back for level writes, but is never starved by them. */
export function startStatuses(context: StatusContext, levelWrites: Slots, handOn: HandOn): void {
  const { statuses } = context.work;
  statuses.processInSlots(new Slots(CONCURRENCY, 2 * LONGEST_YIELD_MS), async (id) => {
    await levelWrites.standBack(LONGEST_YIELD_MS);
    return publish(context, handOn, id).catch(
      async (error) => (await goAgainAfter(error, context, statuses, id)) ?? Promise.reject(error),
    );
  });
}
