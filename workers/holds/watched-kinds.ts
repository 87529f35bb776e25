import { isReadable } from "../../domain/automation/automation.ts";
import { holdActionsOf } from "../../domain/automation/hold-actions.ts";
import type { TargetKind } from "../../domain/holds/kinds/kind.ts";
import { kindNameIn, type TargetRef } from "../../domain/holds/kinds/ref.ts";
import { enabledKinds, keeperKinds } from "../../domain/holds/kinds/registry.ts";
import { carriesHold } from "../../domain/holds/kinds/target.ts";
import { hasStatus } from "../../infra/kubernetes/errors.ts";
import { isAnyHeld } from "../../infra/kubernetes/target-reads.ts";
import { messageOf } from "../../infra/log.ts";
import type { Uses } from "../../infra/services.ts";

export interface WatchedKindsDeps extends Uses<"kube" | "availability" | "automations" | "targets" | "log"> {
  watchNamespace?: string;
}

/** A held object can also come back from a backup, which nothing announces. */
const SEARCH_INTERVAL_MS = 3_600_000;

/** Has a kind watched only while an Automation names it, or something of it may be held. The built-in four always are. */
export class WatchedKinds {
  readonly #deps: WatchedKindsDeps;
  /** When each kind is next searched for held objects. */
  readonly #searchAt = new Map<TargetKind, number>();
  /** The names of those of which a search found some, until their caches can tell. */
  readonly #found = new Set<string>();

  constructor(deps: WatchedKindsDeps) {
    this.#deps = deps;
  }

  /** Resolves once the Automations, and every kind that they name, have been listed. */
  async start(): Promise<void> {
    const { automations, targets } = this.#deps;
    automations.onChange((current, previous) => {
      if (current && isReadable(current) && current.spec !== previous?.spec)
        void targets.watch(kindsFor(holdActionsOf(current).kinds));
    });
    await Promise.all([automations.synced, targets.watch(kindsFor([]))]);
    await targets.watch(kindsFor(this.#named()));
  }

  /** For each resync. `passed` is the refs that have an outcome, which every hold that Redis knows of has. */
  update(passed: Iterable<TargetRef>): void {
    const { targets } = this.#deps;
    for (const name of this.#found) if (targets.whyUnseen(name) === undefined) this.#found.delete(name);
    const held = targets.all().flatMap((target) => (carriesHold(target) ? target.kind.name : []));
    const wanted = kindsFor([...this.#named(), ...this.#found, ...held, ...[...passed].map(kindNameIn)]);
    void targets.watchOnly(wanted);
    for (const kind of enabledKinds()) if (!wanted.includes(kind)) void this.#search(kind);
  }

  /** After Redis has lost data, only the objects themselves say what is held. */
  searchAgain(): void {
    this.#searchAt.clear();
  }

  #named(): string[] {
    return this.#deps.automations.readable().flatMap((automation) => holdActionsOf(automation).kinds);
  }

  async #search(kind: TargetKind): Promise<void> {
    const { kube, availability, targets, watchNamespace, log } = this.#deps;
    if (performance.now() < (this.#searchAt.get(kind) ?? 0)) return;
    this.#searchAt.set(kind, performance.now() + SEARCH_INTERVAL_MS);
    try {
      if (!(await isAnyHeld(kube, kind, watchNamespace))) return;
      this.#found.add(kind.name);
      await targets.watch(kindsFor([kind.name]));
    } catch (error) {
      const isOutage = await availability.waitIfOutage(error);
      if (!isOutage && hasStatus(error, 403, 404)) return;
      if (!isOutage)
        log.warn({ kind: kind.name, error: messageOf(error) }, "cannot look for held objects; trying again");
      this.#searchAt.delete(kind);
    }
  }
}

/** These kinds and the built-in ones. Any target may have a keeper, so with the first come those of the keepers. */
function kindsFor(names: readonly string[]): TargetKind[] {
  const wanted = new Set(names);
  return enabledKinds().filter(
    (kind) => kind.isBuiltIn || wanted.has(kind.name) || (wanted.size > 0 && keeperKinds().includes(kind)),
  );
}
