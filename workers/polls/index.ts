import { Counter } from "prom-client";
import type { Arrival, Report } from "../../domain/reports/report.ts";
import { WorkQueue } from "../../infra/queues/work-queue.ts";
import type { ProviderSettings } from "../../infra/settings/providers.ts";
import type { WorkerContext } from "../context.ts";
import { homeAssistantPoller } from "./home-assistant.ts";
import { nutPoller } from "./nut.ts";
import type { Poller, PollerContext } from "./poller.ts";
import { pollRunner } from "./run.ts";
import { keepSchedule } from "./schedule.ts";
import { unifiPoller } from "./unifi.ts";

type Provider = keyof ProviderSettings;
type SettingsOf = { [Name in Provider]: NonNullable<ProviderSettings[Name]> };

const POLLERS: { [Name in Provider]: (context: PollerContext, settings: SettingsOf[Name]) => Poller } = {
  unifi: unifiPoller,
  nut: nutPoller,
  homeassistant: homeAssistantPoller,
};

const createPoller = <Name extends Provider>(
  name: Name,
  context: PollerContext,
  settings: SettingsOf[Name],
) => POLLERS[name](context, settings);

export interface Providers {
  polled: string[];
  /** For each webhook report, before it is merged. False means that it has been put off. */
  onDelivery(report: Report, arrival: Arrival): Promise<boolean>;
  close(): Promise<void>;
}

/** Runs the `polls` queue for the providers that are configured, until the context's signal aborts. */
export function startProviders(worker: WorkerContext, settings: ProviderSettings): Providers {
  const queue = new WorkQueue(worker.queues, "polls");
  const counter = (name: string, help: string, label: string) =>
    new Counter({ name, help, labelNames: ["provider", label], registers: [worker.metrics.registry] });
  const observations = counter("reactor_observations_total", "Polls of a provider.", "result");
  const disagreements = counter(
    "reactor_provider_signal_disagreements_total",
    "Polls in which a provider's own signals contradicted each other.",
    "signal",
  );

  const running = new Map<string, { poller: Poller; run(): Promise<string> }>();
  for (const provider of Object.keys(POLLERS) as Provider[]) {
    const own = settings[provider];
    if (!own) continue;
    const context: PollerContext = {
      ...worker,
      prompt: (at) => (at ? queue.signalAt(provider, at.dueAt, at.why) : queue.signal([provider])),
      countDisagreements(signals) {
        for (const signal of signals) disagreements.inc({ provider, signal });
      },
    };
    const poller = createPoller(provider, context, own);
    for (const result of ["success", "error"]) observations.inc({ provider, result }, 0);
    const run = pollRunner(context, provider, poller, (result) => observations.inc({ provider, result }));
    running.set(provider, { poller, run });
    void keepSchedule(context, provider, poller.interval);
  }

  // A place for each provider and one for timers, so that a slow provider delays no other.
  const unknown = "This worker has no settings for this provider.";
  if (running.size > 0) queue.process(async (name) => running.get(name)?.run() ?? unknown, running.size + 1);

  let closing: Promise<unknown> | undefined;
  const close = async () => {
    closing ??= Promise.allSettled([...running.values()].map(({ poller }) => poller.close?.()));
    await closing;
  };
  // A poll that hangs must not hold up the shutdown, and the next one repeats it.
  worker.signal.addEventListener("abort", close, { once: true });

  return {
    polled: [...running.keys()],
    onDelivery: async (report, arrival) =>
      running.get(report.provider)?.poller.onDelivery?.(report, arrival) ?? true,
    close,
  };
}
