import type { ReadableAutomation } from "../../domain/automation/automation.ts";
import type { Namespace } from "../../domain/guards/checks.ts";
import { type Configuration, configurationOf } from "../../domain/guards/configuration.ts";
import { readConfiguration, readNamespace, readQuota, readStrategy } from "../../domain/guards/objects.ts";
import {
  automationStrategyResource,
  CONFIGURATION_NAME,
  globalConfigurationResource,
} from "../../domain/guards/resources.ts";
import { DEFAULT_STRATEGY, type Resolved } from "../../domain/guards/strategy.ts";
import { API_VERSION } from "../../domain/resources/names.ts";
import type { WatchDeps } from "./informer.ts";
import { NAMESPACES, pathOf } from "./paths.ts";
import { ValueCache } from "./value-cache.ts";

const STRATEGIES = { apiVersion: API_VERSION, plural: automationStrategyResource.plural };
const CONFIGURATIONS = { apiVersion: API_VERSION, plural: globalConfigurationResource.plural };
const QUOTAS = { apiVersion: "v1", plural: "resourcequotas" };

const UNCONFIGURED = configurationOf(undefined);

/** A check cannot pass on objects that it has not seen. So the claim waits, as for a missing strategy. */
export function unlessUnread(
  strategy: Resolved,
  automation: ReadableAutomation,
  caches: { unread?: string }[],
): Resolved {
  const unread = caches.find((cache) => cache.unread)?.unread;
  if (!unread) return strategy;
  return {
    name: automation.spec.strategyRef?.name ?? "default",
    problem: `cannot be checked: ${unread}`,
    unread: true,
  };
}

export type GuardInputs = ReturnType<typeof watchGuardInputs>;

/** What every guard reads: strategies, the configuration, namespaces and quotas. */
export function watchGuardInputs(deps: WatchDeps, watchNamespace: string | undefined) {
  const caches = {
    strategies: new ValueCache(deps, pathOf(STRATEGIES, watchNamespace), readStrategy),
    configurations: new ValueCache(deps, pathOf(CONFIGURATIONS), readConfiguration),
    namespaces: new ValueCache(deps, pathOf(NAMESPACES), readNamespace),
    quotas: new ValueCache(deps, pathOf(QUOTAS, watchNamespace), readQuota),
  };
  function namedStrategy({ namespace, spec }: ReadableAutomation): Resolved {
    if (!spec.strategyRef) return DEFAULT_STRATEGY;
    const { name } = spec.strategyRef;
    const { unavailable } = caches.strategies;
    const problem = unavailable ? `cannot be read: ${unavailable}` : "does not exist";
    return caches.strategies.get(namespace, name) ?? { name, problem };
  }

  return {
    ...caches,
    synced: Promise.all(Object.values(caches).map(({ synced }) => synced)),
    /** Calls back when a guard may judge otherwise: for all Automations, or for those that name one strategy. */
    onChange(listener: (isConcerned: (automation: ReadableAutomation) => boolean) => void): void {
      const forAll = () => listener(() => true);
      for (const cache of Object.values(caches)) cache.onRead(forAll);
      caches.configurations.onChange(forAll);
      caches.strategies.onChange(({ namespace, name }) =>
        listener((each) => each.namespace === namespace && each.spec.strategyRef?.name === name),
      );
    },
    configuration: (): Configuration =>
      caches.configurations.get(undefined, CONFIGURATION_NAME) ?? UNCONFIGURED,
    namespace: (name: string): Namespace =>
      caches.namespaces.get(undefined, name) ?? { name, annotations: {} },
    strategyOf: (automation: ReadableAutomation) =>
      unlessUnread(namedStrategy(automation), automation, [
        caches.strategies,
        caches.configurations,
        caches.namespaces,
      ]),
  };
}
