import { messageOf } from "../../infra/log.ts";
import { takeLease } from "../../infra/redis/leases.ts";
import { sleep } from "../../infra/sleep.ts";
import { type PollerContext, pollKey } from "./poller.ts";

const LOOK_AGAIN_MS = 1_000;

/**
 * Asks for one poll per interval, over all workers: whoever finds the interval's key gone sets it, and asks.
 * There is no stored schedule to lose, so an emptied Redis only brings the next poll forward.
 */
export async function keepSchedule(
  context: PollerContext,
  provider: string,
  interval: number,
): Promise<void> {
  const { redis, signal, log } = context;
  const slot = pollKey(provider, `every-${interval}ms`);
  // A worker that starts in mid-interval still looks at once: it may be the first after a long blackout.
  for (let starting = true; !signal.aborted; starting = false) {
    let remaining = LOOK_AGAIN_MS;
    try {
      const isOurs = await takeLease(redis, slot, interval);
      if (isOurs) await redis.set(pollKey(provider, "scheduled"), 1);
      if (isOurs || starting) await context.prompt();
      remaining = await redis.pttl(slot);
    } catch (error) {
      log.debug({ provider, error: messageOf(error) }, "A poll could not be scheduled");
    }
    await sleep(Math.min(Math.max(remaining, 0) + 1, LOOK_AGAIN_MS), signal);
  }
}

/** Whether the schedule has asked for a poll since the last call. */
export const takeScheduled = async ({ redis }: PollerContext, provider: string): Promise<boolean> =>
  (await redis.del(pollKey(provider, "scheduled"))) > 0;
