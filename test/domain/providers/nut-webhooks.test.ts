import { describe, expect, test } from "vitest";
import { ProviderState, START, understand } from "../../support/provider-state.ts";

const after = (...bodies) => {
  const nut = new ProviderState();
  for (const body of bodies) nut.deliver("nut", body);
  return nut;
};

test.each([
  ["JSON", "nut", '{"event":"ONBATT","ups":"rack@host:3493"}'],
  ["other field names and cases", "nut", '\ufeff {"NotifyType":" onbatt ","UPSNAME":"Rack"}\r\n'],
  [
    "an event with a full stop, beside Python's NaN",
    "nut",
    '{"event":"ONBATT.","ups":"rack","ups.load":NaN}',
  ],
  ["a form", "nut", "type=ONBATT&ups=rack%40host"],
  ["a form with an empty status", "nut", "event=ONBATT&ups=rack@host&at=&status=&battery.charge="],
  ["the query", "nut?event=ONBATT&ups=rack", ""],
  ["one word", "nut?ups=rack", "onbattery\n"],
  ["upsmon's sentence", "nut", "UPS rack@host:3493 on battery"],
  ["that sentence in a message", "nut", { message: "UPS rack@host on battery." }],
  ["that sentence beside a notifier's own type", "nut", { type: "warning", message: "UPS rack on battery" }],
  ["that sentence as the event", "nut", "event=UPS rack@host on battery"],
  ["an event beside another field's word", "nut", { type: "ups", event_type: "ONBATT", ups: "rack" }],
  [
    "upsc's output as curl -d sends it, with no line breaks",
    "nut?ups=rack",
    "battery.charge: 90battery.charge.low: 10driver.name: usbhid-upsups.mfr: APCups.status: OBups.test.result: OK",
  ],
  ["variables", "nut?ups=rack", { "ups.status": "OB", "battery.charge": 42 }],
  [
    "upsc's output",
    "nut?ups=rack",
    "Init SSL without certificate database\r\nups.load: 9\r\nups.status: OB DISCHRG\r\n",
  ],
  ["Nutify", "nut", { event_type: "ONBATT", ups_name: "rack", ups_data: { "battery.charge": "0" } }],
  ["a name that the query overrides", "nut?ups=rack", { event: "ONBATT", ups: "ups@host" }],
  ["a status, which beats the event", "nut", "event=ONLINE&ups=rack&status=OB"],
  ["a stated value", "nut?ups=rack&state.UPS=On-Battery", "any prose"],
])("an outage is heard from %s", (_form, route, body) => {
  const nut = new ProviderState();
  nut.deliver(route, body);
  expect(nut.values).toMatchObject({ ups: "on-battery", "unit.rack": "on-battery" });
  expect(nut.values["ups.battery"]).not.toBe("critical");
});

test.each([
  ["OL CHRG", "100", "online", "normal"],
  ["OB", "30", "on-battery", "low"],
  ["OB", "10.0", "on-battery", "critical"],
  ["OB", "0", "on-battery", "critical"],
  ["OL OB", "90", "on-battery", "normal"],
  ["LB OB", "90", "on-battery", "critical"],
  ["FSD OB", "90", "on-battery", "critical"],
  ["FSD OL", "90", undefined, "normal"],
  ["OL DISCHRG", "90", "online", "normal"],
  ["OL LB", "90", "online", "normal"],
  ["OL OFF", "90", "online", "normal"],
  ["OL CAL", "5", "online", undefined],
  ["OB CAL LB", "5", undefined, undefined],
  ["WAIT", "5", undefined, undefined],
  ["BYPASS", "5", undefined, undefined],
  ["OB", undefined, "on-battery", "normal"],
  ["OL LB", undefined, "online", undefined],
  ["OB", "n/a", "on-battery", undefined],
  ["OB", "-1", "on-battery", undefined],
  ["OB", "0x05", "on-battery", undefined],
])("status %s with charge %s gives %s, %s", (status, charge, ups, battery) => {
  const { values } = after({ status, "battery.charge": charge });
  expect([values.ups, values["ups.battery"]]).toEqual([ups, battery]);
});

test("OL DISCHRG is an outage only for the UPSes that the setting names", () => {
  const nut = new ProviderState();
  for (const ups of ["Rack", "desk"]) {
    nut.deliver("nut", { ups, status: "OL DISCHRG" }, { NUT_DISCHARGE_IS_OUTAGE: "rack" });
  }
  expect(nut.values).toMatchObject({ "unit.rack": "on-battery", "unit.desk": "online" });
});

test.each([
  ["ups@pi", "on-battery"],
  ["ups@nas", "online"],
])("the setting may name a UPS by its alias, and then OL DISCHRG from %s is %s", (ups, power) => {
  const settings = { NUT_SERVERS: "attic=ups@pi,rack=ups@nas", NUT_DISCHARGE_IS_OUTAGE: "attic" };
  expect(understand("nut", { ups, status: "OL DISCHRG" }, settings).report.state.ups).toBe(power);
});

test("a report with no name does not end the outage of a UPS that the setting names", () => {
  const nut = after("event=ONBATT&ups=rack");
  nut.deliver("nut", "ups.status: OL DISCHRG", { NUT_DISCHARGE_IS_OUTAGE: "rack" });
  expect(nut.values.ups).toBe("on-battery");
});

