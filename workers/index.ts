import { messageOf } from "../infra/log.ts";
import { Slots } from "../infra/queues/slots.ts";
import type { ActionSettings } from "../infra/settings/actions.ts";
import type { ProviderSettings } from "../infra/settings/providers.ts";
import { startActions } from "./actions/index.ts";
import type { WorkerContext } from "./context.ts";
import { registerGauges } from "./gauges.ts";
import type { Guards } from "./guards-port.ts";
import { startProviders } from "./polls/index.ts";
import { startStages } from "./stages.ts";
import { startStateChanges } from "./state-changes.ts";
import { startStatuses } from "./statuses/index.ts";
import { renewBudgets, startTargets } from "./targets/index.ts";
import { exposeErrorCounts } from "./targets/observe.ts";
import { followChanges } from "./watches/changes.ts";
import { repeating } from "./watches/repeating.ts";
import { resyncVerdicts, resyncWork } from "./watches/resync.ts";

const RESYNCS_PUT_OFF = 4;

export interface Workers {
  /** Finishes the active jobs. The context's signal must have aborted. */
  close(): Promise<void>;
}

/** Starts every processor, once the caches are full and every Automation has a verdict. */
export async function startWorkers(
  context: WorkerContext & { guards: Guards },
  settings: { providers: ProviderSettings; actions: ActionSettings },
): Promise<Workers> {
  const { log, guards, availability, lossWatch, signal } = context;
  const tolerate = (what: string) => (error: unknown) => log.warn({ error: messageOf(error) }, what);
  await Promise.all([context.synced, guards.synced]);
  const levelWrites = new Slots(context.settings.concurrency);
  followChanges(context, levelWrites);
  await context.stateChanges.adoptWaiting().catch(tolerate("waiting reports were not put in their lanes"));
  await resyncVerdicts(context).catch(tolerate("a resync failed"));

  const providers = startProviders(context, settings.providers);
  const actions = startActions(context, settings.actions);
  startStateChanges(context, providers.onDelivery);
  startTargets(context, levelWrites);
  startStages(context, levelWrites);
  startStatuses(context, levelWrites, actions.handOn);
  registerGauges(context, providers.polled);
  exposeErrorCounts(context);

  const resyncNow = repeating(context.settings.resyncMs, signal, async () => {
    await resyncVerdicts(context).catch(tolerate("a resync failed"));
    // In mid-shed it would find everything due, and signal it all a second time.
    await levelWrites.standBack(RESYNCS_PUT_OFF * context.settings.resyncMs);
    await resyncWork(context, actions.handOn).catch(tolerate("a resync failed"));
  });
  const renew = () =>
    Promise.all([renewBudgets(context), guards.renewBudgets()]).catch(tolerate("budgets were not renewed"));
  lossWatch.onLoss(resyncNow);
  // Statuses give the end of each wait as a date.
  context.clock.onStep(resyncNow);
  availability.onReturn(() => renew().then(resyncNow));
  await renew();

  return {
    async close() {
      await context.queues.drain();
      await Promise.all([providers.close(), actions.close()]);
    },
  };
}
