import { describe, expect, test } from "vitest";
import { configurationOf } from "../../../domain/guards/configuration.ts";
import { claim, evaluate, limitRange, NOW, PREFIX, pod } from "./fixtures.ts";

const cpu = (value) => ({ sizes: { requests: { cpu: value } } });
const bounded = (requests) => ({ strategy: { enablement: { cpu: { requests } } } });
const annotated = (annotations) => ({ pod: pod({ annotations }) });
const namespace = (name, annotations = {}) => ({ namespace: { name, annotations } });
const quota = (hard) => ({
  ...cpu("900m"),
  quotas: [{ name: "team", hard, used: { "requests.cpu": "600m" } }],
});
const node = (requested) => ({
  ...cpu("900m"),
  node: { allocatable: { cpu: "2" }, requested: { cpu: requested, memory: 0n } },
});
const vpa = (fields) => ({
  vpas: [
    {
      name: "web",
      off: false,
      provided: true,
      recommendations: [{ container: "app", target: { cpu: "50m" } }],
      ...fields,
    },
  ],
});
const fromVpa = (fields) => ({
  ...vpa(fields),
  claims: [{ ...claim(), containers: undefined, fromVPA: "web" }],
});
const gpus = (requests, limits) => ({
  pod: pod({ resources: { requests: { "nvidia.com/gpu": "2" }, limits: { "nvidia.com/gpu": "2" } } }),
  sizes: { requests: { gpu: requests }, limits: { gpu: limits } },
  strategy: { enablement: { gpu: { requests: { downsize: true }, limits: { downsize: true } } } },
});
const window = (start) => ({ strategy: { scheduling: { inclusionWindows: [{ start }] } } });
const notReady = pod({ name: "web-2", readySince: undefined });
const ownerReady = (sibling) => ({
  siblings: [sibling],
  strategy: { safetyChecks: { requireOwnerPodsReady: true } },
});
const rollout = (replicas, maxUnavailable) => ({
  workload: { replicas, maxUnavailable },
  siblings: [notReady, ...Array.from({ length: replicas - 2 }, () => pod())],
});
const rule = "AutomationStrategy/gentle";

