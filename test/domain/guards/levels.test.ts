import { expect, test } from "vitest";
import { PAUSE_REASON, PAUSE_UNTIL } from "../../../domain/guards/checks.ts";
import { configurationOf } from "../../../domain/guards/configuration.ts";
import { guardLevel } from "../../../domain/guards/level.ts";
import { strategyOf } from "../../../domain/guards/strategy.ts";

const now = Date.parse("2026-06-05T12:00:00Z");
const paused = { [PAUSE_UNTIL]: "infinite" };
const facts = (overrides) => ({
  current: 4,
  baseline: 4,
  held: false,
  annotations: {},
  replica: new Map([
    ["pods", 1_000n],
    ["requests.cpu", 500n],
  ]),
  namespace: { name: "media", annotations: {} },
  quotas: [],
  configuration: configurationOf({}),
  now,
  ...overrides,
});
const guard = (claim, spec, overrides) => guardLevel(claim, strategyOf("gentle", spec), facts(overrides));
const names = ({ failedChecks }) => failedChecks.map(({ name }) => name);

test("a floor lifts replicas, but never above the baseline", () => {
  const spec = { enablement: { replicas: { floor: 2 } } };
  const metadata = {
    value: "2",
    originalDesired: "0",
    clampedDesired: "2",
    rule: "AutomationStrategy/gentle",
  };
  expect(guard(0, spec)).toMatchObject({
    level: 2,
    appliedFilters: [{ name: "floor-clamped", metadata, targets: [{ resource: "replicas" }] }],
  });
  expect(guard(2, spec).appliedFilters).toEqual([]);
  expect(guard(0, spec, { baseline: 1 }).level).toBe(1);
  expect(guard(0, spec, { baseline: 0 })).toMatchObject({ level: 0, appliedFilters: [] });
});

test("replica bounds mean nothing to a suspend or a cordon", () => {
  expect(guard(0, { enablement: { replicas: { floor: 1 } } }, { replica: undefined }).level).toBe(0);
});

test.each([
  ["sits out on an unheld target", 0, { held: false }, undefined],
  ["keeps a hold", 0, { held: true, current: 0 }, 0],
  ["does not deepen a hold", 0, { held: true, current: 2 }, 2],
  ["lets a hold rise to its own level", 3, { held: true, current: 0 }, 3],
  ["lets it rise no further than the baseline", 9, { held: true, current: 0 }, 4],
])("a blocked claim %s", (_name, claim, target, level) => {
  expect(guard(claim, {}, { ...target, annotations: paused }).level).toBe(level);
  const missing = guardLevel(claim, { name: "gone", problem: "does not exist" }, facts(target));
  expect(missing).toMatchObject({
    level,
    wakeAt: now + 30_000,
    failedChecks: [{ name: "strategy-unavailable" }],
  });
});

test("a pause names its place and reason, and wakes the target when it ends", () => {
  const annotations = { [PAUSE_UNTIL]: " 2026-06-05T15:00:00+02:00 ", [PAUSE_REASON]: "migration" };
  expect(guard(0, {}, { annotations, namespace: { name: "media", annotations: paused } })).toMatchObject({
    failedChecks: [
      { message: "paused until 2026-06-05T13:00:00Z: migration", metadata: { scope: "target" } },
    ],
    wakeAt: now + 3_600_000,
  });
});

test("a quota counts only replicas above both the current level and the baseline", () => {
  const quotas = [{ name: "team", hard: { cpu: "3" }, used: { cpu: "2" } }];
  expect(names(guard(6, {}, { quotas }))).toEqual([]);
  expect(names(guard(7, {}, { quotas }))).toEqual(["resource-quota-exceeded"]);
  expect(names(guard(7, { safetyChecks: { enableResourceQuotaFilter: false } }, { quotas }))).toEqual([]);
  const full = [{ name: "team", hard: { pods: "1" }, used: { pods: "3" } }];
  expect(names(guard(4, {}, { quotas: full, current: 0, held: true }))).toEqual([]);
  expect(names(guard(5, {}, { quotas: full }))).toEqual(["resource-quota-exceeded"]);
});

test("the early checks all run, and a failure keeps the windows from being looked at", () => {
  const spec = { scheduling: { inclusionWindows: [{ start: "22:00" }] } };
  const namespace = { name: "kube-system", annotations: paused };
  expect(names(guard(0, spec, { namespace }))).toEqual(["namespace-protected", "pause-active"]);
  expect(guard(0, spec, { namespace: undefined })).toMatchObject({
    failedChecks: [
      { name: "scheduling-window-blocked", metadata: { nextAllowedAt: "2026-06-05T22:00:00Z" } },
    ],
    wakeAt: now + 36_000_000,
  });
});
