import { expect, test } from "vitest";
import { UNSTEPPED } from "../../../domain/clock.ts";
import { findHold } from "../../../domain/holds/find-hold.ts";
import { adviseOnHold, keepersAmong } from "../../../domain/holds/keepers/advice.ts";
import { impliedClaims, keptHoldOf, summarizeKept } from "../../../domain/holds/keepers/implied-claims.ts";
import { kindNamed } from "../../../domain/holds/kinds/registry.ts";
import { readTarget } from "../../../domain/holds/kinds/target.ts";

const PREFIX = "reactor.robbeverhelst.com/";
const CLAIMED_AT = "2026-01-05T11:00:00Z";
const PRESENT = { now: Date.parse(CLAIMED_AT), calendar: UNSTEPPED };

const read = (kind: string, metadata, spec = {}, status = {}) =>
  readTarget(kindNamed(kind), {
    metadata: { name: "web", namespace: "n", uid: "1", ...metadata },
    spec,
    status,
  });
const application = (destination = {}) =>
  read(
    "Application.argoproj.io",
    { name: "app", namespace: "argocd" },
    { destination },
    { resources: [{ group: "apps", kind: "Deployment", namespace: "n", name: "web" }] },
  );
const trackedAs = (id: string) => ({ annotations: { "argocd.argoproj.io/tracking-id": id } });
const ownedBy = (apiVersion: string, kind: string) => ({
  ownerReferences: [{ apiVersion, kind, name: "web", controller: true }],
});
const autoscaler = (metadata = {}, kind = "Deployment", apiVersion = "apps/v1") =>
  read("HorizontalPodAutoscaler.autoscaling", metadata, {
    scaleTargetRef: { apiVersion, kind, name: "web" },
    minReplicas: 1,
    maxReplicas: 5,
  });
const FLUX = { labels: { "kustomize.toolkit.fluxcd.io/name": "apps" } };
const REMOTE = { server: "https://edge.example.com" };

test.for([
  ["an Application that lists it", {}, application(), true],
  ["one that lists a namesake in another cluster", {}, application(REMOTE), false],
  [
    "one that knows this cluster by another address",
    trackedAs("app:apps/Deployment:n/web"),
    application(REMOTE),
    true,
  ],
  [
    "one that its tracking id names with the namespace",
    trackedAs("argocd_app:apps/Deployment:n/web"),
    application(),
    true,
  ],
  [
    "one that lists it, though it belongs to another",
    trackedAs("other:apps/Deployment:n/web"),
    application(),
    false,
  ],
  [
    "one named by a tracking id that was copied from its owner",
    trackedAs("app:example.com/Widget:n/web"),
    application(REMOTE),
    false,
  ],
  ["an HPA", {}, autoscaler(), true],
  ["an HPA of a namesake in another group", {}, autoscaler({}, "Deployment", "example.com/v1"), false],
  ["KEDA's HPA", {}, autoscaler(ownedBy("keda.sh/v1alpha1", "ScaledObject")), false],
])("is a Deployment kept by %s?", ([_, metadata, keeper, isKept]) => {
  const found = keepersAmong(read("Deployment", metadata), new Map([[keeper.ref, keeper]]));
  expect(found.some(({ ref }) => ref === keeper.ref)).toBe(isKept);
});

test("Flux's labels on a child are its owner's", () => {
  const keepersOf = (metadata) =>
    keepersAmong(read("Deployment", metadata), new Map()).map(({ keeper }) => keeper);
  expect([keepersOf(FLUX), keepersOf({ ...FLUX, ...ownedBy("example.com/v1", "Widget") })]).toEqual([
    ["flux"],
    [],
  ]);
});

test("an HPA on a Prometheus sets its shards, and is no keeper of its replicas", () => {
  const hpa = autoscaler({}, "Prometheus", "monitoring.coreos.com/v1");
  expect(keepersAmong(read("Prometheus.monitoring.coreos.com", {}), new Map([[hpa.ref, hpa]]))).toEqual([]);
});

test("nobody is told to hold an owner whose kind is refused", () => {
  const child = read("StatefulSet", ownedBy("elasticsearch.k8s.elastic.co/v1", "Elasticsearch"));
  expect(adviseOnHold(child, 0, new Map())).toMatchObject([
    { fix: expect.stringMatching(/^Leave it running.*deletes its volumes/) },
  ]);
});

