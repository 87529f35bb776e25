import { expect, test } from "vitest";
import { episodesOf } from "../../../domain/history/episodes.ts";
import { fitHistory } from "../../../domain/history/fit.ts";
import { chooseNumbers, numbersAmong } from "../../../domain/history/numbers.ts";
import { formatTime } from "../../../domain/time.ts";
import { scaleTo } from "../../support/fixtures.ts";
import { judge } from "../../support/judge.ts";

const time = (seconds: number) => formatTime(seconds * 1_000);
const held = (name: string, more = {}) => ({ entry: { ref: `Deployment/n/${name}`, effective: 0 }, ...more });
const back = (name: string) => ({ entry: { ref: `Deployment/n/${name}` }, held: false });
const failing = (name: string, attempts: number, seconds = 0) =>
  held(name, { failure: { error: "denied", attempts, spent: attempts === 5, at: seconds * 1_000 } });
const wrote = (seconds: number, onExit = false) => [{ at: seconds * 1_000, executed: { onExit } }];

test("an episode runs from the flip to the last level that is back", () => {
  const { at, publish } = judge({ when: { clearFor: "1m" } });
  at(0, { power: "on", "ups.charge": "100" });
  expect(publish([back("a"), back("b")]).history).toBeUndefined();

  at(10, { power: "out" });
  at(13);
  const shed = {
    startedAt: time(10),
    transition: 1,
    cause: "p:power is out",
    shedAt: time(11),
    stageReached: 0,
    targets: 2,
  };
  expect(publish([held("a"), held("b")], wrote(11)).history).toEqual([
    { ...shed, readings: { "ups.charge": { start: 100 } } },
  ]);

  at(100, { power: "on", "ups.charge": "61" });
  at(160, { "ups.charge": "63" });
  const ended = { ...shed, endedAt: time(160), readings: { "ups.charge": { start: 100, end: 61 } } };
  expect(publish([back("a"), held("b", { stamp: "older" })]).history).toEqual([ended]);
  at(170);
  expect(publish([back("a"), back("b")], wrote(165, true)).history).toEqual([
    { ...ended, restoredAt: time(165) },
  ]);
});

test("a repair of drift does not make the shed later", () => {
  const { at, publish } = judge({});
  at(10, { power: "out" });
  publish([held("a")], wrote(10));
  at(500);
  expect(publish([held("a"), held("new")], wrote(500)).history).toMatchObject([
    { shedAt: time(10), targets: 2 },
  ]);
});

test("each stage is dated, and those behind a gate do not count", () => {
  const { at, advance, publish } = judge({
    actions: [0, 1, 2].map((stage) => ({ ...scaleTo(`t${stage}`, 0), stage })),
    stages: [
      { stage: 1, after: "5m" },
      { stage: 2, after: "1h" },
    ],
  });
  const targets = [0, 1, 2].map((stage) => held(`t${stage}`, { stage }));
  at(0, { power: "out" });
  publish(targets, wrote(0));
  advance(5);
  at(300);
  expect(publish(targets, wrote(301)).history).toMatchObject([
    {
      shedAt: time(301),
      stageReached: 1,
      targets: 2,
      stages: [
        { stage: 0, at: time(0), targets: 1 },
        { stage: 1, at: time(301), targets: 2 },
      ],
    },
  ]);
});

test("a target has failed if it was not shed by the end, or is not back, and not once it has recovered", () => {
  const { at, publish } = judge({});
  function failed(targets, notices?) {
    const [{ failed = [], notShed, shedAt }] = publish(targets, notices).history;
    return [failed.map((ref) => ref.split("/")[2]).join(), notShed, shedAt];
  }
  at(0, { power: "out" });
  expect(failed([failing("late", 1), failing("retried", 5), failing("cut", 1)])).toEqual([
    "late,retried,cut",
    3,
    time(0),
  ]);
  at(30);
  expect(failed([held("late"), held("retried"), failing("cut", 3, 30)], wrote(30))).toEqual([
    "cut",
    1,
    time(30),
  ]);
  at(60, { power: "on" });
  expect(failed([failing("late", 5), back("retried"), back("cut")])).toEqual(["cut,late", 1, time(30)]);
  expect(failed([back("late"), back("retried"), back("cut")])).toEqual(["cut", 1, time(30)]);
});

