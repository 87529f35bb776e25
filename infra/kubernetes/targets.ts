import { once } from "node:events";
import picomatch from "picomatch";
import type { DriverName } from "../../domain/automation/action-types.ts";
import type { AutomationId, ReadableAutomation } from "../../domain/automation/automation.ts";
import { type HoldAction, holdActionsOf, usesDriver } from "../../domain/automation/hold-actions.ts";
import type { TargetKind } from "../../domain/holds/kinds/kind.ts";
import { addressOf, kindNameIn, kindOf, type TargetRef } from "../../domain/holds/kinds/ref.ts";
import { kindNamed } from "../../domain/holds/kinds/registry.ts";
import {
  claimedBy,
  isWorkloadOf,
  readTarget,
  type Target,
  type TargetObject,
} from "../../domain/holds/kinds/target.ts";
import { type NamespaceLabels, selects } from "../../domain/holds/selectors.ts";
import type { KubeObject } from "../../domain/resources/object.ts";
import { Multimap } from "../multimap.ts";
import type { CallOptions } from "./client.ts";
import { hasStatus } from "./errors.ts";
import { Informer, objectKey, type Versioned, type WatchDeps } from "./informer.ts";
import { kindPath, NAMESPACES, pathOf } from "./paths.ts";
import { findTarget } from "./target-reads.ts";
import { uninstallCheck } from "./uninstalled.ts";

type Listener = (current: Target | undefined, previous: Target | undefined) => void;
type Namespace = Versioned & { name: string; labels: Record<string, string> };

interface Watch {
  informer: Informer<Target, TargetObject>;
  stop(): void;
  /** It has synced, or was stopped before it could. */
  settled: Promise<unknown>;
}

export interface TargetScope {
  watchNamespace?: string;
  selectorSkipNamespaces: string[];
}

/** The watched objects of the target kinds, and the namespaces that selectors choose among. */
export class Targets {
  readonly namespaceLabels: NamespaceLabels;
  readonly #deps: WatchDeps;
  readonly #watchNamespace?: string;
  /** By the kind's name. */
  readonly #watches = new Map<string, Watch>();
  readonly #namespaces: Informer<Namespace>;
  readonly #byHolder = new Multimap<AutomationId, TargetRef>();
  /** The objects that name a target: its keepers, its children and those with a copy of its annotations. */
  readonly #byMention = new Multimap<TargetRef, TargetRef>();
  readonly #uninstallChecks = new Map<string, () => Promise<boolean>>();
  readonly #listeners: Listener[] = [];
  readonly #namespaceListeners: ((namespace: string) => void)[] = [];

  constructor(deps: WatchDeps, { watchNamespace, selectorSkipNamespaces }: TargetScope) {
    this.#deps = deps;
    this.#watchNamespace = watchNamespace;
    this.#namespaces = new Informer(deps, {
      path: pathOf(NAMESPACES),
      project: readNamespace,
      onChange: (current) => {
        if (current) for (const listener of this.#namespaceListeners) listener(current.name);
      },
      optional: true,
    });
    this.namespaceLabels = skipping(selectorSkipNamespaces, (name) => this.#namespaces.get(name)?.labels);
  }

