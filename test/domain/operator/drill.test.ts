import { expect, test } from "vitest";
import { conditionsIn } from "../../../domain/automation/conditions.ts";
import { drillFor } from "../../../domain/operator/drill.ts";

const charge = (...bounds) => ({
  provider: "nut",
  match: bounds.map((each) => ({ key: "ups.charge", ...each })),
});
const night = { during: [{ from: "22:00", to: "06:00" }] };
const wan = { provider: "unifi", state: { wan: "backup" } };

test.each([
  [{ provider: "nut", state: { ups: "on-battery" }, and: [wan] }, ["nut:ups=on-battery", "unifi:wan=backup"]],
  [charge({ below: 25 }), ["nut:ups.charge=24"]],
  [charge({ above: 80 }), ["nut:ups.charge=81"]],
  [charge({ below: 0.5 }), ["nut:ups.charge=0.25"]],
  [charge({ above: 20 }, { below: 21 }), ["nut:ups.charge=20.5"]],
  [{ any: [night, wan] }, ["unifi:wan=backup"]],
  [charge({ above: 30 }, { below: 20 }), undefined],
  [night, undefined],
])("a drill of %j sets %j", (when, expected) => {
  expect(drillFor(conditionsIn({ when }).when)).toEqual(expected);
});