test("it goes by when the reports came, however long they waited for a worker", () => {
  const { at, publish } = judge({});
  const cameAt = (seconds: number) => ({ report: { provider: "p", acceptedAt: seconds * 1_000 } });
  at(100, { power: "out" }, cameAt(10));
  at(100, { power: "on" }, cameAt(18));
  expect(publish([back("a")]).history).toMatchObject([{ startedAt: time(10), endedAt: time(18) }]);
});

test("the last readings of an outage outlive Redis while its release waits, and go if it flares up", () => {
  const { at, emptyRedis, publish } = judge({
    until: { provider: "p", match: [{ key: "ups.charge", above: 80 }] },
  });
  const charge = () => publish([held("a")]).history[0].readings["ups.charge"];
  at(0, { power: "out", "ups.charge": "100" });
  at(10, { power: "on", "ups.charge": "70" });
  expect(charge()).toEqual({ start: 100, end: 70 });
  at(20, { power: "out" });
  expect(charge()).toEqual({ start: 100 });
  at(30, { power: "on", "ups.charge": "61" });
  charge();
  emptyRedis();
  expect(at(90, { power: "on", "ups.charge": "85" }).matching).toBe(false);
  expect(charge()).toEqual({ start: 100, end: 61 });
});

test.each([
  ["out", undefined],
  ["on", true],
])("once a drill's override has gone and power is really %s, drill is %s", (power, expected) => {
  const { at, publish } = judge({ when: { clearFor: "1m" } });
  at(0, { power: { override: "out" } });
  publish([held("a")]);
  at(2e6, { power });
  expect(publish([held("a")]).history).toEqual([expect.objectContaining({ startedAt: time(0) })]);
  expect(publish([held("a")]).history[0].drill).toBe(expected);
});

test.each([
  [{ suspend: true }, "suspension"],
  [{ suspend: true, exitOnRelease: true }, "suspension"],
  [{ when: { state: { power: "low" } } }, "edit"],
])("an episode that %j ends says so", (changes, endedBy) => {
  const { at, edit, publish } = judge({});
  at(0, { power: "out" });
  publish([held("a")]);
  edit(changes);
  expect(publish([back("a")]).history).toMatchObject([{ endedBy }]);
});

test("of 300 failures ten are listed, and all are counted, also afterwards", () => {
  const { at, publish } = judge({});
  const names = Array.from({ length: 300 }, (_, index) => `t${index}`);
  at(0, { power: "out" });
  publish(names.map((name) => failing(name, 1)));
  at(5, { power: "on" });
  const [{ failed, failedCount, targets }] = publish(names.map(back)).history;
  expect([failed.length, failedCount, targets]).toEqual([10, 300, 300]);
});

test("flips that status never saw are episodes too, and the last ten are kept", () => {
  const { at, publish } = judge({});
  for (let minute = 0; minute < 12; minute++) {
    at(minute * 60, { power: "out" });
    at(minute * 60 + 30, { power: "on" });
  }
  const { history } = publish([back("a")], [...wrote(661), ...wrote(691, true)]);
  expect(history.map(({ startedAt }) => startedAt)).toEqual(
    [11, 10, 9, 8, 7, 6, 5, 4, 3, 2].map((each) => time(each * 60)),
  );
  expect(history[0]).toMatchObject({
    shedAt: time(661),
    targets: 1,
    endedAt: time(690),
    restoredAt: time(691),
  });
});

