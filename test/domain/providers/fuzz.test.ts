import fc from "fast-check";
import { expect, test } from "vitest";
import { parseLiteral } from "../../../domain/providers/literal.ts";
import { quoteWord, splitWords } from "../../../domain/providers/nut/protocol.ts";
import { parseNutServers } from "../../../domain/providers/nut/servers.ts";
import { valuesOf } from "../../../domain/providers/providers.ts";
import { describeReport } from "../../../domain/state/report.ts";
import { ProviderState, understand } from "../../support/provider-state.ts";

const SAMPLES = {
  nut: '{"event":"ONBATT","ups":"rack@host","status":"OB LB","battery.charge":"42","at":1767582000.5}',
  homeassistant: "{'trigger': {'entity_id': 'a.b', 'to_state': {'state': 'off', 'last_updated': None}}}",
  alertmanager: '{"truncatedAlerts":0,"alerts":[{"status":"firing","labels":{"alertname":"A"}}]}',
  unifi: '{"events":[{"alert_key":"NETWORK_WAN_FAILED"}],"name":"Internet Down"}',
  "state/unifi": '{"state":{"wan":"backup","isp":null},"observedAt":"2026-01-05T03:00:00Z"}',
};
const ROUTES = Object.keys(SAMPLES);
const FIELDS = `event ups status message at test battery.charge ups.status entity_id state to_state new_state trigger data
  last_updated alerts labels alertname truncatedAlerts events alarm name observedAt wan __proto__ constructor`;
const WORDS = [
  "ONBATT",
  "LOWBATT",
  "OB",
  "OL",
  "a.b",
  "firing",
  "resolved",
  "backup",
  "",
  "__proto__",
  "\u0000",
];
const options = { seed: 7, numRuns: 600 };

const { shaped } = fc.letrec((tie) => ({
  shaped: fc.dictionary(fc.constantFrom(...FIELDS.split(/\s+/)), tie("value"), { maxKeys: 8 }),
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(...WORDS, null, true, 0, -1.5),
    fc.constantFrom(...WORDS),
    tie("shaped"),
    fc.array(tie("shaped"), { maxLength: 2 }),
  ),
}));
const mutated = (sample) =>
  fc
    .tuple(fc.nat(sample.length), fc.nat(4), fc.string({ maxLength: 3 }))
    .map(([at, cut, insert]) => sample.slice(0, at) + insert + sample.slice(at + cut));

test.each(ROUTES)("%s either refuses a body or gives state that is in its vocabulary", (route) => {
  const body = fc.oneof(shaped, mutated(SAMPLES[route]), fc.string({ unit: "binary" }), fc.json());
  const stored = new ProviderState();
  let accepted = 0;
  const property = fc.property(body, (given) => {
    const { report, error } = understand(route, given);
    if (!report) return void expect(error.length).toBeLessThan(1_000);
    accepted += 1;
    expect(describeReport(report).length).toBeLessThan(160);
    for (const [key, reading] of stored.merge(report).changes) {
      const values = valuesOf(report.provider, key);
      if (values && reading) expect([...values, null]).toContain(reading.value);
    }
  });
  fc.assert(property, options);
  expect(accepted).toBeGreaterThan(5);
  expect(Object.keys(Object.prototype)).toEqual([]);
});

test("the literal reader agrees with JSON.parse, numbers being text", () => {
  const property = fc.property(fc.json({ stringUnit: "binary" }), (text) => {
    const expected = JSON.parse(text, (_, value) =>
      typeof value === "number" ? JSON.stringify(value) : value,
    );
    expect(JSON.stringify(parseLiteral(text).value)).toBe(JSON.stringify(expected));
  });
  fc.assert(property, options);
});

test("any word survives upsd's quoting, and no text breaks NUT's parsers", () => {
  const property = fc.property(fc.string(), (text) => {
    expect(splitWords(`PASSWORD ${quoteWord(text)}`)).toEqual(["PASSWORD", text]);
    expect(splitWords(text).join("").length).toBeLessThanOrEqual(text.length);
    expect(parseNutServers(text)).toHaveProperty("ok");
  });
  fc.assert(property, options);
});

// A reader that is quadratic needs about 10^12 steps for one of these, and so never finishes.
test.each([
  ["", " ", "x"],
  ["UPS ", "a ", "on battery"],
  ["a", ".a", ""],
  ["a.b:", "\r", "x"],
  ["a.b:", "ups.", ""],
  ['"', '\\"', ""],
  ["'", "''", "'"],
  ["[", "a(", ""],
  ["[", "<a: b>,", "]"],
  ['{"status":"', "OB ,", '"}'],
  ['{"entity_id":"', "a", '","state":"on"}'],
  ['{"state":{"', " ", 'x":"on"}}'],
  ["message=", "message=", ""],
  ["at=", "1", ""],
])("a megabyte of %j %j… is read to its end", (start, unit, end) => {
  const text = start + unit.repeat(1_000_000 / unit.length) + end;
  for (const route of ROUTES) expect(Object.keys(understand(route, text))[0]).toMatch(/^(report|error)$/);
  expect(splitWords(text.slice(0, 250_000))).toBeInstanceOf(Array);
});
