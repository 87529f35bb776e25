import { describe, expect, test } from "vitest";
import { baselineFor, formatBaseline } from "../../../domain/resize/records.ts";
import { planPartialRelease, planRelease } from "../../../domain/resize/release.ts";
import { brief, facts, pod } from "./fixtures.ts";

const shrunk = (resources, baseline) =>
  pod({ resources, annotations: { "baseline-resources": JSON.stringify({ app: baseline }) } });
const cpu = (request, limit) => ({
  ...(request !== undefined && { requests: { cpu: request } }),
  ...(limit !== undefined && { limits: { cpu: limit } }),
});
const summary = ({ inPlace, evict, baseline }) => [brief(inPlace), evict, brief(baseline)];

test("a cell is recorded once, and a lone limit also records the request that it sets", () => {
  const limit = { container: "app", usage: "limits", resource: "memory", value: "1Gi" };
  const request = { container: "app", usage: "requests", resource: "cpu", value: "50m" };
  const baseline = baselineFor(shrunk(cpu("100m"), cpu("500m")), [limit, request]);
  expect(JSON.parse(formatBaseline(baseline))).toEqual({
    app: { requests: { cpu: "500m", memory: null }, limits: { memory: null } },
  });
});

describe("with no claim left", () => {
  test("every cell goes back and the record ends", () => {
    const release = planRelease(shrunk(cpu("100m", "250m"), cpu("500m", "1")));
    expect(summary(release)).toEqual([{ "requests.cpu": "500m", "limits.cpu": "1" }, false, {}]);
  });

  test("what can be restored in place is, before an eviction unsets the rest", () => {
    const release = planRelease(shrunk(cpu("100m", "250m"), cpu("500m", null)));
    expect(summary(release)).toEqual([
      { "requests.cpu": "250m" },
      true,
      { "requests.cpu": "500m", "limits.cpu": null },
    ]);
  });

  test("a pod that was admitted in another QoS class gets back all that keeps it there", () => {
    const full = { cpu: "1", memory: "1Gi" };
    const admitted = shrunk({ requests: { cpu: "100m", memory: "128Mi" }, limits: full }, { requests: full });
    expect(summary(planRelease(admitted))).toEqual([
      { "requests.cpu": "1" },
      true,
      { "requests.memory": "1Gi" },
    ]);
  });

  test("a request that someone else's limit keeps down is given back by eviction", () => {
    expect(summary(planRelease(shrunk(cpu("100m", "300m"), cpu("2"))))).toEqual([
      { "requests.cpu": "300m" },
      true,
      { "requests.cpu": "2" },
    ]);
  });

  test("an unreadable record offers nothing", () => {
    expect(summary(planRelease(pod({ annotations: { "baseline-resources": "{" } })))).toEqual([
      {},
      false,
      {},
    ]);
  });
});

describe("while claims remain", () => {
  const partial = (current, baseline, sizes, more) =>
    planPartialRelease(facts({ pod: shrunk(current, baseline), sizes, ...more }));

  test.each([
    ["rises to a milder claim", "200m", { "requests.cpu": "200m" }],
    ["rises only to the baseline", "900m", { "requests.cpu": "500m" }],
    ["is not deepened", "50m", {}],
    ["ignores a change below the threshold", "104m", {}],
  ])("a held cell %s", (_name, held, moves) => {
    expect(summary(partial(cpu("100m"), cpu("500m"), cpu(held)))).toEqual([
      moves,
      false,
      { "requests.cpu": "500m" },
    ]);
  });

  test("an unclaimed cell goes back however small the change, and leaves the record", () => {
    const release = partial(cpu("499m"), cpu("500m"), { requests: { memory: "1Mi" } });
    expect(summary(release)).toEqual([{ "requests.cpu": "500m" }, false, {}]);
  });

  test("a request stops short at a limit that is still held", () => {
    const release = partial(cpu("100m", "250m"), cpu("500m", "1"), cpu(undefined, "250m"));
    expect(summary(release)).toEqual([
      { "requests.cpu": "250m" },
      false,
      { "requests.cpu": "500m", "limits.cpu": "1" },
    ]);
  });

  test("a limit stops short at a request that is still held", () => {
    const release = partial(cpu("2", "3"), cpu("500m", "1"), cpu("2"));
    expect(summary(release).slice(0, 2)).toEqual([{ "limits.cpu": "2" }, false]);
  });

  test("an unset limit is infinite, and the request that a held limit set causes no eviction", () => {
    const release = partial(cpu("250m", "250m"), cpu(null, null), cpu(undefined, "400m"));
    expect(summary(release).slice(0, 2)).toEqual([{ "requests.cpu": "400m", "limits.cpu": "400m" }, false]);
  });

  test("a held cell that an autoscaler comes to cover is restored", () => {
    const release = partial(cpu("100m"), cpu("500m"), cpu("100m"), { hpaMetrics: [{ resource: "cpu" }] });
    expect(summary(release)).toEqual([{ "requests.cpu": "500m" }, false, {}]);
  });
});
