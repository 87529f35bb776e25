import { describe, expect, test } from "vitest";
import { occasionOf } from "../../../domain/actions/occasion.ts";
import { sayDuration } from "../../../domain/actions/story/story.ts";

const ID = "media/shed";
const [START, END] = ["2026-03-02T02:12:09Z", "2026-03-02T02:47:30Z"];
const ON_BATTERY = { provider: "nut", state: { ups: "on-battery" } };
const BATTERY = { ups: "on-battery", "ups.charge": "97.4", "ups.runtime.seconds": "2040" };

const refOf = (name) => (name.includes("/") ? name : `Deployment/media/${name}`);
const hold = (name, { entry, outcome, ...facts }) => ({
  driver: "level",
  stage: 0,
  held: false,
  entry: { ref: refOf(name), ...entry },
  outcome: { heldBy: facts.held ? [ID] : [], claims: [{ id: ID, reversal: "baseline" }], ...outcome },
  ...facts,
});
const at = (name, level, more = {}) =>
  hold(name, { held: true, entry: { effective: level }, outcome: { baseline: 3, seen: { level } }, ...more });
const back = (name, outcome = {}) => hold(name, { outcome: { seen: { level: 3 }, ...outcome } });
const failing = (name) => hold(name, { failure: { error: "denied" } });
const machine = (phase, more = {}) =>
  hold("Node/rack", { driver: "power", held: true, entry: { power: { phase, baseline: "on" } }, ...more });
const cells = [{ container: "app", usage: "limits", resource: "cpu", effective: "100m" }];
const resized = (name, podsAtSize = 2) =>
  hold(name, { driver: "resize", held: true, entry: { resize: { pods: 2, podsAtSize, cells } } });
const many = (size, make) => Array.from({ length: size }, (_, index) => make(`web-${index}`, 0));

/** `episode: null` is a status with no history. `now` has the providers' values, and `overridden` says that they are a drill's. */
function tell(matching, given = {}) {
  const {
    when = ON_BATTERY,
    spec,
    episode = {},
    holds = [],
    now = {},
    overridden,
    later = 0,
    ...rest
  } = given;
  const { state = { ups: matching ? "on-battery" : "online" }, key, stage, deleting, ...around } = rest;
  const [transition, time] = matching ? [3, START] : [4, END];
  const own = {
    startedAt: START,
    endedAt: matching ? undefined : END,
    transition: 3,
    targets: holds.length,
    ...episode,
  };
  const others = (number) => ({ startedAt: "2020-01-01T00:00:00Z", transition: number, targets: 999 });
  const history = episode ? [others(5), own, others(1)] : undefined;
  return occasionOf(
    { id: ID, deleting, spec: { when, ...spec }, status: { transition, history } },
    { transition, matching, time, state, key, stage },
    {
      date: Date.parse(time) + later,
      timeZone: "Europe/Brussels",
      current: (_provider, name) =>
        (name in now && { value: now[name], overriddenUntil: overridden }) || undefined,
      holds,
      ...around,
    },
  );
}
const entry = (given) => tell(true, given).defaultMessage();
const exit = (given) => tell(false, given).defaultMessage();
const on = (provider, state, now = state) => ({ when: { provider, state }, state: now });

test("a power cut, and its end", () => {
  expect(entry({ holds: many(42, at), now: BATTERY })).toBe(
    "On battery since 03:12. 42 workloads stopped. Battery 97 %, 34 min left.",
  );
  expect(exit({ holds: [...many(41, back), failing("plex")], now: { ...BATTERY, ups: "online" } })).toBe(
    "Power is back after 35 min. 41 of 42 workloads restored; plex failed.",
  );
});

const EITHER = { any: [ON_BATTERY, { provider: "unifi", state: { wan: "backup" } }] };
const LOW = { ...ON_BATTERY, match: [{ key: "ups.charge", below: 50 }] };

