import { expect, test } from "vitest";
import { nextStep, withLatestFlip } from "../../../domain/actions/next-step.ts";
import { occasionOf } from "../../../domain/actions/occasion.ts";
import { sendsOf, withProgress, withResult } from "../../../domain/actions/progress.ts";

const NOW = Date.parse("2026-01-02T03:00:00Z");
const call = { type: "http.request", request: { url: "https://example.com" } };
const notify = { type: "notification.ntfy", notification: { message: "m" } };
const spec = { actions: [{ type: "kubernetes.scale" }, call, notify], onExit: [call, notify] };
const policy = { dryRun: false, trustedNamespaces: ["*"] };
const entry = { transition: 1, matching: true, levels: "Settled" };
const sent = { status: "Success", attempts: 1 };
const unreached = { status: "Failed", reason: "refused", attempts: 1, unreached: true };

const automation = (occurrence = {}, { transition = 1, ...more } = {}) => ({
  spec,
  status: { transition, occurrences: [{ ...entry, ...occurrence }] },
  ...more,
});

/** Takes every step that is due, as a worker does, and returns the Automation after them. */
function play(start, { outcomeOf = () => sent, now = NOW, dryRun = false } = {}) {
  let current = { ...start, sent: [] };
  for (;;) {
    const step = nextStep(current, { ...policy, dryRun }, now);
    if (step.kind === "wait") return { ...current, until: step.until };
    if (step.kind === "send") current.sent.push(step.action.type);
    const results = step.kind === "send" ? [{ ...step, result: outcomeOf(step.action) }] : step.results;
    const sends = [...step.occurrence.sends];
    for (const { index, send, result } of results) sends[index] = withResult(send, result, false, now);
    current = {
      ...current,
      status: { ...current.status, ...withProgress(current, { ...step.occurrence, sends }) },
    };
  }
}
const results = ({ status }) => status.edgeActions?.map((result) => result.reason ?? result.status);

test.each([
  ["settled levels let all go", automation(), ["Success", "Success"]],
  [
    "a failed target skips entry actions",
    automation({ levels: "Failed", failedTarget: "Node/a" }),
    ["target Node/a could not be set", "Success"],
  ],
  [
    "a failed target lets exit actions go",
    automation({ levels: "Failed", matching: false }),
    ["Success", "Success"],
  ],
  [
    "an ended condition skips entry actions",
    automation({}, { transition: 2 }),
    ["the condition ended before this action was sent", "Success"],
  ],
  [
    "a later entry lets exit actions go",
    automation({ matching: false }, { transition: 2 }),
    ["Success", "Success"],
  ],
  [
    "a flip between stages skips what waited",
    automation({ levels: "Staging", matching: false }, { transition: 2 }),
    ["the condition changed again before the last stage", "Success"],
  ],
  [
    "a spent minute skips the rest",
    automation({ spentMs: 60_000 }),
    Array(2).fill("earlier actions used up this transition's 60s"),
  ],
  [
    "a condition that reverts first fires nothing",
    automation({ levels: "Pending" }, { transition: 2 }),
    undefined,
  ],
  ["suspending fires nothing", automation({}, { spec: { ...spec, suspend: true } }), undefined],
  ["deleting fires nothing", automation({}, { deleting: true }), undefined],
])("%s", (_name, start, expected) => {
  const end = play(start);
  expect(results(end)).toEqual(expected);
  expect(end.sent).toHaveLength(expected?.filter((result) => result === "Success").length ?? 0);
  expect(end.status.occurrences).toBeUndefined();
});

test("a dry run sends nothing and says so", () => {
  const end = play(automation(), { dryRun: true });
  expect([end.sent, results(end)]).toEqual([[], Array(2).fill("dry run: this action was not sent")]);
});

test("nothing goes before the levels, and only notifications between stages", () => {
  expect(play(automation({ levels: "Pending" })).sent).toEqual([]);
  const staging = play(automation({ levels: "Staging" }));
  expect([staging.sent, results(staging)]).toEqual([[notify.type], undefined]);
  staging.status.occurrences[0].levels = "Settled";
  expect(play(staging)).toMatchObject({ sent: [call.type], status: { edgeActions: [sent, sent] } });
});

test("another run's mark is an unknown outcome; one's own is not", () => {
  const sends = sendsOf(spec, entry);
  sends[0].begun = { by: "a", destination: "https://example.com:443" };
  const marked = automation({ sends });
  expect(nextStep(marked, policy, NOW, "a")).toMatchObject({ kind: "send", index: 0 });
  const end = play(marked);
  expect(end.sent).toEqual([notify.type]);
  expect(end.status.edgeActions[0]).toMatchObject({
    status: "Failed",
    reason: expect.stringContaining("outcome unknown"),
    destination: "https://example.com:443",
  });
});

const deferred = () => play(automation(), { outcomeOf: (action) => (action === call ? unreached : sent) });

test("an unreachable destination holds up nothing, and is tried with backoff for 15 minutes", () => {
  let current = deferred();
  expect(results(current)).toEqual(["refused; trying again until 2026-01-02T03:15:00Z", "Success"]);
  const tries = [];
  while (current.until) {
    const now = current.until;
    current = play(current, { now, outcomeOf: () => unreached });
    tries.push(...current.sent.map(() => (now - NOW) / 1_000));
  }
  expect([tries.slice(0, 7), tries.at(-1)]).toEqual([[1, 3, 7, 15, 31, 61, 91], 871]);
  expect(results(current)[0]).toBe("refused; gave up: it stayed unreachable for 15 minutes");
  expect(current.status.edgeActions[0].attempts).toBe(tries.length + 1);
});