// name, a case that trips it, a case that just passes, what is reported, the switch that turns it off
const TABLE = [
  [
    "strategy-unavailable",
    { claims: [{ ...claim(), strategy: { name: "gone", problem: "does not exist" } }] },
    {},
    { metadata: { name: "gone" }, retryAt: NOW + 30_000 },
  ],
  [
    "recommendation-unavailable",
    fromVpa({ off: true, recommendations: [] }),
    fromVpa({ off: true }),
    { metadata: { name: "web" } },
  ],
  [
    "floor-clamped",
    bounded({ floor: "101m" }),
    bounded({ floor: "0.1" }),
    { metadata: { value: "101m", originalDesired: "100m", clampedDesired: "101m", rule } },
  ],
  [
    "ceiling-clamped",
    bounded({ ceiling: "99m" }),
    bounded({ ceiling: "100m" }),
    { metadata: { clampedDesired: "99m" } },
  ],
  [
    "limit-range-violated",
    { limits: limitRange("Container", { min: { cpu: "101m" } }) },
    { limits: limitRange("Container", { min: { cpu: "100m" } }) },
    { metadata: { name: "range" } },
    "enableLimitRangeFilter",
  ],
  [
    "automation-strategy-disabled",
    bounded({ downsize: false }),
    bounded({ upsize: false }),
    { metadata: { direction: "downsize" } },
  ],
  ["pod-terminating", { pod: pod({ terminating: true }) }, {}, { retryAt: undefined }],
  ["namespace-protected", namespace("kube-system"), namespace("kube"), {}],
  [
    "pause-active",
    annotated({ "pause-until": "2026-06-05T12:00:01Z" }),
    annotated({ "pause-until": "2026-06-05T12:00:00Z" }),
    { metadata: { scope: "pod" }, expiresAt: NOW + 1_000 },
    "enablePauseUntilAnnotationCheck",
  ],
  [
    "pause-active",
    namespace("media", { [`${PREFIX}pause-until`]: "Infinite" }),
    namespace("media", { [`${PREFIX}pause-until`]: "2099" }),
    { metadata: { scope: "namespace", namespace: "media" } },
  ],
  [
    "resource-quota-exceeded",
    quota({ "requests.cpu": "999m" }),
    quota({ "requests.cpu": "1" }),
    { message: "resource quota exceeded (ResourceQuota/team)", metadata: { name: "team" } },
    "enableResourceQuotaFilter",
  ],
  [
    "change-below-threshold",
    cpu("476m"),
    cpu("475m"),
    { targets: [{ container: "app", usage: "requests", resource: "cpu" }] },
  ],
  [
    "container-skip-active",
    { workload: { annotations: { [`${PREFIX}skip-containers`]: "proxy, app" } } },
    {
      ...annotated({ "skip-containers": "" }),
      workload: { annotations: { [`${PREFIX}skip-containers`]: "app" } },
    },
    { metadata: { scope: "container", container: "app" } },
  ],
  [
    "hpa-resource-managed",
    { hpaMetrics: [{ resource: "cpu" }] },
    { hpaMetrics: [{ resource: "memory" }, { resource: "cpu", container: "proxy" }] },
    {},
    "enableHpaFilter",
  ],
  ["vpa-resource-managed", vpa(), vpa({ provided: false }), {}, "enableVpaFilter"],
  ["node-capacity-insufficient", node(1_401n), node(1_400n), {}, "requireNodeAllocatable"],
  [
    "pod-limit-range-violated",
    { limits: limitRange("Pod", { min: { cpu: "101m" } }) },
    { limits: limitRange("Pod", { min: { cpu: "100m" } }) },
    { metadata: { name: "range" } },
    "enablePodLimitRangeFilter",
  ],
  [
    "pod-limit-range-violated",
    { limits: limitRange("Container", { maxRatio: { cpu: "9.999" } }) },
    { limits: limitRange("Container", { maxRatio: { cpu: "10" } }) },
    {},
  ],
  ["requests-exceed-limits", cpu("1001m"), cpu("1"), { retryAt: undefined }],
  ["gpu-plan-consistency", gpus(1, 2), gpus(1, 1), {}],
  ["gpu-plan-consistency", gpus("0.5", "0.5"), gpus(0, 0), {}],
  [
    "common-resize-method",
    { strategy: { inPlaceResize: { enabled: false }, podEviction: { enabled: false } } },
    { strategy: { inPlaceResize: { enabled: false } } },
    {},
  ],
  [
    "scheduling-window-blocked",
    window("12:01"),
    window("12:00"),
    { metadata: { nextAllowedAt: "2026-06-05T12:01:00Z" }, retryAt: NOW + 60_000 },
  ],
  [
    "min-ready-duration-not-met",
    { pod: pod({ readySince: NOW - 9_000 }) },
    { pod: pod({ readySince: NOW - 10_000 }) },
    { retryAt: NOW + 1_000 },
  ],
  [
    "min-ready-duration-not-met",
    { pod: notReady, workload: { replicas: 0 } },
    {},
    { message: "pod not ready", retryAt: NOW + 30_000 },
  ],
  [
    "owner-pods-not-ready",
    ownerReady(notReady),
    ownerReady(pod()),
    { retryAt: NOW + 30_000 },
    "requireOwnerPodsReady",
  ],
  [
    "max-unavailable-exceeded",
    rollout(7, "25%"),
    rollout(8, "25%"),
    { retryAt: NOW + 30_000 },
    "respectWorkloadMaxUnavailable",
  ],
  ["max-unavailable-exceeded", rollout(2, 0), { workload: { maxUnavailable: 0 } }, {}],
];

describe.each(TABLE)("%s", (name, trips, passes, reported, switchName) => {
  test("trips", () => {
    const { findings, method } = evaluate(trips);
    expect(findings).toMatchObject([{ name, ...reported }]);
    expect(method === undefined).toBe(!name.endsWith("-clamped"));
  });

  test("just passes", () => {
    expect(evaluate(passes)).toMatchObject({ names: [], method: expect.any(String) });
  });

  if (switchName) {
    test(`is off without ${switchName}`, () => {
      const strategy = { safetyChecks: { [switchName]: false } };
      expect(evaluate({ ...trips, strategy })).toMatchObject({ names: [], method: "in-place" });
    });
  }
});

