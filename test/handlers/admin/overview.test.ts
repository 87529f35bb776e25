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
    "1 problem, 2 warnings. 2 targets are held. 1 target is not yet restored. · Reactor",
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

const answerIn = (page: string, id: string) =>
  new RegExp(`<div id="${id}">.*?</div>`, "s")
    .exec(page)[0]
    .replace(/<[^>]*>/g, " ")
    .replace(/\s+/g, " ")
    .trim();

test("says why and since when, then what comes next, the soonest first", async () => {
  const when = "nut:ups is on-battery";
  const episode = (startedAt: string) => ({ startedAt, cause: when });
  const automations = [
    automation("media/a", {
      when,
      matching: true,
      episode: episode("2026-01-01T02:55:00Z"),
      clearFor: "5m",
      until: "nut:ups.charge is above 80",
    }),
    automation("media/b", {
      when,
      matching: true,
      upsProviders: ["nut"],
      episode: episode("2026-01-01T02:50:00Z"),
    }),
    automation("media/c", { when, pending: { matching: true, at: "2026-01-01T03:09:00Z" } }),
    automation("media/off", { when: "unifi:wan is backup", matching: true, mode: "suspended" }),
  ];
  const state = { "ups.charge": "61", "ups.runtime.seconds": "2040" };
  const providers = ["nut", "unifi"].map((name) => ({ name, state, watched: [] }));
  const page = await pageOf({ automations, providers });
  expect(answerIn(page, "why")).toBe(
    "Why nut:ups is on-battery , since 2026-01-01 02:50Z (10m ago) nut: charge 61 %, runtime 34 min",
  );
  expect(answerIn(page, "next")).toBe(
    "Next media/c: starts in 9m media/a: ends 5m after its condition does, once nut:ups.charge is above 80 and 1 more",
  );
  expect(page).toContain('href="outages/2026-01-01T02:50:00Z"');
});

test("does not give a condition that has ended as the reason", async () => {
  const episode = { startedAt: "2026-01-01T02:50:00Z", cause: "nut:ups is on-battery" };
  const pending = { matching: false, waitingFor: "nut:ups.charge is above 80" };
  const page = await pageOf({ automations: [automation("media/a", { matching: true, episode, pending })] });
  expect(answerIn(page, "why")).toContain("no longer so: nut:ups is on-battery . It began at");
  expect(answerIn(page, "next")).toBe("Next media/a: ends when nut:ups.charge is above 80");
});

const problemsOf = (errors: Record<string, string>) =>
  groupComplaints(
    Object.entries(errors).flatMap(([path, error]) =>
      targetComplaints(target("", { ref: `Deployment/${path}`, failure: { error, attemptsLeft: 1 } })),
    ),
  ).map(({ message, subjects }) => [message, subjects.length]);

test.each([
  [
    "its ref",
    { "media/a": "Deployment/media/a: timed out", "media/b": "Deployment/media/b: timed out" },
    [["timed out", 2]],
  ],
  [
    "its name and namespace",
    {
      "x/apps": 'deployments.apps "apps" is forbidden in "x"',
      "y/b.v2": 'deployments.apps "b.v2" is forbidden in "y"',
    },
    [['deployments.apps "…" is forbidden in "…"', 2]],
  ],
  ["its pods", { "x/a": "pod a-5d9-k2: denied", "x/b": "pod b-0: denied" }, [["pod …: denied", 2]]],
  [
    "a name that is a word of the message",
    { "x/timed": "timed out", "x/b": "timed out" },
    [["timed out", 2]],
  ],
  [
    "nothing, for two causes",
    { "x/a": "a: denied", "x/b": "b: gone" },
    [
      ["a: denied", 1],
      ["b: gone", 1],
    ],
  ],
])("failures are grouped by cause, whatever a message has of %s", (_name, errors, expected) => {
  expect(problemsOf(errors)).toEqual(expected);
});

test("the filter finds only what it then shows, and marks it", async () => {
  const many = Array.from({ length: 80 }, (_, index) => `Deployment/media/app-${index}`);
  const snapshot = {
    targets: [target("web", { returnsTo: 3, claimedAt: "2026-01-01T02:00:00Z" })],
    automations: [
      automation("media/shed", { ready: { status: "True", reason: "Reconciled", message: "evaluated" } }),
    ],
    problems: [{ severity: "error", reason: "ActionFailed", message: "a (b) <c>", subjects: many }],
  };
  const marks = async (word: string) => {
    const page = await pageOf(snapshot, `/?q=${encodeURIComponent(word)}`);
    return [page.match(/<li data-key/g)?.length ?? 0, page.match(/(?<=<mark>).*?(?=<\/mark>)/g) ?? []];
  };
  for (const unseen of ["Reconciled", "2026", "Exempt", "span", "lt;", "."])
    expect(await marks(unseen)).toEqual([0, []]);
  expect(await marks("MEDIA/WEB")).toEqual([1, ["media/web"]]);
  expect(await marks("returns to 3")).toEqual([1, ["returns to 3"]]);
  expect(await marks("(b) <c")).toEqual([1, ["(b) &lt;c"]]);
  expect(await marks("app-79")).toEqual([1, ["app-79"]]);
  expect(await pageOf(snapshot, "/?q=app-79")).toContain("<details open>");
});

test("a client that would also take text still gets JSON", async () => {
  const response = await testApp().post("retry", {}, { accept: "application/json, text/plain, */*" });
  expect(await response.json()).toEqual({});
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