  /** Watches these kinds too. Resolves once each has been listed, or has failed by itself. */
  async watch(kinds: readonly TargetKind[]): Promise<void> {
    const watches = kinds.map((kind) => this.#watches.get(kind.name) ?? this.#watch(kind));
    await Promise.all([this.#namespaces.synced, ...watches.map(({ settled }) => settled)]);
  }

  /** Like `watch`, and it stops watching all other kinds. */
  watchOnly(kinds: readonly TargetKind[]): Promise<void> {
    for (const [name, { stop }] of this.#watches) if (kinds.every((kind) => kind.name !== name)) stop();
    return this.watch(kinds);
  }

  /** Resolves once what this Automation's selectors find is known. */
  watchFor(automation: ReadableAutomation): Promise<void> {
    return this.watch(holdActionsOf(automation).kinds.map(kindNamed));
  }

  #watch(kind: TargetKind): Watch {
    const stopping = new AbortController();
    const deps = { ...this.#deps, signal: AbortSignal.any([this.#deps.signal, stopping.signal]) };
    const informer = new Informer<Target, TargetObject>(deps, {
      path: kindPath(kind, this.#watchNamespace),
      project: (object) => readTarget(kind, object),
      onChange: (current, previous) => stopping.signal.aborted || this.#changed(current, previous),
      optional: true,
    });
    // Listeners are not told: objects that go out of sight have not been deleted.
    const stop = () => {
      stopping.abort();
      this.#watches.delete(kind.name);
      for (const target of informer.values()) this.#index(undefined, target);
    };
    const watch = {
      informer,
      stop,
      settled: Promise.race([informer.synced, once(stopping.signal, "abort")]),
    };
    this.#watches.set(kind.name, watch);
    return watch;
  }

  onChange(listener: Listener): void {
    this.#listeners.push(listener);
  }

  onNamespaceChange(listener: (namespace: string) => void): void {
    this.#namespaceListeners.push(listener);
  }

  get(ref: TargetRef): Target | undefined {
    const kind = kindNameIn(ref);
    return this.#watches.get(kind)?.informer.get(ref.slice(kind.length + 1));
  }

  all(): Target[] {
    return [...this.#watches.values()].flatMap(({ informer }) => [...informer.values()]);
  }

  /** The keepers that list this target, the objects that it controls, and those with a copy of its annotations. */
  mentioning(ref: TargetRef): Target[] {
    return [...this.#byMention.get(ref)].sort().flatMap((each) => this.get(each) ?? []);
  }

  /** The workloads that run a target's pods, if its kind has any. */
  workloadsOf(target: Target): Target[] {
    if (!target.kind.entry.workloads) return [];
    const named = target.workload && this.get(target.workload);
    return (named ? [named] : this.mentioning(target.ref)).filter((other) => isWorkloadOf(target, other));
  }

  /** Whether a watch would tell of a change to it. */
  covers(ref: TargetRef): boolean {
    const { kind, namespace } = addressOf(ref);
    const inScope = !namespace || !this.#watchNamespace || namespace === this.#watchNamespace;
    return inScope && this.whyUnseen(kind) === undefined;
  }

  /** Why the cache may lack objects of this kind. One that is not installed has none to lack. */
  whyUnseen(kind: string): string | undefined {
    const informer = this.#watches.get(kind)?.informer;
    if (!informer?.isSynced) return `${kind} has not been listed yet`;
    return informer.isMissing && !kindNamed(kind).isBuiltIn ? undefined : informer.unavailable;
  }

  /** Why one of this Automation's selectors cannot see what it would find. */
  blindSpotOf(automation: ReadableAutomation): string | undefined {
    return holdActionsOf(automation)
      .selecting.flatMap(({ kind, target }) => [
        this.whyUnseen(kind),
        target.namespaceSelector && this.#namespaces.unavailable,
      ])
      .find(Boolean);
  }

  /** The targets whose `claimed-by` names this Automation. */
  heldBy(id: AutomationId): ReadonlySet<TargetRef> {
    return this.#byHolder.get(id);
  }

  /** Every target that an Automation names or selects, with the actions that do. */
  of(automation: ReadableAutomation): Map<TargetRef, readonly HoldAction[]> {
    const { named, selecting } = holdActionsOf(automation);
    const found = new Map(named);
    for (const action of selecting) {
      for (const target of this.#watches.get(action.kind)?.informer.values() ?? []) {
        if (!selects(action, automation.namespace, target, this.namespaceLabels)) continue;
        found.set(target.ref, [...(found.get(target.ref) ?? []), action]);
      }
    }
    return found;
  }

  /** The targets on which these Automations have an action for this driver. */
  refsOf(automations: readonly ReadableAutomation[], driver: DriverName): TargetRef[] {
    return automations
      .filter((automation) => usesDriver(automation, driver))
      .flatMap((automation) => [...this.of(automation)])
      .flatMap(([ref, actions]) => (actions.some((action) => action.driver === driver) ? ref : []));
  }

  /** The target as the API server has it now, and the whole object. Neither, if it does not exist. */
  async readLive(ref: TargetRef, options?: CallOptions): Promise<{ target?: Target; object?: TargetObject }> {
    const read = await findTarget(this.#deps.kube, ref, options).catch(async (error) => {
      if (hasStatus(error, 404) && (await this.#isUninstalled(kindOf(ref)))) return undefined;
      throw error;
    });
    return { target: read && this.remember(read.target), object: read?.object };
  }

  /** With its CRD gone, so is every object of a kind. */
  async #isUninstalled(kind: TargetKind): Promise<boolean> {
    const check = this.#uninstallChecks.get(kind.name) ?? uninstallCheck(this.#deps.kube, kind);
    this.#uninstallChecks.set(kind.name, check);
    return !kind.isBuiltIn && check();
  }

  /** Puts the result of a write in the cache, so that the next pass need not wait for the watch. */
  remember(target: Target): Target {
    this.#watches.get(target.kind.name)?.informer.refresh(objectKey(target.namespace, target.name), target);
    return target;
  }

  #changed(current: Target | undefined, previous: Target | undefined): void {
    this.#index(current, previous);
    for (const listener of this.#listeners) listener(current, previous);
  }

  #index(current: Target | undefined, previous: Target | undefined): void {
    const ref = (current ?? previous)?.ref ?? "";
    this.#byHolder.move(ref, claimedBy(previous), claimedBy(current));
    this.#byMention.move(ref, mentionedBy(previous), mentionedBy(current));
  }
}

const mentionedBy = (target: Target | undefined): TargetRef[] =>
  [target?.controller, target?.copy?.of, ...(target?.keeps ?? [])].filter((ref) => ref !== undefined);

function readNamespace({ metadata: { name, uid, resourceVersion, labels = {} } }: KubeObject): Namespace {
  return { name, uid, resourceVersion, labels };
}

function skipping(globs: string[], labelsOf: NamespaceLabels): NamespaceLabels {
  const isSkipped = picomatch(globs);
  return (name) => (isSkipped(name) ? undefined : labelsOf(name));
}

/** `namespaceLabels` for a command, which lists once and watches nothing. */
export function labelsAmong(namespaces: readonly KubeObject[], skipped: string[]): NamespaceLabels {
  const labels = new Map(namespaces.map(({ metadata }) => [metadata.name, metadata.labels ?? {}]));
  return skipping(skipped, (name) => labels.get(name));
}