test("a suspension ends an episode, a resumption begins one, and a dry run has none", () => {
  const { at, edit, publish } = judge({});
  const spans = () => publish([]).history.map(({ startedAt, endedAt }) => [startedAt, endedAt]);
  at(0, { power: "out" });
  spans();
  at(10);
  edit({ suspend: true });
  expect(spans()).toEqual([[time(0), time(10)]]);
  at(20);
  edit({ suspend: false });
  expect(spans()).toEqual([
    [time(20), undefined],
    [time(0), time(10)],
  ]);

  const rehearsal = judge({ dryRun: true });
  rehearsal.at(0, { power: "out" });
  expect(rehearsal.publish([]).history).toBeUndefined();
});

test("an emptied Redis neither ends an episode nor begins another", () => {
  const { at, emptyRedis, publish } = judge({});
  at(0, { power: { override: "out" } });
  const { history } = publish([held("a")], wrote(0));
  expect(history[0].drill).toBe(true);
  at(50);
  emptyRedis();
  expect(publish([held("a")]).history).toEqual(history);
});

test("a match from before there was history gets no write of its own, and its episode with the next", () => {
  const old = judge({});
  old.at(7, { power: "out" });
  const { history: _, ...released } = old.publish([held("a")]);
  const { at, publish } = judge({}, released);
  at(8, { power: "out" });
  expect(publish([held("a")])).toEqual(released);
  const spec = { when: { provider: "p", state: { power: "out" } } };
  expect(episodesOf({ spec, status: released })).toMatchObject([{ startedAt: time(7), targets: 1 }]);
  at(90, { power: "on" });
  expect(publish([back("a")]).history).toMatchObject([{ startedAt: time(7), endedAt: time(90), targets: 1 }]);
});

test("the cause is the option that held", () => {
  const any = [
    { provider: "nut", state: { ups: "on-battery" } },
    { provider: "unifi", match: [{ key: "wan", in: ["backup", "none"] }] },
  ];
  const { at, publish } = judge({ when: { provider: undefined, state: undefined, any } });
  at(0, { ups: "online", wan: "backup" });
  expect(publish([]).history[0].cause).toBe("unifi:wan is backup");
});

test("keeps eight numbers: a UPS's, then those that are named, then others", () => {
  const of = (state) => numbersAmong(Object.keys(state), (key) => state[key]);
  const sensors = Object.fromEntries([..."abcdefghz"].map((key) => [key, "1"]));
  const ups = {
    ups: "online",
    "ups.runtime.seconds": "660",
    "ups.charge": "99.5",
    "unit.rack.charge": "99.5",
  };
  const byProvider = new Map([
    ["home", of({ ...sensors, huge: "1e999" })],
    ["nut", of(ups)],
  ]);
  const chosen = chooseNumbers(byProvider, [
    { provider: "home", key: "z" },
    { provider: "nut", key: "ups" },
  ]);
  expect(Object.keys(chosen)).toEqual(["nut:ups.charge", "nut:ups.runtime.seconds", ..."zabcde"]);
});

test("history stays within 8 KiB, and the oldest episodes lose their detail first", () => {
  const episode = (length: number) => ({
    startedAt: time(0),
    cause: "é".repeat(160),
    targets: 300,
    failed: Array.from({ length: 10 }, (_, index) => `Deployment/n/${"x".repeat(length)}${index}`),
    readings: Object.fromEntries([..."abcdefgh"].map((key) => [key.repeat(length), { start: 1, end: 2 }])),
  });
  for (const length of [20, 63, 253]) {
    const history = fitHistory(Array(10).fill(episode(length)));
    expect(Buffer.byteLength(JSON.stringify({ history }))).toBeLessThanOrEqual(8_192);
    expect(history).toHaveLength(10);
    expect(history[9]).toMatchObject({ targets: 300, failedCount: 10 });
  }
  expect(fitHistory(Array(10).fill(episode(63)))[0]).toEqual(episode(63));
});
