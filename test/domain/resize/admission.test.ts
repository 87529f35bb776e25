import { expect, test } from "vitest";
import { configurationOf } from "../../../domain/guards/configuration.ts";
import { planAdmission } from "../../../domain/resize/admission.ts";
import { foldClaims } from "../../../domain/resize/fold.ts";
import { nextHeld } from "../../../domain/resize/records.ts";
import { brief, claim, limitRange, NOW, PREFIX, pod, workloadFacts } from "./fixtures.ts";

function admit({ sizes = { requests: { cpu: "100m" } }, strategy, incoming = pod(), ...overrides } = {}) {
  const claimed = claim(sizes, strategy);
  const held = nextHeld(undefined, foldClaims([claimed], workloadFacts()).winners, NOW);
  const workload = { annotations: { [`${PREFIX}held-resources`]: JSON.stringify(held) } };
  const claimants = new Map([[claimed.claimant, claimed.strategy]]);
  return planAdmission(
    { ...incoming, readySince: undefined },
    workloadFacts({ workload, claimants, ...overrides }),
  );
}

const guaranteed = pod({
  resources: { requests: { cpu: "1", memory: "1Gi" }, limits: { cpu: "1", memory: "1Gi" } },
});
const filtersOff = { safetyChecks: { enableLimitRangeFilter: false, enablePodLimitRangeFilter: false } };
const larger = { requests: { cpu: "900m" } };
const quota = (cpu) => ({ sizes: larger, quotas: [{ name: "team", hard: { cpu }, used: { cpu: "1" } }] });
const budgeted = pod({ spec: { resources: { requests: { cpu: "500m" } } } });

test("a new pod gets the held size and a record of its own values, whatever the windows say", () => {
  const { changes, baseline } = admit({ strategy: { scheduling: { exclusionWindows: [{}] } } });
  expect([brief(changes), brief(baseline)]).toEqual([{ "requests.cpu": "100m" }, { "requests.cpu": "500m" }]);
});

test.each([
  ["the configuration is not ready", { configuration: configurationOf(undefined) }],
  ["the claimant is no longer in force", { claimants: new Map() }],
  ["the claimant's strategy is gone", { claimants: new Map([["media/a", { name: "gone", problem: "" }]]) }],
  ["it is paused", { incoming: pod({ annotations: { "pause-until": "infinite" } }) }],
  ["a request would exceed its limit", { sizes: { limits: { cpu: "100m" } } }],
  [
    "a LimitRange would refuse the container",
    { strategy: filtersOff, limits: limitRange("Container", { min: { cpu: "200m" } }) },
  ],
  [
    "a LimitRange would refuse the pod",
    { strategy: filtersOff, limits: limitRange("Pod", { min: { cpu: "200m" } }) },
  ],
  ["the quota has room for the growth but not for the grown pod", quota("1899m")],
  [
    "a quota would refuse it although that check is off",
    { ...quota("1899m"), strategy: { safetyChecks: { enableResourceQuotaFilter: false } } },
  ],
  ["it would outgrow its pod-level budget", { sizes: larger, incoming: budgeted }],
  [
    "its QoS would change and eviction is off",
    { incoming: guaranteed, strategy: { podEviction: { enabled: false } } },
  ],
])("a pod is left alone when %s", (_name, scenario) => {
  expect(admit(scenario).changes).toEqual([]);
});

test.each([
  ["the quota has just enough room", quota("1900m")],
  ["it shrinks within its pod-level budget", { incoming: budgeted }],
  ["its QoS changes and eviction can undo that", { incoming: guaranteed }],
])("a pod is sized when %s", (_name, scenario) => {
  expect(admit(scenario).changes).toHaveLength(1);
});
