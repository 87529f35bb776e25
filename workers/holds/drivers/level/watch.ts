import { addressOf, kindOf, type TargetRef } from "../../../../domain/holds/kinds/ref.ts";
import { carriesHold, claimedBy, fingerprintOf, type Target } from "../../../../domain/holds/kinds/target.ts";
import { isBehind, type LevelOutcome } from "../../../../domain/holds/outcome.ts";
import { matchesLabels } from "../../../../domain/holds/selectors.ts";
import type { KubeObject } from "../../../../domain/resources/object.ts";
import { isEqual } from "../../../../domain/status/merge-patch.ts";
import type { FindAutoscalers } from "../../../../infra/kubernetes/autoscalers.ts";
import type { KubeClient } from "../../../../infra/kubernetes/client.ts";
import { noneIfForbidden } from "../../../../infra/kubernetes/errors.ts";
import { PODS, pathOf } from "../../../../infra/kubernetes/paths.ts";
import type { Uses } from "../../../../infra/services.ts";
import type { DriverWatch, Signals } from "../../driver.ts";

export interface LevelWatchDeps extends Uses<"kube" | "automations" | "targets"> {
  findAutoscalers?: FindAutoscalers;
  /** Absent when guards are off. */
  watchGuards?: (signal: Signals["signal"]) => void;
  dryRun: boolean;
}

const LIST_TIMEOUT_MS = 5_000;

export function levelWatch(deps: LevelWatchDeps): DriverWatch<LevelOutcome> {
  const { kube, automations, targets, findAutoscalers, watchGuards, dryRun } = deps;
  const matters = (target: Target) => carriesHold(target) || automations.interestedIn(target.ref).length > 0;

  return {
    start({ signal, signalIfDue }) {
      watchGuards?.(signal);
      automations.onChange((current, previous) => {
        if (current?.uid !== previous?.uid || current?.generation !== previous?.generation)
          signalIfDue(targets.heldBy((current ?? previous)?.id ?? ""));
      });
      targets.onChange((current, previous) => {
        const target = current ?? previous;
        if (!target || !(matters(target) || (previous && carriesHold(previous)))) return;
        const same = current && previous && fingerprintOf(current) === fingerprintOf(previous);
        if (!same || !isEqual(current.labels, previous.labels)) signalIfDue([target.ref]);
      });
      targets.onNamespaceChange((namespace) =>
        signalIfDue(
          targets.all().flatMap((each) => (each.namespace === namespace && matters(each) ? each.ref : [])),
        ),
      );
    },

    marked: (among) =>
      (among?.map((ref) => targets.get(ref)) ?? targets.all()).flatMap((each) =>
        each && carriesHold(each) ? each.ref : [],
      ),
    holdersOf: (target, outcome) => (target ? claimedBy(target) : (outcome?.heldBy ?? [])),
    heldBy: (id) => targets.heldBy(id),

    hasDrifted(ref, { seen, heldBy, failure }) {
      const target = targets.get(ref);
      if (target) return fingerprintOf(target) !== seen?.fingerprint;
      // With no watch on it, only a pass can find drift.
      return targets.covers(ref) ? seen !== undefined : heldBy.length > 0 && !failure;
    },

    /** The targets that an autoscaler has come to drive, or has left. One list per namespace. */
    async findDrift(outcomes) {
      if (!findAutoscalers) return [];
      const lists = new Map<string, Map<TargetRef, string> | undefined>();
      const changed: TargetRef[] = [];
      for (const [ref, { managedBy, claims, failure }] of outcomes) {
        if (!kindOf(ref).scalable || claims.length === 0 || failure) continue;
        const { namespace = "" } = addressOf(ref);
        if (!lists.has(namespace))
          lists.set(namespace, await findAutoscalers(namespace).catch(() => undefined));
        const driven = lists.get(namespace);
        if (driven && driven.get(ref) !== managedBy) changed.push(ref);
      }
      return changed;
    },

    settled(all, towards) {
      const terminatingIn = terminatingPods(kube);
      return all.map(async ({ entry: { ref, effective }, seen }) => {
        if (dryRun || (towards === "shed" && effective === undefined)) return true;
        const cached = targets.covers(ref) ? targets.get(ref) : undefined;
        const target = cached && !isBehind(cached, seen) ? cached : (await targets.readLive(ref)).target;
        if (!target?.rollout) return true;
        const { current, pods, ready, podSelector = {} } = target.rollout;
        if (towards === "restored") return current && ready >= target.level;
        if (!current || pods > target.level) return false;
        // A Deployment stops counting a pod when it is told to stop, and not when it has.
        const terminating = await terminatingIn(target.namespace);
        return !terminating.some(({ metadata }) => matchesLabels(podSelector, metadata.labels ?? {}));
      });
    },
  };
}

/** Lists a namespace's pods once, however many of its workloads ask. Without the permission, none is seen. */
function terminatingPods(kube: KubeClient) {
  const lists = new Map<string | undefined, Promise<KubeObject[]>>();
  return async (namespace: string | undefined): Promise<KubeObject[]> => {
    const options = { metadataOnly: true, timeoutMs: LIST_TIMEOUT_MS };
    const pods = lists.get(namespace) ?? kube.list(pathOf(PODS, namespace), options).catch(noneIfForbidden);
    lists.set(namespace, pods);
    return (await pods).filter(({ metadata }) => metadata.deletionTimestamp);
  };
}
