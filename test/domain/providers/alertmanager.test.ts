import { expect, test } from "vitest";
import { ProviderState, understand } from "../../support/provider-state.ts";

const alert = (status, ups, alertname = "OnBattery") => ({ status, labels: { alertname, ups } });
const group = (groupKey, alerts, truncatedAlerts = 0) => ({
  status: "resolved",
  groupKey,
  truncatedAlerts,
  alerts,
});
const after = (...bodies) => {
  const alerts = new ProviderState();
  for (const body of bodies) alerts.deliver("alertmanager", body);
  return alerts;
};
const KEY = "alert.OnBattery";

test("each alert's own status counts, not the notification's", () => {
  const body = group("g", [alert("firing", "a"), alert("resolved", "b"), alert("RESOLVED", "a", "Hot")]);
  expect(after(body).values).toEqual({ [KEY]: "firing", "alert.Hot": "resolved" });
});

test("a key fires while any alert of its name does, in any group", () => {
  const alerts = after(...["a", "b"].map((ups) => group(ups, [alert("firing", ups)])));
  alerts.deliver("alertmanager", group("a", [alert("resolved", "a")]));
  expect(alerts.values[KEY]).toBe("firing");
  alerts.deliver(
    "alertmanager",
    group("b", [{ status: "resolved", labels: { ups: "b", alertname: "OnBattery" } }]),
  );
  expect(alerts.values[KEY]).toBe("resolved");
});

test("a list that was cut short resolves nothing until its group is seen whole", () => {
  const alerts = after(group("g", [alert("firing", "a")], 1), group("g", [alert("resolved", "a")], 1));
  alerts.deliver("alertmanager", group("other", [alert("resolved", "c")]));
  expect(alerts.values[KEY]).toBe("firing");
  alerts.deliver("alertmanager", group("g", [alert("firing", "b", "Hot")]));
  expect(alerts.values[KEY]).toBe("resolved");
});

test("a late job cannot revive a resolved alert", () => {
  const alerts = new ProviderState();
  const earlier = alerts.arrive();
  alerts.deliver("alertmanager", group("g", [alert("resolved", "a")]));
  alerts.merge(understand("alertmanager", group("g", [alert("firing", "a")])).report, earlier);
  expect(alerts.values[KEY]).toBe("resolved");
});

test.each([
  ["stating its end", (alerts) => alerts.deliver(`alertmanager?state.${KEY}=Resolved`), "resolved"],
  ["forgetting it", (alerts) => alerts.forget("alertmanager", KEY), undefined],
])("a silenced alert holds until %s", (_how, clear, cleared) => {
  const alerts = after(group("g", [alert("firing", "silenced")]), group("g", [alert("resolved", "b")]));
  expect(alerts.values[KEY]).toBe("firing");
  clear(alerts);
  expect(alerts.values[KEY]).toBe(cleared);
  for (const status of ["firing", "resolved"]) {
    alerts.deliver("alertmanager", group("g", [alert(status, "b")]));
    expect(alerts.values[KEY]).toBe(status);
  }
});

test.each([
  [{ status: "firing" }, 'no "alerts" list'],
  [group("g", [{ status: "firing", labels: {} }]), 'no "alertname"'],
  [group("g", [alert("pending", "a")]), "must be firing or resolved"],
])("%j is refused", (body, cause) => expect(understand("alertmanager", body).error).toContain(cause));

test("no label but the name reaches the job", () => {
  const { report } = understand("alertmanager", group("private-group", [alert("firing", "private-label")]));
  expect(JSON.stringify(report)).not.toContain("private");
});

test("an alert with an impossible name withholds no other", () => {
  const body = group("g", [alert("firing", "a", "two\nlines"), alert("firing", "a")]);
  expect(after(body).values).toEqual({ [KEY]: "firing" });
});
