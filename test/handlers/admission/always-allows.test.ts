import { expect, test } from "vitest";
import { DEFAULT_STRATEGY } from "../../../domain/guards/strategy.ts";
import { admissionApp } from "../../../handlers/admission/app.ts";
import { createLog } from "../../../infra/log.ts";
import { PREFIX, workloadFacts } from "../../domain/resize/fixtures.ts";

const cell = { container: "proxy", usage: "requests", resource: "cpu", value: "10m", claimedBy: ["media/a"] };
const held = JSON.stringify({ cells: [cell], updatedAt: "2026-06-05T12:00:00Z" });
const workload = workloadFacts({
  workload: { annotations: { [`${PREFIX}held-resources`]: held } },
  claimants: new Map([["media/a", DEFAULT_STRATEGY]]),
});

const resources = { requests: { cpu: "50m", "ephemeral-storage": "1Gi" } };
const initContainers = [{ name: "migrate" }, { name: "proxy", restartPolicy: "Always", resources }];
const object = {
  metadata: { generateName: "web-" },
  spec: { initContainers, containers: [{ name: "app" }] },
};

function post(body, deps = {}) {
  const log = createLog({ level: "silent", format: "json" });
  const app = admissionApp({ heldWorkloadOf: async () => workload, dryRun: false, log, ...deps });
  return app.request("/mutate-pods?timeout=5s", { method: "POST", body });
}

async function review(overrides = {}, deps = {}) {
  const request = {
    uid: "42",
    kind: { kind: "Pod" },
    operation: "CREATE",
    namespace: "media",
    object,
    ...overrides,
  };
  return (await (await post(JSON.stringify({ request }), deps)).json()).response;
}

test("the patch sizes a sidecar, keeps its other resources, and adds the record", async () => {
  const { patch, ...response } = await review();
  expect(response).toEqual({ uid: "42", allowed: true, patchType: "JSONPatch" });
  expect(JSON.parse(atob(patch))).toEqual([
    {
      op: "add",
      path: "/spec/initContainers/1/resources",
      value: { requests: { cpu: "10m", "ephemeral-storage": "1Gi" } },
    },
    { op: "add", path: "/metadata/labels", value: { [`${PREFIX}resized`]: "true" } },
    {
      op: "add",
      path: "/metadata/annotations",
      value: { [`${PREFIX}baseline-resources`]: '{"proxy":{"requests":{"cpu":"50m"}}}' },
    },
  ]);
});

test.each([
  ["in a dry run", {}, { dryRun: true }],
  ["when nothing holds its workload", {}, { heldWorkloadOf: async () => undefined }],
  ["when the lookup fails", {}, { heldWorkloadOf: () => Promise.reject(new Error("timed out")) }],
  ["when the object is missing", { object: null }, {}],
  ["on an update", { operation: "UPDATE" }, {}],
])("a pod is allowed with no patch %s", async (_name, request, deps) => {
  expect(await review(request, deps)).toEqual({ uid: "42", allowed: true });
});

test.each(["", "null", "{}", "not json"])("the body %j is a 400 that says what is expected", async (body) => {
  const response = await post(body);
  expect([response.status, await response.text()]).toEqual([400, expect.stringContaining("AdmissionReview")]);
});