describe("the cause", () => {
  test.each([
    [
      "On the backup link since 03:12.",
      { ...on("unifi", { wan: "backup" }), now: { ...BATTERY, ups: "online" } },
    ],
    ["On battery (rack) since 03:12.", on("nut", { "unit.rack": "on-battery" })],
    ["Since 03:12: binary_sensor.grid is off.", on("homeassistant", { "binary_sensor.grid": "off" })],
    ["Since 03:12: alert RackHot is firing.", on("alertmanager", { "alert.RackHot": "firing" })],
    ["Since 03:12: ups is online.", on("nut", { ups: "online" })],
    [
      "Since 03:12: on battery and ups.charge is below 50.",
      { when: LOW, state: { ups: "on-battery", "ups.charge": "49" } },
    ],
    [
      "On the backup link since 03:12.",
      { when: EITHER, state: { "nut:ups": "online", "unifi:wan": "backup" } },
    ],
    [
      "Since 03:12: it is 03:00-05:00 (UTC).",
      { when: { during: [{ start: "03:00", end: "05:00" }] }, state: { during: "inside" } },
    ],
    ["Since 03:12: lab:old is on.", { state: {}, episode: { cause: "lab:old is on" } }],
    ["On battery since 03:02.", { when: { ...ON_BATTERY, for: "10m" } }],
    ["On battery since 02:12 UTC.", { timeZone: "UTC" }],
    ["On battery since 02:12.", { timeZone: "Europe/London" }],
    ["On battery since 2 Mar 03:12.", { later: 86_400_000 }],
    ["On battery since 03:12.", { episode: null }],
    ["Drill. On battery since 03:12.", { episode: { drill: true } }],
    ["On battery since 03:12. Battery 97 %.", { now: { ups: "on-battery", "ups.charge": "97" } }],
    [
      "On battery since 03:12. 34 min left on battery.",
      { now: { ups: "on-battery", "ups.runtime.seconds": "2040" } },
    ],
  ])("%s", (expected, given) => expect(entry(given)).toBe(expected));

  test.each([
    ["Back on the primary link after 35 min.", on("unifi", { wan: "backup" }, { wan: "primary" })],
    ["Ended after 35 min: engine is stopped.", on("generator", { engine: "running" }, { engine: "stopped" })],
    [
      "Ended after 35 min: ups.charge is 51.",
      { when: LOW, state: { ups: "on-battery", "ups.charge": "51" } },
    ],
    [
      "Back on the primary link after 35 min.",
      { when: EITHER, key: "unifi:wan", state: { "nut:ups": "online", "unifi:wan": "primary" } },
    ],
    ["Power is back after 31 min, at 03:42.", { when: { ...ON_BATTERY, for: "1m", clearFor: "5m" } }],
    ["Power is back. Released after 35 min.", { spec: { until: LOW } }],
    ["Power is back after 35 min, at 03:47.", { later: 600_000 }],
    ["Power is back.", { episode: null }],
    ["Drill. Ended after 35 min.", { episode: { drill: true } }],
    ["Drill. Power is back after 35 min.", { now: { ups: "online" }, overridden: 1 }],
    [
      "media/shed was suspended after 35 min. Still true: on battery.",
      { spec: { suspend: true }, state: { ups: "on-battery" } },
    ],
    ["media/shed was edited after 35 min.", { episode: { endedBy: "edit" } }],
    ["media/shed was deleted after 35 min.", { deleting: true }],
    ["media/shed has let go after 35 min.", { state: { ups: "on-battery" } }],
  ])("%s", (expected, given) => expect(exit(given)).toBe(expected));
});

