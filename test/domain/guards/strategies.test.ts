import { expect, test } from "vitest";
import { configurationOf } from "../../../domain/guards/configuration.ts";
import { readConfiguration, readStrategy } from "../../../domain/guards/objects.ts";
import { DEFAULT_STRATEGY, strategyOf, strictest } from "../../../domain/guards/strategy.ts";

const cell = (resource, usage, container = "app") => ({ container, usage, resource });

test("by default everything may move but GPUs, and no CPU limit is added", () => {
  expect(DEFAULT_STRATEGY.allows(cell("cpu", "limits"), "downsize")).toBe(true);
  expect(DEFAULT_STRATEGY.allows(cell("memory", "limits"), "setFromUnspecified")).toBe(true);
  expect(DEFAULT_STRATEGY.allows(cell("cpu", "limits"), "setFromUnspecified")).toBe(false);
  expect(DEFAULT_STRATEGY.allows(cell("gpu", "limits"), "downsize")).toBe(false);
});

test("without eviction nothing is set that was unset", () => {
  const enablement = { cpu: { requests: { setFromUnspecified: true } } };
  const strategy = strategyOf("s", { enablement, podEviction: { enabled: false } });
  expect(strategy.allows(cell("cpu", "requests"), "setFromUnspecified")).toBe(false);
});

test("a container's own bound overrides the general one", () => {
  const requests = { floor: "100m", ceiling: 2, containers: { app: { floor: "300m" } } };
  const strategy = strategyOf("s", { enablement: { cpu: { requests } } });
  expect(strategy.boundsOf(cell("cpu", "requests"))).toEqual({ floor: "300m", ceiling: "2" });
  expect(strategy.boundsOf(cell("cpu", "requests", "proxy"))).toEqual({ floor: "100m", ceiling: "2" });
});

test("merging keeps the strictest of each setting", () => {
  const off = { enableVpaFilter: false };
  const merged = strictest([
    strategyOf("a", {
      safetyChecks: { ...off, enableHpaFilter: false, minCpuChangePercent: 20, minReadyDuration: "1s" },
      inPlaceResize: { containerRestart: true },
    }),
    strategyOf("b", {
      safetyChecks: { ...off, requireOwnerPodsReady: true, minReadyDuration: "0", resizeRetryInterval: "1m" },
      podEviction: { enabled: false },
    }),
  ]);
  expect(merged).toMatchObject({
    enableHpaFilter: true,
    enableVpaFilter: false,
    requireOwnerPodsReady: true,
    minChangePercent: { cpu: 20, memory: 5 },
    minReadyMs: 1_000,
    retryMs: 60_000,
    inPlace: true,
    containerRestart: false,
    eviction: false,
  });
});

test.each([
  [{ scheduling: { inclusionWindows: [{ timezone: "Mars/Olympus" }] } }, "must be an IANA time zone"],
  [{ scheduling: { exclusionWindows: [{ start: "9:00", end: "09:00" }] } }, "start and end are the same"],
  [{ enablement: { replicas: { floor: 3, ceiling: 2 } } }, "floor 3 is above ceiling 2"],
  [{ enablement: { memory: { limits: { floor: "1Gi", ceiling: "1G" } } } }, "floor 1Gi is above ceiling 1G"],
  [
    { enablement: { cpu: { limits: { ceiling: 1, containers: { a: { floor: 2 } } } } } },
    "containers.a: floor 2",
  ],
])("%j is invalid", (spec, problem) => {
  expect(readStrategy({ metadata: { name: "s" }, spec })).toEqual({
    name: "s",
    problem: expect.stringContaining(problem),
  });
});

test("namespace patterns match whole names, and the defaults stand in for a missing configuration", () => {
  const missing = configurationOf(undefined);
  expect(["kube-system", "my-kube-system", "kube"].map(missing.protects)).toEqual([true, false, false]);
  expect(missing).toMatchObject({ ready: false, rescanMs: 21_600_000 });
  const open = readConfiguration({ spec: { protectedNamespacePatterns: [] } });
  expect([open.ready, open.protects("kube-system")]).toEqual([true, false]);
});
