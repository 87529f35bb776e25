import picomatch from "picomatch";
import type { AutomationId, ReadableAutomation } from "../../domain/automation/automation.ts";
import { type Intent, intentsOf } from "../../domain/automation/intents.ts";
import type { KubeObject } from "../../domain/resources/object.ts";
import { TARGET_KIND_NAMES, TARGET_KINDS, type TargetKindName } from "../../domain/targets/kinds.ts";
import { addressOf, type TargetRef } from "../../domain/targets/ref.ts";
import { type NamespaceLabels, selects } from "../../domain/targets/selectors.ts";
import { claimedBy, readTarget, type Target, type TargetObject } from "../../domain/targets/target.ts";
import { Multimap } from "../multimap.ts";
import type { CallOptions, KubeClient } from "./client.ts";
import { Informer, objectKey, type Versioned, type WatchDeps } from "./informer.ts";
import { NAMESPACES, pathOf, targetPath } from "./paths.ts";

type Listener = (current: Target | undefined, previous: Target | undefined) => void;
type Namespace = Versioned & { name: string; labels: Record<string, string> };

export interface TargetScope {
  watchNamespace?: string;
  selectorSkipNamespaces: string[];
}

/** The watched objects of every target kind, and the namespaces that selectors choose among. */
export class Targets {
  readonly synced: Promise<unknown>;
  readonly namespaceLabels: NamespaceLabels;
  readonly #kube: KubeClient;
  readonly #watchNamespace?: string;
  readonly #informers: Record<TargetKindName, Informer<Target, TargetObject>>;
  readonly #namespaces: Informer<Namespace>;
  readonly #byHolder = new Multimap<AutomationId, TargetRef>();
  readonly #listeners: Listener[] = [];
  readonly #namespaceListeners: ((namespace: string) => void)[] = [];

  constructor(deps: WatchDeps, { watchNamespace, selectorSkipNamespaces }: TargetScope) {
    this.#kube = deps.kube;
    this.#watchNamespace = watchNamespace;
    const watchKind = (kind: TargetKindName) =>
      new Informer<Target, TargetObject>(deps, {
        path: pathOf(TARGET_KINDS[kind], TARGET_KINDS[kind].namespaced ? watchNamespace : undefined),
        project: (object) => readTarget(kind, object),
        onChange: (current, previous) => this.#changed(current, previous),
        optional: true,
      });
    const informers = TARGET_KIND_NAMES.map((kind) => [kind, watchKind(kind)] as const);
    this.#informers = Object.fromEntries(informers) as Record<TargetKindName, Informer<Target, TargetObject>>;
    this.#namespaces = new Informer(deps, {
      path: pathOf(NAMESPACES),
      project: readNamespace,
      onChange: (current) => {
        if (current) for (const listener of this.#namespaceListeners) listener(current.name);
      },
      optional: true,
    });
    this.synced = Promise.all([this.#namespaces.synced, ...informers.map(([, { synced }]) => synced)]);

    const isSkipped = picomatch(selectorSkipNamespaces);
    this.namespaceLabels = (name) => (isSkipped(name) ? undefined : this.#namespaces.get(name)?.labels);
  }

  onChange(listener: Listener): void {
    this.#listeners.push(listener);
  }

  onNamespaceChange(listener: (namespace: string) => void): void {
    this.#namespaceListeners.push(listener);
  }

  get(ref: TargetRef): Target | undefined {
    const { kind, namespace, name } = addressOf(ref);
    return this.#informers[kind].get(objectKey(namespace, name));
  }

  all(): Target[] {
    return TARGET_KIND_NAMES.flatMap((kind) => [...this.#informers[kind].values()]);
  }

  /** Whether a watch would tell of a change to it. */
  covers(ref: TargetRef): boolean {
    const { kind, namespace } = addressOf(ref);
    const inScope = !namespace || !this.#watchNamespace || namespace === this.#watchNamespace;
    return inScope && this.#informers[kind].unavailable === undefined;
  }

  /** Why one of this Automation's selectors cannot see what it would find. */
  blindSpotOf(automation: ReadableAutomation): string | undefined {
    return intentsOf(automation)
      .selecting.flatMap(({ target }) => [
        this.#informers[target.kind].unavailable,
        target.namespaceSelector && this.#namespaces.unavailable,
      ])
      .find(Boolean);
  }

  heldBy(id: AutomationId): ReadonlySet<TargetRef> {
    return this.#byHolder.get(id);
  }

  /** Every target that an Automation names or selects, with the actions that do. */
  of(automation: ReadableAutomation): Map<TargetRef, readonly Intent[]> {
    const { named, selecting } = intentsOf(automation);
    const found = new Map(named);
    for (const intent of selecting) {
      for (const target of this.#informers[intent.target.kind].values()) {
        if (!selects(intent.target, automation.namespace, target, this.namespaceLabels)) continue;
        found.set(target.ref, [...(found.get(target.ref) ?? []), intent]);
      }
    }
    return found;
  }

  async readLive(ref: TargetRef, options?: CallOptions): Promise<Target | undefined> {
    const object = await this.#kube.find<TargetObject>(targetPath(ref), options);
    return object && this.remember(readTarget(addressOf(ref).kind, object));
  }

  /** Puts the result of a write in the cache, so that the next pass need not wait for the watch. */
  remember(target: Target): Target {
    this.#informers[target.kind].refresh(objectKey(target.namespace, target.name), target);
    return target;
  }

  #changed(current: Target | undefined, previous: Target | undefined): void {
    this.#byHolder.move((current ?? previous)?.ref ?? "", claimedBy(previous), claimedBy(current));
    for (const listener of this.#listeners) listener(current, previous);
  }
}

function readNamespace({ metadata: { name, uid, resourceVersion, labels = {} } }: KubeObject): Namespace {
  return { name, uid, resourceVersion, labels };
}
