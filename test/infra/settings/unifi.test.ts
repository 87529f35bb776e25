import { expect, test } from "vitest";
import { SettingsReader } from "../../../infra/settings/reader.ts";
import { readUnifiSettings } from "../../../infra/settings/unifi.ts";

function read(env) {
  const reader = new SettingsReader({ UNIFI_URL: "https://console.test", ...env });
  return { ...readUnifiSettings(reader), faults: reader.faults };
}

test.each([
  ["console.test", "https://console.test/"],
  [" HTTPS://Console.test:8443/ ", "https://console.test:8443/"],
  ["https://console.test/network/default/dashboard", "https://console.test/"],
  ["http://proxy.test/unifi/proxy/network", "http://proxy.test/unifi/"],
])("the address %s is read as %s", (UNIFI_URL, url) => {
  expect(read({ UNIFI_URL })).toMatchObject({ url, faults: [] });
});

test("a login in the address is refused and not repeated", () => {
  const { faults } = read({ UNIFI_URL: "https://admin:hunter2@console.test" });
  expect(faults).toEqual([expect.stringMatching(/^UNIFI_URL must hold no login(?!.*hunter2)/)]);
});

test("a threshold of zero or less is its default", () => {
  const { thresholds } = read({
    UNIFI_UPS_LOW_BATTERY_PERCENT: "50",
    UNIFI_UPS_CRITICAL_BATTERY_PERCENT: "0",
    UNIFI_WAN_QUALITY_MIN_AVAILABILITY_PERCENT: "99.9",
    UNIFI_TEMPERATURE_HIGH_CELSIUS: "-1",
  });
  expect(thresholds).toMatchObject({
    lowBatteryPercent: 50,
    criticalBatteryPercent: 10,
    minAvailabilityPercent: 99.9,
    highCelsius: 75,
  });
});

test("debounce entries replace only the built-in ones that they cover", () => {
  const { keys } = read({ UNIFI_DEBOUNCE_KEYS: " WAN = 2, ups.*=0," }).debounce;
  expect(keys).toMatchObject({ wan: 2, "ups.*": 1, isp: 2, "device.*": 2 });
  expect(keys).not.toHaveProperty(["ups.load"]);
});

test("allowlists take a MAC in any case and with any separator, and a name with a slash", () => {
  const { allowlists } = read({
    UNIFI_ACTIONS_ALLOWED_WLANS: " Guest , IoT things,",
    UNIFI_ACTIONS_ALLOWED_POE_PORTS: "AA-BB-CC-00-11-22/07",
    UNIFI_ACTIONS_ALLOWED_OUTLETS: "aa.bb.cc.00.11.22/5/Bench/left",
  });
  expect(allowlists).toEqual({
    wlans: ["Guest", "IoT things"],
    poePorts: ["aa:bb:cc:00:11:22/7"],
    outlets: ["aa:bb:cc:00:11:22/5/Bench/left"],
    batteryBackedOutlets: false,
  });
});

test.each([
  ["UNIFI_ACTIONS_ALLOWED_POE_PORTS", "*"],
  ["UNIFI_ACTIONS_ALLOWED_POE_PORTS", "aa:bb:cc:00:11:22/0"],
  ["UNIFI_ACTIONS_ALLOWED_POE_PORTS", "aa:bb:cc:00:11:22/7/camera"],
  ["UNIFI_ACTIONS_ALLOWED_OUTLETS", "aa:bb:cc:00:11:22/5"],
  ["UNIFI_ACTIONS_ALLOWED_OUTLETS", "aa:bb:cc:00:11/5/bench"],
  ["UNIFI_ACTIONS_ALLOWED_OUTLETS", "aa:bb:cc:00:11:22/5/Outlet 5"],
  ["UNIFI_DEBOUNCE_KEYS", "isp"],
  ["UNIFI_DEBOUNCE_KEYS", "*.load=2"],
  ["UNIFI_DEBOUNCE_DEFAULT", "two"],
  ["UNIFI_POLL_INTERVAL", "30"],
  ["UNIFI_UPS_HIGH_LOAD_PERCENT", "80%"],
  ["UNIFI_SITE", "My Home"],
])("%s=%s stops startup, even with no console", (name, value) => {
  expect(read({ UNIFI_URL: "", [name]: value })).toEqual({ faults: [expect.stringContaining(`"${value}"`)] });
});
