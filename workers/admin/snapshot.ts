import { isReadable } from "../../domain/automation/automation.ts";
import {
  automationComplaints,
  type Complaint,
  groupComplaints,
  providerComplaints,
  targetComplaints,
  troubleFirst,
} from "../../domain/operator/problems.ts";
import type { ProviderView, Snapshot } from "../../domain/operator/snapshot.ts";
import {
  annotatedView,
  automationView,
  isWorthShowing,
  levelView,
  resizeView,
} from "../../domain/operator/views.ts";
import { buildStatus } from "../../domain/status/build.ts";
import { type Facts, timeOf } from "../../domain/status/facts.ts";
import type { TargetReport } from "../../domain/status/target-report.ts";
import type { TargetRef } from "../../domain/targets/ref.ts";
import { carriesHold } from "../../domain/targets/target.ts";
import { formatTime } from "../../domain/time.ts";
import { readTimeline } from "../../infra/redis/timeline.ts";
import { VERSION } from "../../infra/version.ts";
import { gather, type StatusContext } from "../statuses/gather.ts";
import { type CurrentState, keysReadBy, overrideViews, readState } from "./state.ts";

/** The providers that are polled, by name. */
export type Polling = Readonly<Record<string, { pollInterval: number } | undefined>>;

const MISSED_POLLS = 3;
const LEAST_SILENCE_MS = 15_000;

const API_SERVER_AWAY: Complaint = {
  severity: "error",
  reason: "APIServerUnavailable",
  message: "nothing can be shed or restored until it answers; work waits and spends no attempts",
  subject: "Kubernetes API server",
};

/** Built from Redis and the caches, and not from stored statuses: it stays true while those cannot be written. */
export async function takeSnapshot(context: StatusContext, polling: Polling): Promise<Snapshot> {
  const { ledger, settings, clock } = context;
  const install = { ...settings, calendar: clock };
  const isReachable = await context.availability.isReady();
  const [state, verdicts, outcomes, timeline] = await Promise.all([
    readState(ledger, clock),
    ledger.verdicts(),
    context.outcomes.read(),
    readTimeline(context.redis),
  ]);
  const automations = await Promise.all(
    context.automations.all().map(async (automation) => {
      const verdict = verdicts.get(automation.id);
      const isJudged = isReadable(automation) && verdict?.uid === automation.uid;
      const facts = isJudged
        ? await gather(context, automation, verdict, { providers: state.providers, outcomes })
        : undefined;
      return { facts, view: automationView(automation, facts ? buildStatus(facts) : automation.status) };
    }),
  );
  const targets = [
    ...[...outcomes].map(([ref, outcome]) => levelView(ref, outcome, install)),
    ...[...resizesIn(automations.flatMap(({ facts }) => facts ?? []))].map(([ref, reports]) =>
      resizeView(ref, reports, install),
    ),
    ...context.targets
      .all()
      .filter((target) => carriesHold(target) && !outcomes.has(target.ref))
      .map((target) => annotatedView(target, state)),
  ].filter(isWorthShowing);
  const providers = providerViews(context, state, polling);

  const complaints = [
    ...(isReachable ? [] : [API_SERVER_AWAY]),
    ...providers.flatMap(providerComplaints),
    ...targets.flatMap(targetComplaints),
    ...automations.flatMap(({ view, facts }) => automationComplaints(view, facts)),
  ];
  const views = automations.map(({ view }) => view);
  const failing = views.flatMap(({ id, ready }): Complaint[] =>
    ready?.reason === "ActionFailed" ? [{ ...ready, severity: "error", subject: id }] : [],
  );
  return {
    time: timeOf(state.now, state),
    version: VERSION,
    dryRun: settings.dryRun,
    problems: groupComplaints(complaints),
    overrides: overrideViews(state.overrides, state),
    providers,
    automations: troubleFirst(
      views,
      [...complaints, ...failing],
      ({ id }) => id,
      ({ matching, pending, stage }) => Boolean(matching || pending || stage),
    ),
    targets: troubleFirst(
      targets,
      complaints,
      ({ ref }) => ref,
      () => true,
    ),
    timeline: timeline.map(({ at, kind, text }) => ({ time: formatTime(at), kind, text })),
  };
}

function resizesIn(all: readonly Facts[]): Map<TargetRef, Map<string, TargetReport>> {
  const resizes = new Map<TargetRef, Map<string, TargetReport>>();
  for (const { automation, reports } of all) {
    for (const report of reports.filter(({ entry }) => entry.resize)) {
      const { ref } = report.entry;
      resizes.set(ref, (resizes.get(ref) ?? new Map()).set(automation.id, report));
    }
  }
  return resizes;
}

function providerViews(
  { automations, settings }: StatusContext,
  state: CurrentState,
  polling: Polling,
): ProviderView[] {
  const read = automations.readable().flatMap(keysReadBy);
  const names = new Set([
    ...state.providers.keys(),
    ...Object.keys(polling).filter((name) => polling[name]),
    ...[...read, ...state.overrides].map(({ provider }) => provider),
  ]);
  return [...names].sort().map((name) => {
    const observedAt = state.providers.get(name)?.observedAt;
    const age = observedAt === undefined ? undefined : Math.max(0, state.now - observedAt);
    const reported = [...(state.readings.get(name)?.keys() ?? [])].sort().flatMap((key) => {
      const value = state.reported(name, key)?.value;
      return value === undefined ? [] : [[key, value]];
    });
    const interval = polling[name]?.pollInterval ?? Infinity;
    const isSilent = (age ?? process.uptime() * 1_000) > Math.max(MISSED_POLLS * interval, LEAST_SILENCE_MS);
    return {
      name,
      polled: interval < Infinity,
      observedAt: observedAt === undefined ? undefined : timeOf(observedAt, state),
      ageSeconds: age === undefined ? undefined : Math.floor(age / 1_000),
      stale: isSilent || (age ?? 0) > (settings.maxObservationAgeMs(name) ?? Infinity),
      state: Object.fromEntries(reported),
      watched: [...new Set(read.filter(({ provider }) => provider === name).map(({ key }) => key))].sort(),
    };
  });
}