test("an HPA from 0 to 1 is claimed at the level that it will read back as", () => {
  const hpa = read("HorizontalPodAutoscaler.autoscaling", {}, { minReplicas: 0, maxReplicas: 1 });
  const kept = { target: read("Deployment", {}), holders: ["n/shed"], towards: 0, isRecorded: true };
  expect(impliedClaims(hpa, undefined, [kept], [])).toMatchObject([{ level: 1 }]);
});

test("an HPA that a restore of etcd has pinned again in mid-release is still held, and one that its owner has pinned is not", () => {
  const fields = { "/spec/minReplicas": 1, "/spec/maxReplicas": 5 };
  const baseline = JSON.stringify({
    group: "autoscaling",
    kind: "HorizontalPodAutoscaler",
    name: "web",
    fields,
  });
  const annotations = { [`${PREFIX}baseline-fields`]: baseline, [`${PREFIX}claimed-at`]: CLAIMED_AT };
  const record = { uid: "1", finished: CLAIMED_AT, lingering: true, restoredLevel: autoscaler().level };
  const pinnedBy = (manager: string) => {
    const managedFields = [
      { manager, operation: "Update", fieldsV1: { "f:spec": { "f:minReplicas": {}, "f:maxReplicas": {} } } },
    ];
    const hpa = read(
      "HorizontalPodAutoscaler.autoscaling",
      { annotations, managedFields },
      { minReplicas: 2, maxReplicas: 2 },
    );
    return findHold(hpa, record, PRESENT)?.baseline;
  };
  expect([pinnedBy("reactor"), pinnedBy("kubectl-edit")]).toEqual([baseline, undefined]);
});

test("a keeper's pass that saw its target in mid-change does not pass for the last", () => {
  const target = read("Deployment", { annotations: { [`${PREFIX}claimed-by`]: "n/a" } }, { replicas: 1 });
  const inCache = summarizeKept([{ target, holders: ["n/a"] }]);
  const seen = [{ towards: 1 }, { towards: 2 }, { towards: "release" }, { holders: ["n/a", "n/b"] }];
  expect(seen.map((each) => summarizeKept([{ target, holders: ["n/a"], ...each }]) === inCache)).toEqual([
    true,
    false,
    false,
    false,
  ]);
});

/** Who claims the keeper, given a Deployment that says `claimedBy` holds it, and Redis's record of that. */
function claimants(keeper, claimedBy: string, claim, held?) {
  const annotations = {
    [`${PREFIX}baseline-replicas`]: "3",
    [`${PREFIX}claimed-at`]: CLAIMED_AT,
    [`${PREFIX}claimed-by`]: claimedBy,
  };
  const record = claim && {
    uid: "1",
    claim: { baseline: "3", claimedAt: CLAIMED_AT, annotated: true, ...claim },
  };
  const kept = keptHoldOf(read("Deployment", { annotations }, { replicas: 1 }), record, PRESENT);
  return impliedClaims(keeper, held, [kept], ["power"]).map(({ id }) => id);
}
const HELD = { baseline: 1, claimants: ["power/shed"] };

test.for([
  [
    "a hold begins one on its keeper",
    application(),
    "power/shed",
    { claimants: ["power/shed"], towards: 1 },
    undefined,
    ["power/shed"],
  ],
  [
    "but not from an untrusted namespace",
    application(),
    "n/shed",
    { claimants: ["n/shed"], towards: 1 },
    undefined,
    [],
  ],
  [
    "nor by a trusted name that is written into claimed-by",
    application(),
    "n/shed,power/shed",
    { claimants: ["n/shed"], towards: 1 },
    undefined,
    [],
  ],
  [
    "nor by forged annotations, which Reactor releases",
    application(),
    "power/shed",
    { claimants: ["power/shed"], towards: "release" },
    undefined,
    [],
  ],
  [
    "nor by one that has let go, though the record still has it",
    application(),
    "n/shed",
    { claimants: ["n/shed", "power/shed"], towards: 1 },
    undefined,
    [],
  ],
  ["nor before Redis has the hold", application(), "power/shed", undefined, undefined, []],
  [
    "a keeper stays held when Redis has lost the hold",
    application(),
    "power/shed",
    undefined,
    HELD,
    ["power/shed"],
  ],
  [
    "and until its target is restored",
    application(),
    "power/shed",
    { claimants: ["power/shed"], towards: "release" },
    HELD,
    ["power/shed"],
  ],
  [
    "but an HPA goes back first",
    autoscaler(),
    "power/shed",
    { claimants: ["power/shed"], towards: "release" },
    HELD,
    [],
  ],
])("%s", ([_, keeper, claimedBy, claim, held, expected]) => {
  expect(claimants(keeper, claimedBy, claim, held)).toEqual(expected);
});
