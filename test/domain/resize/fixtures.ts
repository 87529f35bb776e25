import { configurationOf } from "../../../domain/guards/configuration.ts";
import { strategyOf } from "../../../domain/guards/strategy.ts";
import { foldClaims } from "../../../domain/resize/fold.ts";
import { readPod } from "../../../domain/resize/objects.ts";
import { evaluatePod } from "../../../domain/resize/steps.ts";

export const NOW = Date.parse("2026-06-05T12:00:00Z");
export const PREFIX = "reactor.robbeverhelst.com/";

const SIZES = { requests: { cpu: "500m", memory: "256Mi" }, limits: { cpu: "1", memory: "512Mi" } };

/** A pod that has been Ready for an hour, with one container `app`. */
export function pod({
  resources = SIZES,
  container = {},
  spec = {},
  status = {},
  annotations = {},
  ...rest
} = {}) {
  const ready = { type: "Ready", status: "True", lastTransitionTime: "2026-06-05T11:00:00Z" };
  const prefixed = Object.entries(annotations).map(([name, value]) => [PREFIX + name, value]);
  const metadata = {
    name: "web-1",
    generation: 2,
    creationTimestamp: "2026-06-05T10:00:00Z",
    annotations: Object.fromEntries(prefixed),
  };
  const containers = [{ name: "app", resources, ...container }];
  return {
    ...readPod({ metadata, spec: { containers, ...spec }, status: { conditions: [ready], ...status } }),
    ...rest,
  };
}

export const claim = (sizes, strategy = {}, claimant = "media/a") => ({
  claimant,
  containers: [{ name: "app", ...sizes }],
  strategy: strategyOf("gentle", strategy),
});

export const limitRange = (type, bounds) => [
  { name: "range", type, min: {}, max: {}, maxRatio: {}, ...bounds },
];

export function workloadFacts({ workload, ...overrides } = {}) {
  return {
    workload: { annotations: {}, replicas: 1, template: overrides.pod ?? pod(), ...workload },
    namespace: { name: "media", annotations: {} },
    quotas: [],
    limits: [],
    hpaMetrics: [],
    vpas: [],
    configuration: configurationOf({}),
    now: NOW,
    ...overrides,
  };
}

/** By default, one claim that lowers the CPU request from 500m to 100m. */
export function facts({ sizes = { requests: { cpu: "100m" } }, strategy, claims, ...overrides } = {}) {
  const around = workloadFacts(overrides);
  const fold = foldClaims(claims ?? [claim(sizes, strategy)], around);
  return {
    pod: pod(),
    siblings: [],
    heldSince: NOW,
    ...around,
    winners: fold.winners,
    safety: fold.safety,
    fold,
  };
}

export function evaluate(scenario) {
  const given = facts(scenario);
  const { blocks, filters, ...evaluation } = evaluatePod(given);
  const { claims } = given.fold;
  const findings = [
    ...claims.flatMap((claim) => [...claim.blocks, ...claim.filters]),
    ...given.fold.filters,
    ...filters,
    ...blocks,
  ].map(({ check, ...rest }) => ({ ...check, ...rest }));
  return { ...evaluation, findings, names: findings.map(({ name }) => name) };
}

/** Changes as `{"requests.cpu": "100m"}`. */
export const brief = (changes) =>
  Object.fromEntries(changes.map(({ usage, resource, value }) => [`${usage}.${resource}`, value ?? null]));