describe("the order", () => {
  test("every check of a step runs, and no later step", () => {
    const stuck = pod({
      terminating: true,
      readySince: undefined,
      annotations: { "pause-until": "infinite" },
    });
    const { names } = evaluate({
      pod: stuck,
      ...namespace("kube-system"),
      hpaMetrics: [{ resource: "cpu" }],
    });
    expect(names).toEqual(["pod-terminating", "namespace-protected", "pause-active"]);
  });

  test("a pod with nothing to do is not checked", () => {
    expect(evaluate({ ...cpu("0.5"), ...namespace("kube-system") }).names).toEqual([]);
  });

  test("filters stay reported when a later step fails", () => {
    const sizes = { requests: { cpu: "100m", memory: "1Gi" } };
    const { names } = evaluate({ sizes, hpaMetrics: [{ resource: "cpu" }] });
    expect(names).toEqual(["hpa-resource-managed", "requests-exceed-limits"]);
  });

  test("one closed window blocks the whole plan, unless its action was filtered", () => {
    const claims = [
      claim({ requests: { memory: "128Mi" } }),
      claim(cpu("100m").sizes, window("22:00").strategy, "media/b"),
    ];
    expect(evaluate({ claims })).toMatchObject({ names: ["scheduling-window-blocked"], actions: [] });
    expect(evaluate({ claims, hpaMetrics: [{ resource: "cpu" }] }).method).toBe("in-place");
  });
});

describe("the method", () => {
  const guaranteed = { requests: { cpu: "1", memory: "1Gi" }, limits: { cpu: "1", memory: "1Gi" } };
  const restarting = pod({
    container: { resizePolicy: [{ resourceName: "cpu", restartPolicy: "RestartContainer" }] },
  });
  const infeasible = (cpu, observedGeneration) =>
    pod({
      resources: { requests: { cpu } },
      status: {
        conditions: [
          { type: "Ready", status: "True" },
          { type: "PodResizePending", status: "True", reason: "Infeasible", observedGeneration },
        ],
        containerStatuses: [{ name: "app", resources: { requests: { cpu: "50m" } } }],
      },
    });
  const refused = { inPlaceRefused: true };
  const late = { createdAt: NOW + 1_000 };
  const admitted = {
    resources: { requests: { cpu: "100m" } },
    annotations: { "baseline-resources": '{"app":{"requests":{"cpu":"500m"}}}' },
  };

  test.each([
    ["a QoS change", { pod: pod({ resources: guaranteed }) }, "eviction"],
    ["a GPU change", gpus(1, 1), "eviction"],
    ["a restart", { pod: restarting }, "eviction"],
    [
      "an allowed restart",
      { pod: restarting, strategy: { inPlaceResize: { containerRestart: true } } },
      "in-place",
    ],
    ["a 422", refused, "eviction"],
    ["an infeasible size", { pod: infeasible("100m", 2) }, "eviction"],
    ["an infeasible size, on a node that names no generation", { pod: infeasible("100m") }, "eviction"],
    ["an infeasible size that has been taken back", { pod: infeasible("50m", 1) }, "in-place"],
    ["a 422 with no configuration", { ...refused, configuration: configurationOf(undefined) }, undefined],
    ["a 422 on a pod newer than the claim", { ...refused, pod: pod(late) }, undefined],
    ["a 422 after a new pod came unmutated", { ...refused, siblings: [pod(late)] }, undefined],
    [
      "a 422 after a new pod came at size",
      { ...refused, siblings: [pod({ ...late, ...admitted })] },
      "eviction",
    ],
  ])("for %s", (_name, scenario, method) => {
    const result = evaluate(scenario);
    expect([result.method, result.names]).toEqual([method, method ? [] : ["common-resize-method"]]);
  });
});
