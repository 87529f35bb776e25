import { expect, test } from "vitest";
import { foldClaims } from "../../../domain/resize/fold.ts";
import { heldResourcesOf, nextHeld } from "../../../domain/resize/records.ts";
import { brief, claim, limitRange, NOW, PREFIX, pod, workloadFacts } from "./fixtures.ts";

const fold = (claims, overrides) => foldClaims(claims, workloadFacts(overrides));
const cpu = (value, strategy, claimant) => claim({ requests: { cpu: value } }, strategy, claimant);

test("the lowest quantity wins each cell, and ties share it whatever their order", () => {
  const claims = [
    claim({ requests: { cpu: "0.1", memory: "1Gi" } }, {}, "media/b"),
    claim({ requests: { cpu: "100m", memory: "1G" } }, {}, "media/a"),
  ];
  const { winners } = fold(claims);
  expect(winners).toMatchObject([
    { resource: "cpu", value: "100m", claimedBy: ["media/a", "media/b"] },
    { resource: "memory", value: "1G", claimedBy: ["media/a"] },
  ]);
  expect(fold(claims.toReversed()).winners).toEqual(winners);
});

test("a claim is clamped before it competes, and a loser's strategy counts for nothing", () => {
  const strict = { enablement: { cpu: { requests: { floor: "300m" } } }, podEviction: { enabled: false } };
  const { winners, safety } = fold([cpu("10m", strict), cpu("200m", {}, "media/b")]);
  expect(winners).toMatchObject([{ value: "200m", claimedBy: ["media/b"] }]);
  expect(safety.eviction).toBe(true);
});

test("a filtered winner does not promote the runner-up", () => {
  const limits = limitRange("Container", { min: { cpu: "100m" } });
  expect(fold([cpu("10m"), cpu("200m", {}, "media/b")], { limits }).winners).toEqual([]);
});

test("a recommendation supplies requests for the template's containers, and explicit values win", () => {
  const target = { cpu: "50m", memory: "64Mi" };
  const recommendations = ["app", "injected"].map((container) => ({ container, target }));
  const claims = [{ ...cpu("200m"), fromVPA: "web" }];
  const { winners } = fold(claims, { vpas: [{ name: "web", off: true, recommendations }] });
  expect([winners.length, brief(winners)]).toEqual([
    2,
    { "requests.cpu": "200m", "requests.memory": "64Mi" },
  ]);
  for (const vpas of [[], [{ name: "web", off: false, recommendations }]]) {
    expect(fold(claims, { vpas }).claims[0].filters).toMatchObject([{ name: "recommendation-unavailable" }]);
  }
});

test("a sidecar can be claimed and another init container cannot", () => {
  const template = pod({
    spec: { initContainers: [{ name: "migrate" }, { name: "proxy", restartPolicy: "Always" }] },
  });
  const naming = (name) => fold([claim({ name, requests: { cpu: "10m" } })], { pod: template });
  expect(naming("proxy").winners).toHaveLength(1);
  expect(naming("migrate").claims[0].fault).toBe('has no container "migrate" to resize, only proxy, app');
});

test("a claim whose strategy is gone keeps what it holds and adds nothing", () => {
  const held = nextHeld(undefined, fold([cpu("200m")]).winners, NOW);
  const workload = { annotations: { [`${PREFIX}held-resources`]: JSON.stringify(held) } };
  const deeper = claim({ requests: { cpu: "10m", memory: "1Mi" } });
  const { winners } = fold([{ ...deeper, strategy: { name: "gone", problem: "does not exist" } }], {
    workload,
  });
  expect(winners).toMatchObject([{ resource: "cpu", value: "200m", suppliers: [] }]);
});

test("a claim that awaits its stage lowers no cell, and lets a held one rise only to its own value", () => {
  const holding = claim({ requests: { cpu: "200m", memory: "64Mi" } }, {}, "media/b");
  const held = nextHeld(undefined, fold([holding]).winners, NOW);
  const sizes = { requests: { cpu: "10m", memory: "100Mi" }, limits: { cpu: "300m" } };
  const { winners } = foldClaims([{ ...claim(sizes), awaitsStage: true }], workloadFacts(), held);
  expect(brief(winners)).toEqual({ "requests.cpu": "200m", "requests.memory": "100Mi" });
});

test("updatedAt moves only with the cells", () => {
  const first = nextHeld(undefined, fold([cpu("200m")]).winners, NOW);
  const stored = heldResourcesOf({ [`${PREFIX}held-resources`]: JSON.stringify(first) });
  expect(nextHeld(stored, fold([cpu("200m")]).winners, NOW + 5_000).updatedAt).toBe("2026-06-05T12:00:00Z");
  expect(nextHeld(stored, fold([cpu("100m")]).winners, NOW + 5_000).updatedAt).toBe("2026-06-05T12:00:05Z");
});
