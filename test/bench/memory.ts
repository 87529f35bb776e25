import { setTimeout as sleep } from "node:timers/promises";
import { populate, residentMb, startFleet } from "./fleet.ts";

/** Long enough for a resync, and for V8 to give back what it no longer needs. */
const REST_MS = 30_000;

/** Resident memory of `reactor serve` at rest after one outage, and right after it. Redis is not counted. */
export async function measureMemory(automations: number) {
  const fleet = await startFleet({ prepare: (kube) => populate(kube, "all", automations) });
  await fleet.idle(2_500);
  await Promise.all([fleet.levels.untilDown(automations), fleet.report("all", "out")]);
  await fleet.idle();
  await Promise.all([fleet.levels.untilAllUp(), fleet.report("all", "ok")]);
  await fleet.idle();
  const busy = residentMb(fleet.stack.worker.pid());
  await sleep(REST_MS);
  const idle = residentMb(fleet.stack.worker.pid());
  await fleet.stack.stop();
  return { idle, busy };
}
