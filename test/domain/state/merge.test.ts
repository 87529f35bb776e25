import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { describeReport } from "../../../domain/state/report.ts";
import { ProviderState, START } from "../../support/provider-state.ts";

const webhook = (state, more = {}) => ({ provider: "site", source: "webhook", state, ...more });
const dated = (wan, seconds) => webhook({ wan }, { sentAt: { wan: START + seconds * 1_000 } });

describe("the last report wins", () => {
  test("per key, whichever is handled first", () => {
    const site = new ProviderState();
    const [first, second] = [site.arrive(), site.arrive()];
    site.merge(webhook({ wan: "primary" }), second);
    const { notes } = site.merge(webhook({ wan: "backup", door: "open" }), first);
    expect(site.values).toEqual({ wan: "primary", door: "open" });
    expect(notes).toEqual(["wan was left as it is: a later report has already set it"]);
  });

  test("an older report cannot bring back a withdrawn key", () => {
    const site = new ProviderState();
    const first = site.arrive();
    site.merge(webhook({ wan: null }));
    site.merge(webhook({ wan: "backup" }), first);
    expect(site.values).toEqual({});
  });

  test("a repeated value is a fresh reading", () => {
    const site = new ProviderState();
    site.merge(webhook({ wan: "backup" }));
    site.wait(5);
    site.poll("site", { state: { wan: "backup" } });
    expect(site.readings.get("wan").acceptedAt).toBe(START + 5_000);
  });

  test("also after Redis has started counting again", () => {
    const site = new ProviderState();
    site.merge(webhook({ wan: "backup" }), { order: 5_000, acceptedAt: START });
    site.wait(61);
    site.merge(webhook({ wan: "primary" }));
    expect(site.values.wan).toBe("primary");
  });

  test("also after Reactor's own clock has gone back", () => {
    const site = new ProviderState();
    site.merge(webhook({ wan: "backup" }));
    site.wait(-86_400);
    site.poll("site", { state: { wan: "primary" } });
    expect(site.values.wan).toBe("primary");
  });

  test("any order and duplication of jobs gives the readings of the arrival order", () => {
    const value = fc.constantFrom("a", "b", "c", null);
    const job = fc.record({
      state: fc.dictionary(fc.constantFrom("wan", "isp"), value, { minKeys: 1 }),
      kind: fc.constantFrom("plain", "dated", "scheduled", "prompted"),
      pause: fc.integer({ min: 0, max: 7_000 }),
      skew: fc.integer({ min: -90_000, max: 90_000 }),
      overtakenBy: fc.integer({ min: 0, max: 2 }),
    });
    const handling = fc.array(fc.nat(), { minLength: 20, maxLength: 20 });
    const property = fc.property(fc.array(job, { minLength: 1, maxLength: 8 }), handling, (drawn, picks) => {
      const inOrder = new ProviderState();
      const jobs = drawn.map(({ state, kind, pause, skew, overtakenBy }) => {
        inOrder.wait(pause / 1_000);
        const debounce = { default: 1, keys: { isp: 2 } };
        const poll = { beganAfter: inOrder.order - overtakenBy, scheduled: kind === "scheduled", debounce };
        const sentAt = { wan: inOrder.now + skew, isp: inOrder.now + skew };
        const more = { plain: {}, dated: { sentAt } }[kind] ?? { source: "poll", poll };
        return [webhook(state, more), inOrder.arrive()];
      });
      for (const [report, arrival] of jobs) inOrder.merge(report, arrival);

      const shuffled = new ProviderState();
      for (const [report, arrival] of [
        ...picks.map((pick) => jobs[pick % jobs.length]),
        ...jobs.toReversed(),
      ]) {
        shuffled.merge(report, arrival);
      }
      expect(shuffled.values).toEqual(inOrder.values);
    });
    fc.assert(property, { seed: 4, numRuns: 500 });
  });
});

test.each([
  ["reorders two reports that are both near Reactor's clock", -1, -2, "backup"],
  ["compares to the microsecond", -1, -1.000001, "backup"],
  ["gives a tie to the later arrival", -1, -1, "primary"],
  ["is ignored from a host that booted in the past", -1, -86_400, "primary"],
  ["cannot block later reports from the future", 86_400, -1, "primary"],
])("a sender's time %s", (_name, first, second, expected) => {
  const site = new ProviderState();
  site.merge(dated("backup", first));
  site.merge(dated("primary", second));
  expect(site.values.wan).toBe(expected);
});

test("the latest of many dated reports wins, however they arrive and are handled", () => {
  const places = Array.from({ length: 40 }, (_, place) => place);
  const shuffled = fc.shuffledSubarray(places, { minLength: places.length });
  const property = fc.property(shuffled, shuffled, (arrivals, handling) => {
    const site = new ProviderState();
    for (const n of handling)
      site.merge(dated(`v${n}`, n / 10), { order: arrivals[n] + 1, acceptedAt: START });
    expect(site.values.wan).toBe("v39");
  });
  fc.assert(property, { seed: 5, numRuns: 50 });
});

