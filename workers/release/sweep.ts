import picomatch from "picomatch";
import { sweepLevels } from "../../domain/arbitration/sweep.ts";
import {
  type Automation,
  hasFinalizer,
  isReadable,
  type ReadableAutomation,
  readAutomation,
  splitId,
} from "../../domain/automation/automation.ts";
import { intentsOf } from "../../domain/automation/intents.ts";
import { HELD_RESOURCES } from "../../domain/resize/records.ts";
import { TARGET_KIND_NAMES, TARGET_KINDS } from "../../domain/targets/kinds.ts";
import { addressOf, type TargetRef } from "../../domain/targets/ref.ts";
import type { NamespaceLabels } from "../../domain/targets/selectors.ts";
import {
  CLAIMED_BY,
  carriesHold,
  claimedBy,
  readTarget,
  type Target,
  type TargetObject,
} from "../../domain/targets/target.ts";
import { automationPath, finalizerPatch } from "../../infra/kubernetes/automations.ts";
import type { KubeClient } from "../../infra/kubernetes/client.ts";
import { hasStatus } from "../../infra/kubernetes/errors.ts";
import { AUTOMATIONS, NAMESPACES, pathOf, targetPath } from "../../infra/kubernetes/paths.ts";
import { removeHold, writeAnnotations, writeLevel } from "../../infra/kubernetes/target-writes.ts";
import { uninstallCheck } from "../../infra/kubernetes/uninstalled.ts";
import { messageOf } from "../../infra/log.ts";
import type { WorkerSettings } from "../../infra/settings/settings.ts";
import type { Swept } from "../resize/sweep.ts";
import { type Manager, stopWorkers } from "./stop-workers.ts";

const CONFLICTS_FOR_MS = 30_000;

/** `reactor release`: gives everything back, from what the cluster alone says. It reports an error and goes on. */
export class Sweep {
  readonly #kube: KubeClient;
  readonly #settings: WorkerSettings;
  readonly #report: (line: Swept) => void;

  constructor(kube: KubeClient, settings: WorkerSettings, report: (line: Swept) => void) {
    this.#kube = kube;
    this.#settings = settings;
    this.#report = report;
  }