test("runtime and load follow their limits, which are settings", () => {
  const body = { status: "OL", "battery.runtime": "600", "ups.load": "80" };
  expect(understand("nut", body).report.state).toMatchObject({ "ups.runtime": "short", "ups.load": "high" });
  const limits = { NUT_UPS_CRITICAL_RUNTIME_SECONDS: "600", NUT_UPS_HIGH_LOAD_PERCENT: "81" };
  expect(understand("nut", body, limits).report.state).toMatchObject({
    "ups.runtime": "critical",
    "ups.load": "normal",
  });
});

test("OVER is a high load, which ends with the flag on a UPS that gives no figure", () => {
  expect(after("status=OL").values["ups.load"]).toBeUndefined();
  expect(after("status=OL OVER").values["ups.load"]).toBe("high");
  expect(after("status=OL OVER", "status=OL").values["ups.load"]).toBe("normal");
  expect(after("status=OL&ups.load=95", "status=OL").values["ups.load"]).toBe("high");
});

test.each([
  "COMMBAD",
  "nocomm",
  "commfailure",
  "UPS ups@host is unavailable",
  "Communications with UPS ups lost",
])("lost contact (%s) never reads as the power being back", (body) => {
  const nut = after("ONBATT");
  expect(nut.deliver("nut", body).observed).toBe(false);
  expect(nut.values).toMatchObject({ ups: "on-battery", "ups.comms": "lost" });
  nut.deliver("nut", "COMMOK");
  expect(nut.values).toMatchObject({ ups: "on-battery", "ups.comms": "ok" });
});

test.each(["FSD", "SHUTDOWN", "NOTCAL", "startselftest", "my-timer", { event: "ONLINE", test: true }])(
  "%j is accepted with a note and changes nothing",
  (body) => {
    expect(understand("nut", body)).toMatchObject({ report: { state: {} }, note: expect.any(String) });
    expect(after("ONBATT", body).values.ups).toBe("on-battery");
  },
);

test.each([
  "",
  "{}",
  "[]",
  '{"event":',
  "The UPS device connected to NAS has returned to AC mode.",
  "It was ups.status: OL",
])("%j is refused with an accepted form", (body) =>
  expect(understand("nut", body).error).toContain('{"event":"ONBATT"'),
);

test("calls that overtake each other are put back in order", () => {
  const at = START / 1_000;
  expect(after(`event=ONLINE&at=${at}.75`, `event=ONBATT&at=${at}.25`).values.ups).toBe("online");
});

describe("battery warnings", () => {
  const lapse = (nut) => {
    const [{ report, at }] = nut.deliver("nut", "LOWBATT").followUps;
    expect([at, nut.values["ups.battery"]]).toEqual([START + 30_000, "critical"]);
    return () => {
      nut.merge(report);
      return nut.values["ups.battery"];
    };
  };

  test("LOWBATT on mains lapses to the last measured level", () => {
    expect(lapse(after("ONLINE"))()).toBe("normal");
    expect(lapse(after("status=OL&battery.charge=25"))()).toBe("low");
  });

  test("LOWBATT stands on battery, and when a later report confirms it", () => {
    expect(lapse(after("ONBATT"))()).toBe("critical");
    const nut = after("ONLINE");
    const expire = lapse(nut);
    nut.deliver("nut", "status=OL&battery.charge=4");
    expect(expire()).toBe("critical");
  });

  test("ONLINE clears the battery only of a UPS that has never given a charge", () => {
    expect(after("ONBATT", "LOWBATT", "ONLINE").values["ups.battery"]).toBe("normal");
    expect(after("status=OB&battery.charge=5", "ONLINE").values["ups.battery"]).toBe("critical");
  });

  test("runlimit lasts until the power is back, whichever job is handled first", () => {
    expect(after("powerout", "runlimit").values["ups.runtime"]).toBe("critical");
    expect(after("powerout", "runlimit", "mainsback").values["ups.runtime"]).toBe("ample");
    const nut = after("powerout");
    const earlier = nut.arrive();
    nut.deliver("nut", "mainsback");
    nut.merge(understand("nut", "runlimit").report, earlier);
    expect(nut.values["ups.runtime"]).toBe("ample");
  });
});

describe("several UPSes", () => {
  const two = () => after("ups=a&status=OB&battery.charge=90", "ups=B_2&status=OL&battery.charge=20");

  test("each key is the worst of them", () => {
    expect(two().values).toMatchObject({ ups: "on-battery", "ups.battery": "low", "unit.b-2": "online" });
  });

  test("no name means the only UPS, and changes nothing when there are several", () => {
    expect(after("event=ONBATT&ups=rack", "ONLINE").values).toMatchObject({
      ups: "online",
      "unit.rack": "online",
    });
    const nut = two();
    expect(nut.deliver("nut", "ONLINE").notes[0]).toContain("there are several (a, b-2)");
    expect(nut.values.ups).toBe("on-battery");
  });

  test("a retired UPS can be forgotten", () => {
    const nut = two();
    nut.forget("nut", "unit.a");
    expect(nut.values.ups).toBe("online");
    nut.forget("nut", "unit.b-2");
    expect(nut.readings.size).toBe(0);
  });

  test("a stated worst-of key lasts until a UPS reports", () => {
    const nut = after("event=ONLINE&ups=rack");
    nut.deliver("state/nut", { state: { ups: "on-battery" } });
    expect(nut.values.ups).toBe("on-battery");
    nut.deliver("nut", "event=ONLINE&ups=rack");
    expect(nut.values.ups).toBe("online");
  });
});