describe("a poll", () => {
  test("never overwrites a report accepted after it began", () => {
    const site = new ProviderState();
    site.merge(webhook({ wan: "backup" }));
    site.wait(20);
    site.poll("site", { state: { wan: "primary", isp: "acme" } }, { beganAfter: 0 });
    expect(site.values).toEqual({ wan: "backup", isp: "acme" });
  });

  test("overrules a stated value only after 15 s, even if a poll agreed meanwhile", () => {
    const site = new ProviderState();
    site.merge(webhook({ wan: "backup" }));
    site.poll("site", { state: { wan: "backup" } });
    site.wait(14);
    site.poll("site", { state: { wan: "primary" } });
    expect(site.values.wan).toBe("backup");
    site.wait(2);
    site.poll("site", { state: { wan: "primary" } });
    expect(site.values.wan).toBe("primary");
  });

  test("overrules it at once when the source dates its change later", () => {
    const site = new ProviderState();
    site.merge(webhook({ wan: "backup" }));
    site.wait(2);
    site.poll("site", { state: { wan: "primary" }, sentAt: { wan: START + 1_000 } });
    expect(site.values.wan).toBe("primary");
  });

  test("withdraws the keys that it no longer sees only when it is complete, and none that were only stated", () => {
    const site = new ProviderState();
    site.merge(webhook({ ups: "online" }));
    site.wait(20);
    site.poll("site", { state: { wan: "backup", isp: "acme" } });
    site.poll("site", { state: { isp: "acme" } });
    expect(site.values).toEqual({ ups: "online", wan: "backup", isp: "acme" });
    site.poll("site", { state: { isp: "acme" } }, { complete: true });
    expect(site.values).toEqual({ ups: "online", isp: "acme" });
  });
});

describe("debounce", () => {
  const debounce = { default: 3, keys: { wan: 1, "device.*": 4, "device.ap*": 2 } };
  const play = (key, samples) => {
    const site = new ProviderState();
    const seen = samples.split(" ").map((sample) => {
      site.poll("site", { state: { [key]: sample[0] } }, { debounce, scheduled: !sample.endsWith("!") });
      return site.values[key];
    });
    return seen.join(" ");
  };

  test.each([
    ["a first value is immediate, a new one takes N samples", "isp", "a b b b", "a a a b"],
    ["another value restarts the count", "isp", "a b b c b b b", "a a a a a a b"],
    ["so does the old value", "isp", "a b b a b b", "a a a a a a"],
    ["an exact key beats the default", "wan", "a b", "a b"],
    ["the longest prefix wins", "device.ap-hall", "a b b", "a a b"],
    ["a prompted poll is no sample", "isp", "a b b! a! b! b b", "a a a a a a b"],
    ["a prompted poll applies a key without debounce", "wan", "a b!", "a b"],
  ])("%s", (_name, key, samples, expected) => expect(play(key, samples)).toBe(expected));

  test("a rerun job is not a second sample", () => {
    const site = new ProviderState();
    site.poll("site", { state: { isp: "a" } });
    const poll = { beganAfter: 1, scheduled: true, debounce };
    const arrival = site.arrive();
    for (let run = 0; run < 3; run++) site.merge(webhook({ isp: "b" }, { source: "poll", poll }), arrival);
    expect(site.values.isp).toBe("a");
  });
});

describe("bounds", () => {
  const keys = (from, value) =>
    Object.fromEntries(Array.from({ length: 1_000 }, (_, n) => [`k${from + n}`, value]));

  test("a full provider refuses new keys, still updates old ones, and has room again after a withdrawal", () => {
    const site = new ProviderState();
    for (let from = 0; from < 10_000; from += 1_000) site.merge(webhook(keys(from, "on")));
    const { notes } = site.merge(webhook({ k1: "off", extra: "on" }));
    expect(notes[0]).toContain("at most 10000");
    expect([site.values.k1, site.values.extra]).toEqual(["off", undefined]);
    site.merge(webhook({ k2: null, extra: "on" }));
    expect(site.values.extra).toBe("on");
  });

  test("withdrawn keys do not pile up", () => {
    const site = new ProviderState();
    for (let from = 0; from < 5_000; from += 1_000) site.merge(webhook(keys(from, null)));
    expect(site.readings.size).toBe(2_000);
    expect(site.readings.has("k4999")).toBe(true);
  });

  test("nor does the history of a key", () => {
    const site = new ProviderState();
    for (let n = 0; n < 100; n++) site.poll("site", { state: { wan: `v${n}` } });
    expect(site.readings.get("wan").history.statements).toHaveLength(8);
  });

  test("a job's name is short, whatever was sent", () => {
    expect(describeReport(webhook({ wan: "backup", isp: null }))).toBe("site: wan=backup, isp=(withdrawn)");
    expect(describeReport(webhook(keys(0, "x\n".repeat(500))))).toMatch(/^site: k0=[x ]+… and 996 more$/);
  });
});
