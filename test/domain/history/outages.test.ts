import { expect, test } from "vitest";
import { curveOf, spanOf } from "../../../domain/history/curves.ts";
import { outageAt, outagesOf } from "../../../domain/history/outages.ts";
import { describeGain, describeResult } from "../../../domain/history/wording.ts";

const at = (minute: number, second = 0) =>
  `${new Date(Date.UTC(2026, 0, 1, 3, minute, second)).toISOString().slice(0, 19)}Z`;
const NOW = at(100);

const episode = (from: number, to?: number, more = {}) => ({
  startedAt: at(from),
  cause: "nut:ups is on-battery",
  targets: 1,
  shedAt: at(from, 2),
  ...(to !== undefined && { endedAt: at(to), restoredAt: at(to, 5) }),
  ...more,
});

/** `history` is oldest first here. */
const chronicle = (id: string, history, { refs = [id], providers = ["nut"] } = {}) => ({
  id,
  history: history.toReversed(),
  providers,
  refsUpTo: () => refs,
});

const only = (...chronicles) => {
  const outages = outagesOf(chronicles, NOW);
  expect(outages).toHaveLength(1);
  return outages[0];
};

test.each([
  ["that overlap are one", [[episode(0, 10)], [episode(5, 20)]], [[at(0), at(20)]]],
  ["that a third bridges are one", [[episode(0, 10), episode(20, 30)], [episode(5, 25)]], [[at(0), at(30)]]],
  [
    "that only touch are two, newest first",
    [[episode(0, 10)], [episode(10, 20)]],
    [
      [at(10), at(20)],
      [at(0), at(10)],
    ],
  ],
  ["within one that is open are one", [[episode(0)], [episode(5, 6), episode(50, 60)]], [[at(0), undefined]]],
  ["of two Automations in one second are one", [[episode(0, 0)], [episode(0, 0)]], [[at(0), at(0)]]],
  [
    "of one Automation in one second are two",
    [[episode(0, 0), episode(0, 9)]],
    [
      [at(0), at(9)],
      [at(0), at(0)],
    ],
  ],
])("episodes %s", (_name, histories, expected) => {
  const outages = outagesOf(
    histories.map((history, index) => chronicle(`a/${index}`, history)),
    NOW,
  );
  expect(outages.map(({ startedAt, endedAt }) => [startedAt, endedAt])).toEqual(expected);
});

test("an outage has its first cause, counts a shared target once, and takes the slowest times", () => {
  const wan = episode(5, 40, {
    cause: "unifi:wan is backup",
    targets: 2,
    shedAt: at(5, 30),
    failed: ["Deployment/a/z"],
    notShed: 1,
  });
  const outage = only(
    chronicle("a/wan", [wan], { refs: ["y", "z"] }),
    chronicle("a/ups", [episode(0, 30, { targets: 2, restoredAt: at(31) })], { refs: ["x", "y"] }),
  );
  expect(outage).toMatchObject({
    cause: "nut:ups is on-battery",
    automations: ["a/ups", "a/wan"],
    targets: 3,
    lengthSeconds: 2_400,
    shedSeconds: 30,
    restoreSeconds: 60,
    restoredAt: at(40, 5),
  });
  expect(describeResult(outage)).toBe(
    "1 of 3 targets failed to shed: z. The rest: shed in 30s, and restored in 1m.",
  );
});

test.each([
  [[episode(0)], "ongoing", "1 target shed in 2s."],
  [[episode(0, undefined, { shedAt: undefined })], "ongoing", "1 target being shed."],
  [[episode(0, 9, { failed: ["Deployment/a/z"], notShed: 1 })], "over", "1 of 1 target failed to shed: z."],
  [[episode(0, undefined, { targets: 0, shedAt: undefined })], "ongoing", "Nothing is shed so far."],
  [[episode(0, 9, { restoredAt: undefined })], "restoring", "1 target shed in 2s, and not all back yet."],
  [
    [episode(0, 9, { restoredAt: undefined }), episode(20, 30)],
    "over",
    "1 target shed in 2s, and claimed again before all were back.",
  ],
])("it never says that more was done than was: %#", (history, state, result) => {
  const outage = outagesOf([chronicle("a/b", history)], NOW).at(-1);
  expect([outage.state, describeResult(outage)]).toEqual([state, result]);
});

