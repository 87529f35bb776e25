import { expect, test } from "vitest";
import { groupComplaints, targetComplaints } from "../../../domain/operator/problems.ts";
import { CALM, testApp } from "./app.ts";

const pageOf = async (snapshot, path = "/") =>
  (await testApp({ status: async () => ({ ...CALM, ...snapshot }) }).app.request(path)).text();
const automation = (id: string, more = {}) => ({
  id,
  mode: "active",
  matching: false,
  targetCount: 1,
  edgeActions: [],
  ...more,
});
const target = (name: string, more = {}) => ({
  ref: `Deployment/media/${name}`,
  state: "held",
  level: 0,
  heldBy: ["media/shed"],
  outvoted: [],
  failedChecks: [],
  appliedFilters: [],
  ...more,
});

test("shows failures, fights, checks, filters, resizes, waits and stages", async () => {
  const cells = [{ container: "app", usage: "requests", resource: "cpu", effective: "100m" }];
  const targets = [
    target("stuck", {
      state: "releasing",
      failure: { error: "denied", attempts: 2, attemptsLeft: 3, retryAt: "2026-01-01T03:00:04Z" },
    }),
    target("fought", { contestedBy: "argocd-controller" }),
    target("paused", { state: "not held", failedChecks: [{ name: "pause-active" }] }),
    target("small", {
      resize: { pods: 3, podsAtSize: 2, cells },
      appliedFilters: [{ name: "floor-clamped" }],
    }),
  ];
  const automations = [
    automation("media/soon", { pending: { matching: true, at: "2026-01-01T03:00:30Z" } }),
    automation("media/charging", { pending: { matching: false, waitingFor: "charge is above 80" } }),
    automation("media/staged", {
      stage: { holding: 1 },
      applied: { message: "waiting for the pods of stage 1 to be gone" },
    }),
  ];
  const page = await pageOf({
    targets,
    automations,
    problems: groupComplaints(targets.flatMap(targetComplaints)),
  });
  for (const words of [
    "1 problem, 2 warnings. 2 targets are held. 1 target is not yet restored.",
    "attempt 2 failed, 3 left; trying again in 4s",
    "argocd-controller keeps undoing",
    "blocked by pause-active",
    "filtered by floor-clamped",
    "app requests.cpu → 100m",
    "2 of 3 pods at size",
    "starts in 30s",
    "ends when charge is above 80",
    "pods of stage 1",
  ]) {
    expect(page).toContain(words);
  }
});

test("one cause at many targets is one problem", () => {
  const failing = (name: string) =>
    target(name, { failure: { error: `Deployment/media/${name}: timed out`, attemptsLeft: 1 } });
  expect(groupComplaints(["b", "a"].map(failing).flatMap(targetComplaints))).toEqual([
    {
      severity: "error",
      reason: "ActionFailed",
      message: "timed out",
      subjects: ["Deployment/media/a", "Deployment/media/b"],
    },
  ]);
});

test("of a thousand Automations it shows the first, and the rest on request", async () => {
  const automations = Array.from({ length: 1_000 }, (_, index) => automation(`media/rule-${index}`));
  const rows = async (path: string) =>
    (await pageOf({ automations }, path)).match(/data-key="media\/rule/g)?.length;
  expect([await rows("/"), await rows("/?all"), await rows("/?q=RULE-999")]).toEqual([30, 1_000, 1]);
});

test("the filter stays text, and the policy allows nothing but the page's own script and style", async () => {
  const response = await testApp().app.request(`/?q=${encodeURIComponent('"><b>')}`);
  expect(await response.text()).not.toContain("<b>");
  expect(response.headers.get("content-security-policy")).toMatch(
    /^default-src 'none'; script-src 'sha256-[^ ]+'; style-src 'sha256-[^ ]+';/,
  );
});