test("the next flip ends the retries, and its own actions follow", () => {
  const current = deferred();
  current.status.transition = 2;
  current.status.occurrences.push({ transition: 2, matching: false, levels: "Pending" });
  const end = play(current);
  expect([end.sent, results(end)[0]]).toEqual([[], "refused; gave up: the condition has changed again"]);
  expect(end.status.occurrences).toMatchObject([{ transition: 2 }]);
});

test("an edit in mid-transition repeats nothing", () => {
  const later = { now: NOW + 5_000 };
  const reordered = { actions: [{ ...notify, timeoutSeconds: 5 }, notify, call] };
  expect(play({ ...deferred(), spec: reordered }, later).sent).toEqual([call.type]);
  expect(results(play({ ...deferred(), spec: { actions: [notify] } }, later))[0]).toContain(
    "edited or removed",
  );
});

test("a key of the condition that has no value renders blank; one that cannot exist is an error", () => {
  const when = { provider: "unifi", state: { wan: "backup", ups: "online" } };
  const { render } = occasionOf({ spec: { when }, status: {} }, { ...entry, state: { wan: "primary" } }, {});
  expect(render("{{ .State }}").value).toBe("map[wan:primary]");
  expect(render("{{ .State.wan }}/{{ .State.ups }}").value).toBe("primary/");
  expect(render("{{ .State.ips }}").ok).toBe(false);
});

test("a template reads any key of its providers by name, and lists only those of the conditions", () => {
  const when = {
    provider: "unifi",
    state: { wan: "backup" },
    any: [{ provider: "nut", state: { ups: "online" } }],
  };
  const now = {
    "unifi:wan": "primary",
    "unifi:isp": "lte",
    "nut:ups": "on-battery",
    "nut:ups.charge": "64",
    "lab:secret": "x",
  };
  const current = (provider, key) => ({ value: now[`${provider}:${key}`] });
  const { render } = occasionOf(
    { spec: { when }, status: {} },
    { ...entry, state: { wan: "backup", "nut:ups": "online" } },
    { current },
  );
  const read = (name) => render(`{{ index .State "${name}" }}`).value;
  expect(
    ["wan", "isp", "ups", "ups.charge", "nut:ups.charge", "unifi:ups.charge", "lab:secret", "secret"].map(
      read,
    ),
  ).toEqual(["backup", "lte", "online", "64", "64", "", "", ""]);
  expect(
    render("{{ .State.isp }} {{ len .State }} {{ json .State }} {{ range .State }}{{ . }};{{ end }}").value,
  ).toBe('lte 2 {"nut:ups":"online","wan":"backup"} online;backup;');
});

test("onTargetFailure: Continue sends entry actions although a target failed", () => {
  const failed = automation(
    { levels: "Failed", failedTarget: "Node/a" },
    { spec: { ...spec, onTargetFailure: "Continue" } },
  );
  expect(results(play(failed))).toEqual(["Success", "Success"]);
});

test("a stage's action does not wait for another's unreachable destination, and both results are shown", () => {
  const start = automation({}, { spec: { actions: [notify, { ...call, stage: 2 }] } });
  start.status.occurrences.push({ ...entry, stage: 2 });
  const end = play(start, { outcomeOf: (action) => (action === notify ? unreached : sent) });
  expect(end.sent).toEqual([notify.type, call.type]);
  expect(end.status.edgeActions).toMatchObject([{ status: "Failed" }, { status: "Success", stage: 2 }]);
  expect(end.status.occurrences).toMatchObject([{ sends: [{ type: notify.type }] }]);
});

test.each([
  ["a suspension", { spec: { ...spec, exitOnRelease: true, suspend: true } }, 2],
  ["a deletion", { spec: { ...spec, exitOnRelease: true }, deleting: true }, 2],
  ["a dry run", { spec: { ...spec, exitOnRelease: true, dryRun: true } }, 0],
])("with exitOnRelease, %s still sends %i exit actions, and no entry action", (_name, more, count) => {
  expect(play(automation({ matching: false }, more)).sent).toHaveLength(count);
  expect(play(automation({}, more)).sent).toEqual([]);
});

test("a flip that status has yet to show already stops an entry action", () => {
  const sentWith = (verdict) => play(withLatestFlip(automation({}, { uid: "a" }), verdict)).sent;
  expect(sentWith({ uid: "a", transition: 2 })).toEqual([notify.type]);
  expect(sentWith({ uid: "an earlier object", transition: 2 })).toEqual([call.type, notify.type]);
  expect(sentWith(undefined)).toEqual([call.type, notify.type]);
});

test("an exit that exitOnRelease owes is retried although the outage ends meanwhile, and follows its stages", () => {
  const suspended = { onExit: [call, { ...notify, stage: 1 }], exitOnRelease: true, suspend: true };
  const start = automation({ matching: false }, { spec: suspended });
  start.status.occurrences.push({ ...entry, matching: false, stage: 1 });
  const waiting = play(start, { outcomeOf: (action) => (action === call ? unreached : sent) });
  expect(waiting.sent).toEqual([notify.type, call.type]);
  waiting.status.transition = 2;
  expect(play(waiting, { now: waiting.until }).sent).toEqual([call.type]);
});
