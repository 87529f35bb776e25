import { isReadable } from "../../domain/automation/automation.ts";
import type { TargetRef } from "../../domain/holds/kinds/ref.ts";
import { carriesHold, type Target } from "../../domain/holds/kinds/target.ts";
import type { LevelOutcome } from "../../domain/holds/outcome.ts";
import type { KeyName } from "../../domain/operator/keys.ts";
import {
  automationComplaints,
  type Complaint,
  groupComplaints,
  outOfReachComplaint,
  providerComplaints,
  targetComplaints,
  troubleFirst,
} from "../../domain/operator/problems.ts";
import { automationView, type ProviderView, type Snapshot } from "../../domain/operator/snapshot.ts";
import {
  annotatedView,
  type Install,
  isWorthShowing,
  levelView,
  powerView,
  resizeView,
} from "../../domain/operator/target-views.ts";
import { timelineLines } from "../../domain/operator/timeline.ts";
import { unavailable } from "../../domain/power/checks.ts";
import { carriesPowerHold, powerHoldOn } from "../../domain/power/hold.ts";
import type { PowerOutcome } from "../../domain/power/outcome.ts";
import { buildStatus } from "../../domain/status/build.ts";
import { type Facts, timeOf } from "../../domain/status/facts.ts";
import { POWER_SWITCH, type TargetFacts } from "../../domain/status/target-facts.ts";
import { type CurrentState, readState } from "../../infra/redis/current-state.ts";
import { readTimeline } from "../../infra/redis/timeline.ts";
import type { Uses } from "../../infra/services.ts";
import { VERSION } from "../../infra/version.ts";
import type { Holds, OutcomesByDriver } from "../holds/holds.ts";
import type { GatherFacts } from "../status/facts.ts";
import { keysReadBy, overrideViews } from "./state.ts";

export interface SnapshotDeps
  extends Uses<"automations" | "targets" | "availability" | "ledger" | "redis" | "clock"> {
  holds: Holds;
  gatherFacts: GatherFacts;
  /** Of the providers that are polled, by name. */
  pollIntervals: ReadonlyMap<string, number>;
  settings: Pick<Install, "dryRun" | "retry"> & { maxObservationAgeMs(provider: string): number | undefined };
}

const MISSED_POLLS = 3;
const LEAST_SILENCE_MS = 15_000;

const API_SERVER_AWAY: Complaint = {
  severity: "error",
  reason: "APIServerUnavailable",
  message: "nothing can be shed or restored until it answers; work waits and spends no attempts",
  subject: "Kubernetes API server",
};

/** Built from Redis and the caches, and not from stored statuses: it stays true while those cannot be written. */
export async function takeSnapshot(deps: SnapshotDeps): Promise<Snapshot> {
  const { availability, ledger, holds, gatherFacts, redis, pollIntervals, settings, clock } = deps;
  const isReachable = await availability.isReady();
  const [state, verdicts, outcomes, timeline] = await Promise.all([
    readState(ledger, clock),
    ledger.verdicts(),
    holds.outcomes(),
    readTimeline(redis),
  ]);
  const automations = await Promise.all(
    deps.automations.all().map(async (automation) => {
      const verdict = verdicts.get(automation.id);
      const isJudged = isReadable(automation) && verdict?.uid === automation.uid;
      const facts = isJudged
        ? await gatherFacts(automation, verdict, { providers: state.providers, outcomes })
        : undefined;
      const status = facts ? buildStatus(facts) : automation.status;
      return { facts, status, view: automationView(automation, status) };
    }),
  );
  const ends = new Map(automations.map(({ view, status }) => [view.id, status.history?.[0]?.endedAt]));
  const install: Install = {
    ...settings,
    calendar: clock,
    endedAt: (id) => ends.get(id),
    leavesAsItIs: (id) => deps.automations.get(id)?.spec?.reversal === "None",
  };
  const levels = outcomes.get("level") as ReadonlyMap<TargetRef, LevelOutcome>;
  const targets = [
    ...[...levels].map(([ref, outcome]) => levelView(ref, outcome, install)),
    ...[...resizesIn(automations.flatMap(({ facts }) => facts ?? []))].map(([ref, facts]) =>
      resizeView(ref, facts, install),
    ),
    ...[...machinesIn(outcomes, deps.targets.all())].map(([ref, outcome]) =>
      powerView(ref, outcome, install),
    ),
    ...deps.targets
      .all()
      .filter((target) => carriesHold(target) && !levels.has(target.ref))
      .map((target) => annotatedView(target, state)),
  ].filter(isWorthShowing);
  const providers = providerViews(
    state,
    deps.automations.readable().flatMap(keysReadBy),
    pollIntervals,
    settings,
  );

  const complaints = [
    ...(isReachable ? [] : [API_SERVER_AWAY]),
    ...providers.flatMap(providerComplaints),
    ...targets.flatMap(targetComplaints),
    ...[...holds.outOfReach.keys()].map(outOfReachComplaint),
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
    timeline: timelineLines(...timeline),
  };
}

/** With node power switched off there are no outcomes, and only its Node tells of a machine that is still held. */
function machinesIn(outcomes: OutcomesByDriver, targets: readonly Target[]): Map<TargetRef, PowerOutcome> {
  const known = outcomes.get("power") as ReadonlyMap<TargetRef, PowerOutcome> | undefined;
  const problem = known ? undefined : unavailable(POWER_SWITCH);
  const shown = targets
    .filter(carriesPowerHold)
    .map((node): [TargetRef, PowerOutcome] => [
      node.ref,
      { claims: [], heldBy: [], hold: powerHoldOn(node), problem },
    ]);
  return new Map([...shown, ...(known ?? [])]);
}

function resizesIn(all: readonly Facts[]): Map<TargetRef, Map<string, TargetFacts>> {
  const resizes = new Map<TargetRef, Map<string, TargetFacts>>();
  for (const { automation, targets } of all) {
    for (const facts of targets.filter(({ entry }) => entry.resize)) {
      const { ref } = facts.entry;
      resizes.set(ref, (resizes.get(ref) ?? new Map()).set(automation.id, facts));
    }
  }
  return resizes;
}

function providerViews(
  state: CurrentState,
  read: readonly KeyName[],
  pollIntervals: SnapshotDeps["pollIntervals"],
  settings: SnapshotDeps["settings"],
): ProviderView[] {
  const names = new Set([
    ...state.providers.keys(),
    ...pollIntervals.keys(),
    ...[...read, ...state.overrides].map(({ provider }) => provider),
  ]);
  return [...names].sort().map((name) => {
    const observedAt = state.providers.get(name)?.observedAt;
    const age = observedAt === undefined ? undefined : Math.max(0, state.now - observedAt);
    const reported = [...(state.readings.get(name)?.keys() ?? [])].sort().flatMap((key) => {
      const value = state.reported(name, key)?.value;
      return value === undefined ? [] : [[key, value]];
    });
    const interval = pollIntervals.get(name) ?? Infinity;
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
