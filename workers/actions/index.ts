import { describeOccurrence } from "../../domain/actions/announcement.ts";
import { nextStep } from "../../domain/actions/next-step.ts";
import type { Automation, AutomationId } from "../../domain/automation/automation.ts";
import { clusterServices } from "../../infra/actions/cluster.ts";
import { createSenders } from "../../infra/actions/senders.ts";
import { createOutbound } from "../../infra/outbound/client.ts";
import { WorkQueue } from "../../infra/queues/work-queue.ts";
import type { ActionSettings } from "../../infra/settings/actions.ts";
import { createUnifiWriter } from "../../infra/unifi/writes.ts";
import type { WorkerContext } from "../context.ts";
import { ActionRun } from "./run.ts";

export interface Actions {
  /** Adds a job if the occurrences in this Automation's status call for one now. */
  handOn(automation: Automation): Promise<void>;
  /** Call it once the queues have drained. */
  close(): Promise<void>;
}

/** These jobs mostly wait on someone else's server. With few slots, hung destinations would hold up the rest. */
const CONCURRENCY = 1_000;

export function startActions(
  context: WorkerContext,
  { allowlist, unifi: unifiSettings }: ActionSettings,
): Actions {
  const unifi = createUnifiWriter(unifiSettings, context.log, context.redis);
  const senders = createSenders({
    ...clusterServices(context),
    allowlist,
    outbound: createOutbound(allowlist),
    unifi,
  });
  const queue = new WorkQueue(context.queues, "actions");
  const wake = (id: AutomationId, at: number) =>
    queue.signalAt(id, at, "try an unreachable destination again");

  // Redis keeps an Automation's jobs apart, but forgets an active one if it is emptied.
  const running = new Set<AutomationId>();
  queue.process(async (id) => {
    if (running.has(id)) return "An earlier job is still sending.";
    running.add(id);
    try {
      const { done, until } = await new ActionRun(context, senders, id).work();
      if (until !== undefined) await wake(id, until);
      return done.length > 0 ? done : "Nothing was due.";
    } finally {
      running.delete(id);
    }
  }, CONCURRENCY);

  return {
    async handOn(automation) {
      const step = nextStep(automation, context.settings, context.clock.now(), undefined, context.clock);
      if (step.kind !== "wait") await queue.signal([automation.id], describeOccurrence(step.occurrence));
      else if (step.until !== undefined) await wake(automation.id, step.until);
    },
    close: () => unifi.close(),
  };
}
