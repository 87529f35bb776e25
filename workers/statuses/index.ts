import { outlastOutage } from "../outage.ts";
import type { Slots } from "../targets/slots.ts";
import type { StatusContext } from "./gather.ts";
import { type HandOn, publish } from "./publish.ts";

const CONCURRENCY = 4;
const LONGEST_YIELD_MS = 2_000;

/** Processes the `statuses` queue. Under load it stands back for level writes, but is never starved by them. */
export function startStatuses(context: StatusContext, levelWrites: Slots, handOn: HandOn): void {
  const { statuses } = context.work;
  const process = outlastOutage(context, statuses, (id) => publish(context, handOn, id));
  statuses.process(async (id) => {
    await levelWrites.standBack(LONGEST_YIELD_MS);
    return process(id);
  }, CONCURRENCY);
}