describe("the targets", () => {
  test.each([
    ["1 workload (plex) stopped", [at("plex", 0)]],
    ["2 of 3 workloads stopped; plex failed", [...many(2, at), failing("plex")]],
    ["0 of 5 workloads shed; web-0, web-1, web-2 and 2 more failed", many(5, failing)],
    ["2 workloads stopped, 1 scaled down, 1 unchanged", [at("a", 1), at("b", 3), ...many(2, at)]],
    ["1 workload (backup) suspended", [at("CronJob/media/backup", 0)]],
    ["1 node (rack) cordoned", [at("Node/rack", 0)]],
    ["1 machine (rack) switched off", [at("Node/rack", 0), machine("off")]],
    ["2 workloads stopped, 1 machine shutting down", [machine("draining"), ...many(2, at)]],
    ["1 workload resized, 1 being resized", [resized("a"), resized("b", 1)]],
    ["1 workload (plex) stopped", [resized("plex"), at("plex", 0)]],
    [
      "2 workloads stopped; db and dns not shed",
      [hold("db", { blocked: true }), hold("dns", { protected: true }), ...many(2, at)],
    ],
  ])("on entry: %s", (expected, holds) =>
    expect(entry({ holds })).toBe(`On battery since 03:12. ${expected}.`),
  );

  test.each([
    ["1 workload (plex) restored", [back("plex")]],
    ["2 workloads restored, 2 to follow", [at("db", 0), at("CronJob/media/backup", 0), ...many(2, back)]],
    [
      "1 workload restored, 1 still held by another Automation",
      [back("a"), back("b", { heldBy: ["media/night"] })],
    ],
    ["1 workload (plex) left as is", [back("plex", { claims: [{ id: ID }] })]],
    [
      "2 workloads restored, 1 machine starting",
      [machine("booting", { releasePending: true }), ...many(2, back)],
    ],
    ["0 of 1 workload restored; plex failed", [failing("plex")]],
  ])("on exit: %s", (expected, holds) =>
    expect(exit({ holds })).toBe(`Power is back after 35 min. ${expected}.`),
  );

  test("a stage that was not reached is not counted, in either direction", () => {
    const unreached = { ...failing("db"), stage: 2 };
    const holds = [at("toy", 0), at("app", 0, { stage: 1 }), unreached];
    expect(entry({ holds, stage: 1, verdict: { stage: { holding: 1 } } })).toBe(
      "On battery since 03:12. Stage 1 reached. 2 workloads stopped.",
    );
    expect(
      exit({ holds: [back("toy"), back("app"), unreached], episode: { stageReached: 1, targets: 2 } }),
    ).toBe("Power is back after 35 min. 2 workloads restored.");
  });

  test("the exit remembers what could not be shed", () => {
    const episode = { failed: [refOf("web-0")], failedCount: 12, notShed: 12 };
    expect(exit({ holds: many(20, back), episode })).toContain(
      "8 of 20 workloads restored; web-0 and 11 more failed to shed.",
    );
    const recovered = { failed: [refOf("web-0")] };
    expect(exit({ holds: many(20, back), episode: recovered })).toContain(" 20 workloads restored.");
  });

  test("a message that the next flip has overtaken claims nothing about now", () => {
    const late = { verdict: { transition: 5 }, now: BATTERY };
    expect(entry({ ...late, holds: many(3, back) })).toBe(
      "Delayed. On battery at 03:12. 3 workloads shed. It has ended since.",
    );
    expect(exit({ ...late, holds: many(3, at) })).toBe(
      "Delayed. Power is back after 35 min. 3 workloads released. It has begun again since.",
    );
  });
});

describe("a template", () => {
  const LIST = "{{ range .Targets }}{{ .Ref }}: {{ .Level }} ({{ .Baseline }}); {{ end }}";
  const FIGURES = "{{ .TargetCount }} {{ .Failed }} {{ .Stage }} [{{ .Duration }}] {{ .Readings }}";
  const readings = { "ups.charge": { start: 100, end: 61 }, "ups.load.percent": { start: 40 } };

  test("has each target's level and baseline in words", () => {
    expect(tell(true, { holds: [at("a", 0), resized("b"), machine("off")] }).render(LIST).value).toBe(
      "Deployment/media/a: 0 replicas (3 replicas); Deployment/media/b: app limits.cpu 100m (each pod's own size); Node/rack: off (on); ",
    );
    const declared = back("b", { claims: [{ id: ID, reversal: 3 }] });
    expect(tell(false, { holds: [back("a"), declared] }).render(LIST).value).toBe(
      "Deployment/media/a: 3 replicas (3 replicas); Deployment/media/b: 3 replicas (); ",
    );
  });

  test.each([
    [
      true,
      { episode: { readings }, stage: 1, now: BATTERY },
      "2 [Deployment/media/b] 1 [] map[ups.charge:97.4 ups.load.percent:40]",
    ],
    [
      false,
      { episode: { readings, stageReached: 2 } },
      "2 [Deployment/media/b] 2 [35 min] map[ups.charge:61 ups.load.percent:40]",
    ],
    [
      false,
      { episode: null, now: BATTERY },
      "2 [Deployment/media/b] 0 [] map[ups.charge:97.4 ups.runtime.seconds:2040]",
    ],
  ])("has the figures, when matching is %s and with %j", (matching, given, expected) => {
    expect(tell(matching, { holds: [at("a", 0), failing("b")], ...given }).render(FIGURES).value).toBe(
      expected,
    );
  });
});

test("a duration is rounded as people say it", () => {
  const seconds = [0, 59.4, 59.6, 3569, 3590, 7500, 86_390, 273_600];
  expect(seconds.map((each) => sayDuration(each * 1000)).join(", ")).toBe(
    "0 s, 59 s, 1 min, 59 min, 1 h, 2 h 5 min, 1 d, 3 d 4 h",
  );
});
