import { expect, test } from "vitest";
import { ProviderState, understand } from "../../support/provider-state.ts";

const entity_id = "binary_sensor.grid";
const object = (state) => ({
  entity_id,
  state,
  attributes: {},
  last_updated: "2024-06-07T21:46:13.290125+00:00",
});
const data = { entity_id, old_state: object("on"), new_state: object("off") };
const trigger = { entity_id, from_state: null, to_state: object("off") };

test.each([
  ["flat JSON", { entity_id, state: "off" }],
  ["a form", `entity_id=${entity_id}&state=off`],
  ["a state object", object("off")],
  ["a list of them", [object("off")]],
  ["a trigger", trigger],
  ["a wrapped trigger", { trigger }],
  ["a trigger with a bare state", { entity_id, from_state: "on", to_state: "off" }],
  [
    "a trigger whose state object is quoted",
    { entity_id, to_state: `{'entity_id': '${entity_id}', 'state': 'off', 'attributes': {}}` },
  ],
  ["an event", { event_type: "state_changed", data }],
  ["an event's data", data],
  ["a notification's fields", { message: "Grid", entity_id, state: "off" }],
  ["JSON inside a message", { message: JSON.stringify({ entity_id, state: "off" }) }],
  ["Python literals", `{'entity_id': '${entity_id}', 'state': 'off', 'x': True, 'y': None, 'z': (1,)}`],
  [
    "Python inside JSON",
    `{"entity_id": "${entity_id}", "state": False, "attributes": {'name': "Bob's None"}}`,
  ],
  [
    "Python's printed attributes",
    `{"attributes": {'at': datetime.datetime(2024, 6, 7, tzinfo=zoneinfo.ZoneInfo(key='UTC')), 'class': <Class.POWER: 'power'>}, "entity_id": "${entity_id}", "state": "off"}`,
  ],
  ["JSON that was serialised twice", JSON.stringify(JSON.stringify({ entity_id, state: "off" }))],
  ["another case and outer spaces", { Entity_ID: " Binary_Sensor.Grid ", State: " off\n" }],
])("a change is heard from %s", (_form, body) => {
  expect(understand("homeassistant", body).report.state).toEqual({ [entity_id]: "off" });
});

test("the query alone will do", () => {
  expect(understand(`homeassistant?entity_id=${entity_id}&state=off`).report.state).toEqual({
    [entity_id]: "off",
  });
});

test.each([
  ["23.0", "23.0"],
  ["0", "0"],
  ["true", "on"],
  ['"False"', "off"],
  ['"Not_Home"', "Not_Home"],
  ['"none"', "none"],
  [`"{'state': 1}"`, "{'state': 1}"],
  ['"caf\\u00e9"', "café"],
])("the state %s is %s", (state, value) => {
  expect(understand("homeassistant", `{"entity_id":"a.b","state":${state}}`).report.state).toEqual({
    "a.b": value,
  });
});

test.each(["unavailable", "Unknown", "", null, "None", []])("the state %j holds the last value", (state) => {
  const home = new ProviderState();
  home.deliver("homeassistant", object("off"));
  home.deliver("homeassistant", { entity_id, state });
  home.deliver("homeassistant", { entity_id, old_state: object("off"), new_state: null });
  home.deliver(`homeassistant?state.${entity_id}=unavailable`);
  expect(home.values).toEqual({ [entity_id]: "off" });
  expect(understand("homeassistant", { entity_id, state }).note).toContain("holds");
});

test("a change that is older by a microsecond is dropped, however its time is printed", () => {
  const home = new ProviderState();
  home.deliver("homeassistant", { entity_id, state: "on", last_updated: "2026-01-05 04:00:00.000002+01:00" });
  home.deliver(
    "homeassistant",
    `entity_id=${entity_id}&state=off&last_updated=2026-01-05T03:00:00.000001+00:00`,
  );
  expect(home.values[entity_id]).toBe("on");
});

test("one unreadable entry withholds no other", () => {
  const { report, note } = understand("homeassistant", [{ state: "on" }, object("off")]);
  expect(report.state).toEqual({ [entity_id]: "off" });
  expect(note).toContain("1 of the entries");
});

test.each([
  [`<state ${entity_id}=on; friendly_name=Grid @ 2024-06-07T21:46:13+00:00>`, "as a template prints it"],
  [{ entity_id, to_state: "<template TemplateState(<state a.b=on>)>" }, "as a template prints it"],
  ['{"to_state": <state a.b=on>}', "printed by a template"],
  [{ entity_id: "Grid power", state: "on" }, "not an entity id"],
  [{ entity_id }, 'no "entity_id" with a "state"'],
  ["{'state': __import__}", "syntax error"],
])("%j is refused with a rest_command to paste", (body, cause) => {
  const { error } = understand("homeassistant", body);
  expect(error).toContain(cause);
  expect(error).toContain("rest_command:");
});