test("readings are those of the first cause, whichever provider an Automation has first", () => {
  const outage = only(
    chronicle("a/ups", [episode(0, 10, { readings: { "ups.charge": { start: 100, end: 61 } } })]),
    chronicle(
      "a/wan",
      [
        episode(5, 20, {
          cause: "later",
          readings: { "nut:ups.charge": { start: 49, end: 50 }, latency: { start: 9, end: 8 } },
        }),
      ],
      { providers: ["unifi", "nut"] },
    ),
  );
  expect(outage.readings).toEqual({
    "ups.charge": { start: 100, end: 61 },
    "unifi:latency": { start: 9, end: 8 },
  });
});

test.each([
  [[310, 140], [660, 2_040], 1, "load 310 → 140 W, runtime 11 → 34 min"],
  [[310, 140], [660, 300], 1, "load 310 → 140 W"],
  [[310, 310.2], [660, 661], 1, ""],
  [[310, 140], [660, 2_040], 0, ""],
])(
  "a gain is claimed only where one was measured: %j W, %j s, %i targets",
  (watts, seconds, targets, gain) => {
    const span = ([start, end]) => ({ start, end });
    const readings = {
      "ups.charge": span([100, 61]),
      "ups.runtime.seconds": span(seconds),
      "ups.power.watts": span(watts),
    };
    expect(describeGain(only(chronicle("a/b", [episode(0, 9, { readings, targets })])))).toBe(gain);
  },
);

test("steps are in order, and those of one second are one", () => {
  const stages = [
    { stage: 0, at: at(0, 2), targets: 2 },
    { stage: 1, at: at(7), targets: 5 },
  ];
  const { steps } = only(
    chronicle("a/ladder", [episode(0, 9, { stages, targets: 5 })]),
    chronicle("a/plain", [episode(0, 9)]),
  );
  expect(steps.map(({ text, automations }) => [text, automations.length])).toEqual([
    ["nut:ups is on-battery", 2],
    ["Stage 0", 2],
    ["Stage 1: 3 targets", 1],
    ["Ended: nut:ups is on-battery", 2],
    ["Restored", 2],
  ]);
});

test("of causes that began in one second, the one that lasted is the outage's", () => {
  const blip = chronicle("a/a", [episode(0, 1, { cause: "unifi:wan is backup" })]);
  expect(only(blip, chronicle("a/b", [episode(0, 30)])).cause).toBe("nut:ups is on-battery");
});

test("a schedule does not swallow a power cut", () => {
  const evening = chronicle("a/peak", [episode(0, 90, { cause: "it is 03:00-04:30" })], { providers: [] });
  const outages = outagesOf([evening, chronicle("a/ups", [episode(10, 20)])], NOW);
  expect(outages.map(({ cause }) => cause)).toEqual(["nut:ups is on-battery", "it is 03:00-04:30"]);
  expect([at(0), at(10)].map((time) => outageAt(outages, time).startedAt)).toEqual([at(0), at(10)]);
});

test("steps count only what was shed, and do not pass a suspension off as the end of the cause", () => {
  const { steps } = only(
    chronicle("a/b", [episode(0, 9, { targets: 60, notShed: 58, endedBy: "suspension" })]),
  );
  expect(steps.slice(1, 3).map(({ text }) => text)).toEqual(["Shed: 2 targets", "Ended: by a suspension"]);
});

test("any time within an outage finds it", () => {
  const outages = outagesOf([chronicle("a/b", [episode(0, 9), episode(20)])], NOW);
  const found = [0, 9, 10, 99].map((minute) => outageAt(outages, at(minute))?.startedAt);
  expect(found).toEqual([at(0), at(0), undefined, at(20)]);
});

test("a curve starts with the last sample before it, and a long one is thinned", () => {
  const span = spanOf(only(chronicle("a/b", [episode(0, 60)])), Date.parse(NOW));
  const samples = Array.from({ length: 9_000 }, (_, second) => ({
    at: span[0] - 10_500 + second * 1_000,
    numbers: { n: second },
  }));
  const curve = curveOf(samples, "n", span);
  expect(curve[0]).toEqual([span[0], 10]);
  expect(curve).toHaveLength(301);
  expect(curve.at(-1)[0]).toBeLessThanOrEqual(span[1]);
});
