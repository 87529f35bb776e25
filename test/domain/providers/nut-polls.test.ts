import { expect, test } from "vitest";
import { polledName, reportOfPoll } from "../../../domain/providers/nut/poll.ts";
import { quoteWord, splitWords } from "../../../domain/providers/nut/protocol.ts";
import { parseNutServers } from "../../../domain/providers/nut/servers.ts";
import { readNutSettings } from "../../../infra/settings/nut.ts";
import { SettingsReader } from "../../../infra/settings/reader.ts";
import { ProviderState, understand } from "../../support/provider-state.ts";

/** `poll({rack: "OB"}, "down")`: for each server, its UPSes' statuses. Null is a dead driver. */
function polling(NUT_SERVERS, more = {}) {
  const { servers, thresholds, debounce } = readNutSettings(new SettingsReader({ NUT_SERVERS, ...more }));
  const nut = new ProviderState();
  const answerOf = (server, units) => ({
    listed: units !== "down" && server.readsAll ? Object.keys(units) : undefined,
    variables: new Map(
      Object.entries(units === "down" ? {} : units)
        .filter(([, status]) => status !== null)
        .map(([ups, status]) => [ups, new Map([["ups.status", status]])]),
    ),
  });
  const poll = (...given) => {
    const answers = new Map(given.map((units, index) => [servers[index], answerOf(servers[index], units)]));
    return nut.poll("nut", reportOfPoll(servers, answers, nut.readings, thresholds), { debounce });
  };
  const nameOf = (body) => polledName(servers, nut.readings, understand("nut", body).report.units[0]);
  return { nut, poll, nameOf };
}

test.each([
  ["a dead driver", { rack: null }],
  ["a dead server", "down"],
  ["a UPS that is no longer listed", {}],
])("%s holds the outage and is no observation", (_name, units) => {
  const { nut, poll } = polling("nas");
  poll({ rack: "OB" });
  expect(poll(units).observed).toBe(false);
  expect(nut.values).toMatchObject({ ups: "on-battery", "ups.comms": "lost", "unit.rack.comms": "lost" });
  poll({ rack: "OL" });
  expect(nut.values).toMatchObject({ ups: "online", "ups.comms": "ok" });
});

test("a server that has never answered is lost, and nothing else is published", () => {
  const { nut, poll } = polling("nas");
  poll("down");
  expect(nut.values).toEqual({ "ups.comms": "lost" });
});

test("an alias tells two UPSes of one name apart", () => {
  const { nut, poll } = polling("a=ups@one, b=ups@two:3494");
  poll({ ups: "OL" }, { ups: "OB" });
  expect(nut.values).toMatchObject({ ups: "on-battery", "unit.a": "online", "unit.b": "on-battery" });
});

test("without one, a UPS on mains cannot speak for a namesake that is lost or slow", () => {
  const { nut, poll } = polling("one,two");
  poll({ ups: "OL" }, { ups: "OB" });
  poll({ ups: "OL" }, "down");
  poll({ ups: "OL" });
  expect(nut.values).toMatchObject({ ups: "on-battery", "ups.comms": "lost" });
});

test("namesakes that give no charge recover from a low battery", () => {
  const { nut, poll } = polling("one,two");
  poll({ ups: "OL" }, { ups: "OB LB" });
  poll({ ups: "OL" }, "down");
  expect(nut.values["ups.battery"]).toBe("critical");
  poll({ ups: "OL" }, { ups: "OL" });
  expect(nut.values["ups.battery"]).toBe("normal");
});

test.each([
  ["no UPS ends with the first poll that reads the power", "ONBATT", "online"],
  ["a UPS that is not polled outlasts the polls", "event=ONBATT&ups=ups", "on-battery"],
])("before upsd has ever answered, an outage that names %s", (_name, body, expected) => {
  const { nut, poll } = polling("nas");
  nut.deliver("nut", body);
  for (const units of ["down", { rack: null }, { rack: "WAIT" }]) poll(units);
  expect(nut.values.ups).toBe("on-battery");
  poll({ rack: "OL" });
  expect(nut.values.ups).toBe(expected);
});

