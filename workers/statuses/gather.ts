import type { Outcome } from "../../domain/arbitration/outcome.ts";
import type { ReadableAutomation } from "../../domain/automation/automation.ts";
import type { Intent } from "../../domain/automation/intents.ts";
import { mayAct } from "../../domain/automation/trust.ts";
import type { Facts } from "../../domain/status/facts.ts";
import { type TargetReport, targetReport } from "../../domain/status/target-report.ts";
import type { TargetRef } from "../../domain/targets/ref.ts";
import { stampOf, type Verdict } from "../../domain/verdicts/verdict.ts";
import type { ProviderRecord } from "../../infra/redis/ledger.ts";
import type { WorkerContext } from "../context.ts";
import type { Guards } from "../guards-port.ts";

export type StatusContext = WorkerContext & { guards: Guards };

export interface Gathered extends Facts {
  intents: ReadonlyMap<TargetRef, readonly Intent[]>;
  outcomes: ReadonlyMap<TargetRef, Outcome>;
}

/** What a caller that looks at many Automations has already read. */
export interface Prefetched {
  providers: ReadonlyMap<string, ProviderRecord>;
  outcomes: ReadonlyMap<TargetRef, Outcome>;
}

/** Reads everything that an Automation's status is built from. Notices are left to the pass that will use them up. */
export async function gather(
  context: StatusContext,
  automation: ReadableAutomation,
  verdict: Verdict,
  prefetched?: Prefetched,
): Promise<Gathered> {
  const { targets, settings, guards } = context;
  const { id, namespace, spec } = automation;
  const intents = targets.of(automation);
  const dropped = [...targets.heldBy(id)].filter((ref) => !intents.has(ref));
  const [providers, outcomes] = prefetched
    ? [prefetched.providers, prefetched.outcomes]
    : await Promise.all([context.ledger.providers(), context.outcomes.read([...intents.keys(), ...dropped])]);

  const reports: TargetReport[] = [];
  const resized: TargetRef[] = [];
  for (const [ref, all] of intents) {
    const outcome = outcomes.get(ref);
    const allowed = all.filter(
      ({ action, aspect }) =>
        mayAct(action, namespace, settings.trustedNamespaces) ||
        (aspect === "level" && outcome?.heldBy.includes(id)),
    );
    if (allowed.some(({ aspect }) => aspect === "resize")) resized.push(ref);
    if (allowed.some(({ aspect }) => aspect === "level")) {
      reports.push(targetReport(ref, outcome, { id, previewing: spec.suspend || spec.dryRun }));
    } else if (allowed.length === 0 && all.some(({ target }) => target.name && !target.namespaceSelector)) {
      // An untrusted namespace learns nothing about another's workloads, not even what a selector would find.
      reports.push({ entry: { ref }, stamp: stampOf(verdict), held: false });
    }
  }
  // A target that it no longer names is still its business for as long as the release fails.
  for (const ref of dropped) {
    const failure = outcomes.get(ref)?.failure;
    if (failure) reports.push({ entry: { ref }, stamp: stampOf(verdict), held: true, failure });
  }
  if (resized.length > 0) reports.push(...(await guards.resizeReports(automation, resized)));

  return {
    automation,
    verdict,
    reports: reports.sort((a, b) => Number(a.entry.ref > b.entry.ref) - Number(a.entry.ref < b.entry.ref)),
    notices: [],
    blindSpot: targets.blindSpotOf(automation),
    install: settings,
    provider: (name) => ({
      observedAt: providers.get(name)?.observedAt,
      maxAgeMs: settings.maxObservationAgeMs(name),
    }),
    now: context.clock.now(),
    calendar: context.clock,
    intents,
    outcomes,
  };
}
