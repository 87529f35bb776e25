import { expect, test } from "vitest";
import { UNSTEPPED } from "../../../domain/clock.ts";
import { findHold } from "../../../domain/holds/find-hold.ts";
import { kindNamed } from "../../../domain/holds/kinds/registry.ts";
import { readTarget } from "../../../domain/holds/kinds/target.ts";

const PREFIX = "reactor.robbeverhelst.com/";
const [EARLIER, LATER, AHEAD] = ["11:00", "11:30", "15:00"].map((time) => `2026-01-05T${time}:00Z`);
const TODAY = Date.parse("2026-01-05T12:00:00Z");
const annotations = {
  [`${PREFIX}baseline-replicas`]: "4",
  [`${PREFIX}claimed-at`]: EARLIER,
  [`${PREFIX}claimed-by`]: "n/a",
};
const LEVEL = { "f:spec": { "f:replicas": {} } };
const MARKS = {
  "f:metadata": {
    "f:annotations": Object.fromEntries(Object.keys(annotations).map((name) => [`f:${name}`, {}])),
  },
};

const by = (manager, fieldsV1, more = {}) => ({
  manager,
  operation: "Update",
  apiVersion: "apps/v1",
  fieldsV1,
  ...more,
});
const open = (claimedAt, more = {}) => ({
  claim: { baseline: "4", claimedAt, claimants: ["n/a"], annotated: true, level: 0, ...more },
});

/** A Deployment at this level, annotated with the baseline 4. Its holder asks for 0, unless it has been deleted. */
function found(replicas, managedFields, record, asked = [0]) {
  const target = readTarget(kindNamed("Deployment"), {
    metadata: { name: "web", namespace: "n", generation: 5, annotations, managedFields },
    spec: { replicas },
  });
  const hold = findHold(target, record, { now: TODAY, calendar: UNSTEPPED }, asked);
  return hold && `${hold.evidence} ${hold.baseline}`;
}

test.each([
  [
    "a rollback during a claim that is dated ahead",
    1,
    [by("kubectl", MARKS)],
    open(AHEAD, { baseline: "6", level: 1 }),
    "record 6",
  ],
  ["older annotations during a claim", 0, [], open(LATER, { baseline: "6" }), "record 6"],
  [
    "a copy at a level that a guard had raised",
    2,
    [by("kubectl-replace", { ...LEVEL, ...MARKS })],
    { finished: LATER },
    "backup 4",
  ],
  [
    "annotations alone, on a workload that was scaled down since",
    2,
    [by("someone", MARKS)],
    { finished: LATER },
    undefined,
  ],
  ["a rollback with no record, at another level", 7, [by("kubectl", MARKS)], undefined, undefined],
  [
    "an apply that Redis never saw",
    5,
    [by("flux", LEVEL, { operation: "Apply" })],
    undefined,
    "annotations 5",
  ],
  [
    "an autoscaler's apply",
    5,
    [by("keda", LEVEL, { operation: "Apply", subresource: "scale" })],
    open(EARLIER),
    "record 4",
  ],
  [
    "an owner from an API version that /scale does not displace",
    5,
    [by("helm", LEVEL, { apiVersion: "apps/v1beta2" })],
    open(EARLIER),
    "record 4",
  ],
  [
    "Argo CD's echo of a level that a guard had raised",
    2,
    [by("argocd-controller", LEVEL)],
    undefined,
    "target 4",
  ],
  ...[
    ["a level set while a release had yet to remove its annotations", 2, 4, undefined],
    ["the level of such a release", 2, 5, undefined],
    ["etcd restored to before such a release, at a level that a guard had raised", 2, 6, "backup 4"],
    ["the same, at a former holder's level above the baseline", 7, 6, "backup 4"],
  ].map(([name, replicas, restoredGeneration, expected]) => {
    const record = { finished: EARLIER, lingering: true, restoredGeneration };
    return [name, replicas, [by("reactor", MARKS)], record, expected];
  }),
])("%s", (_name, replicas, managedFields, record, expected) => {
  expect(found(replicas, managedFields, record)).toBe(expected);
});

test("a fallback whose Automation has gone is still Reactor's to put back", () => {
  expect(found(6, [by("reactor", MARKS)], undefined, [])).toBe("target 4");
});