test("a forgotten UPS does not come back as lost", () => {
  const { nut, poll } = polling("nas");
  poll({ old: "OB", rack: "OL" });
  nut.forget("nut", "unit.old");
  poll({ rack: "OL" });
  expect(nut.values).toMatchObject({ ups: "online", "ups.comms": "ok" });
});

test("the debounce of a worst-of key applies to each UPS", () => {
  const { nut, poll } = polling("nas", { NUT_DEBOUNCE_KEYS: "ups=2" });
  const seen = ["OL", "OB", "OL", "OB", "OB"].map((rack) => poll({ rack }) && nut.values.ups);
  expect(seen).toEqual(["online", "online", "online", "online", "on-battery"]);
});

test("a stated value stands 15 s against polls", () => {
  const { nut, poll } = polling("nas");
  nut.deliver("nut?state.ups=on-battery");
  poll({ rack: "OL" });
  expect(nut.values.ups).toBe("on-battery");
  nut.wait(16);
  poll({ rack: "OL" });
  expect(nut.values.ups).toBe("online");
});

test.each([
  ["gives way to a poll that saw a self-test", { rack: "OB CAL" }, "online"],
  ["applies when the poll failed", "down", "on-battery"],
])("a deferred webhook %s", (_name, units, expected) => {
  const { nut, poll } = polling("nas");
  poll({ rack: "OL" });
  const deferredFrom = nut.arrive();
  poll(units);
  nut.merge({ ...understand("nut", "event=ONBATT&ups=rack").report, deferredFrom });
  expect(nut.values.ups).toBe(expected);
  poll({ rack: "OL" });
  expect(nut.values.ups).toBe("online");
});

test.each([
  ["main=rack@nas", "rack@NAS:3493", "main"],
  ["main=rack@nas", "rack@localhost", "main"],
  ["main=rack@nas", "main", "main"],
  ["main=rack@nas", "", "main"],
  ["main=rack@nas", "rack@elsewhere", undefined],
  ["a=ups@one,b=ups@two", "ups@two", "b"],
  ["a=ups@one,b=ups@two", "ups@localhost", undefined],
  ["rack@nas", "desk@nas", undefined],
])("with %s, a webhook about %j is about the polled UPS %s", (servers, ups, expected) => {
  expect(polling(servers).nameOf({ event: "ONBATT", ups })).toBe(expected);
});

test.each([
  ["rack@", "must be host[:port]"],
  ["nas:99999", "must be host[:port]"],
  ["a=nas", "must be host[:port]"],
  ["ups@one,ups@two", "give one an alias"],
])("NUT_SERVERS=%s is refused", (text, error) => expect(parseNutServers(text).error).toContain(error));

test("a login in NUT_SERVERS is refused without being repeated", () => {
  const { error } = parseNutServers("monitor:hunter2@nas");
  expect(error).toContain("NUT_PASSWORD");
  expect(error).not.toContain("hunter2");
});

test("an IPv6 server is read with one connection for all its UPSes", () => {
  const named = [
    { ups: "a", name: "a" },
    { ups: "B", name: "b" },
  ];
  expect(parseNutServers("a@[::1], B@[::1]:3493,").value).toMatchObject([{ host: "::1", port: 3493, named }]);
});

test("upsd's quoting is undone, and a cut-off value is no value", () => {
  expect(splitWords(String.raw`UPS rack "Rack \"A\" c:\\x \#1"`)).toEqual([
    "UPS",
    "rack",
    String.raw`Rack "A" c:\x #1`,
  ]);
  expect(splitWords('VAR rack ups.status ""\r')).toEqual(["VAR", "rack", "ups.status", ""]);
  expect(splitWords('VAR rack ups.status "OL')).toEqual(["VAR", "rack", "ups.status"]);
  expect(splitWords(quoteWord('p "w\\#\nFSD'))).toEqual(['p "w\\# FSD']);
});