  async run(manager: Manager | undefined): Promise<void> {
    const { watchNamespace, trustedNamespaces, dryRun, resize } = this.#settings;
    // Listed first, so that a sweep which cannot go on has not stopped the workers.
    let all = await this.#listAutomations();
    if (manager && !dryRun) {
      await this.#try(`Deployment/${manager.namespace}/${manager.name}`, () =>
        stopWorkers(this.#kube, manager),
      );
      all = await this.#listAutomations();
    }
    const automations = all.filter(isReadable);
    const namespaceLabels = await this.#namespaceLabels(automations);
    const levelOf = sweepLevels(automations, trustedNamespaces, namespaceLabels);

    const targets = await this.#targets(automations);
    await this.#each(targets.filter(carriesHold), (target) =>
      this.#try(target.ref, () =>
        throughConflicts(
          target,
          () => this.#read(target.ref),
          (read) => this.#release(read, levelOf(read)),
        ),
      ),
    );
    if (dryRun) return;
    // Run by hand, it has none of the workers' settings.
    const resizes = ({ spec }: ReadableAutomation) =>
      spec.actions.some(({ type }) => type === "kubernetes.resize");
    if (
      resize ||
      automations.some(resizes) ||
      targets.some(({ annotations }) => annotations[HELD_RESOURCES])
    ) {
      const { sweepResizes } = await import("../resize/sweep.ts");
      const swept = await sweepResizes({ kube: this.#kube, watchNamespace, automations, namespaceLabels });
      for (const line of swept) this.#report(line);
    }
    await this.#each(all.filter(hasFinalizer), (automation) =>
      this.#try(`Automation/${automation.id}`, () => this.#stripFinalizer(automation)),
    );
  }

  async #listAutomations(): Promise<Automation[]> {
    try {
      const objects = await this.#kube.list(pathOf(AUTOMATIONS, this.#settings.watchNamespace));
      return objects.map((object) => readAutomation(object));
    } catch (error) {
      // With their CRD deleted there are none, and whatever they held is found by its annotations.
      if (hasStatus(error, 404) && (await uninstallCheck(this.#kube, AUTOMATIONS)())) return [];
      const fix = "check KUBECONFIG and WATCH_NAMESPACE";
      throw new Error(`Cannot list Automations (${messageOf(error)}), so nothing was released; ${fix}.`);
    }
  }

  async #namespaceLabels(automations: readonly ReadableAutomation[]): Promise<NamespaceLabels> {
    const labels = new Map<string, Record<string, string>>();
    if (
      automations.some((each) => intentsOf(each).selecting.some(({ target }) => target.namespaceSelector))
    ) {
      await this.#try("Namespace", async () => {
        for (const { metadata } of await this.#kube.list(pathOf(NAMESPACES)))
          labels.set(metadata.name, metadata.labels ?? {});
      });
    }
    const isSkipped = picomatch(this.#settings.selectorSkipNamespaces);
    return (name) => (isSkipped(name) ? undefined : labels.get(name));
  }

  /** All of them, since a held one may be in no spec. A named target that no list could show is asked for by its name. */
  async #targets(automations: readonly ReadableAutomation[]): Promise<Target[]> {
    const found = new Map<TargetRef, Target | undefined>();
    for (const kind of TARGET_KIND_NAMES) {
      const namespace = TARGET_KINDS[kind].namespaced ? this.#settings.watchNamespace : undefined;
      await this.#try(kind, async () => {
        const objects = await this.#kube
          .list<TargetObject>(pathOf(TARGET_KINDS[kind], namespace))
          .catch((error) => {
            // Most installs have no rights on nodes, and so hold none.
            if (kind === "Node" && hasStatus(error, 403)) return [];
            throw error;
          });
        for (const target of objects.map((object) => readTarget(kind, object))) found.set(target.ref, target);
      });
    }
    const named = new Set(automations.flatMap((automation) => [...intentsOf(automation).named.keys()]));
    await this.#each(
      [...named].filter((ref) => !found.has(ref)),
      (ref) => this.#try(ref, async () => void found.set(ref, await this.#read(ref))),
    );
    return [...found.values()].flatMap((target) => target ?? []);
  }

  async #release(target: Target, level: number | undefined): Promise<string | undefined> {
    if (!carriesHold(target)) return undefined;
    const { watchNamespace, dryRun } = this.#settings;
    const holders = claimedBy(target);
    // An install that watches one namespace has no say over another's claims.
    const others = holders.filter((id) => watchNamespace && splitId(id).namespace !== watchNamespace);
    if (others.length > 0) {
      if (others.length < holders.length && !dryRun)
        await writeAnnotations(this.#kube, target, { [CLAIMED_BY]: others.join(",") });
      return `left to ${others.join(", ")}, outside WATCH_NAMESPACE`;
    }
    const { describe } = TARGET_KINDS[target.kind];
    const to = level === undefined ? `as it is, ${describe(target.level)}` : `to ${describe(level)}`;
    if (dryRun) return `would be released ${to}`;
    const moves = level !== undefined && level !== target.level;
    await removeHold(this.#kube, moves ? await writeLevel(this.#kube, target, level) : target);
    return `released ${to}`;
  }

  #stripFinalizer(listed: Automation): Promise<string | undefined> {
    const path = automationPath(listed.id);
    const reread = () => this.#kube.find(path).then((object) => object && readAutomation(object));
    return throughConflicts(listed, reread, async (automation) => {
      await this.#kube.patch(path, finalizerPatch(automation, false));
      return "finalizer removed";
    });
  }

  async #read(ref: TargetRef): Promise<Target | undefined> {
    const object = await this.#kube.find<TargetObject>(targetPath(ref));
    return object && readTarget(addressOf(ref).kind, object);
  }

  async #try(ref: string, work: () => Promise<unknown>): Promise<void> {
    try {
      const text = await work();
      if (typeof text === "string") this.#report({ ref, ok: true, text });
    } catch (error) {
      this.#report({ ref, ok: false, text: messageOf(error) });
    }
  }

  async #each<T>(items: readonly T[], work: (item: T) => Promise<void>): Promise<void> {
    const shared = items.values();
    const lane = async () => {
      for (const item of shared) await work(item);
    };
    await Promise.all(Array.from({ length: this.#settings.concurrency }, lane));
  }
}

/** Decides again from a fresh read whenever a conditional write loses. What has gone needs nothing. */
async function throughConflicts<T>(
  first: T,
  reread: () => Promise<T | undefined>,
  write: (object: T) => Promise<string | undefined>,
): Promise<string | undefined> {
  const deadline = performance.now() + CONFLICTS_FOR_MS;
  for (let object: T | undefined = first; object; object = await reread()) {
    try {
      return await write(object);
    } catch (error) {
      if (!hasStatus(error, 404, 409) || performance.now() > deadline) throw error;
    }
  }
  return undefined;
}
