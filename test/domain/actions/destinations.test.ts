import { expect, test } from "vitest";
import { destinationRefusal, floorRefusal } from "../../../domain/actions/allowlist.ts";
import { lookupAboveFloor } from "../../../infra/outbound/client.ts";
import { readActionSettings } from "../../../infra/settings/actions.ts";
import { SettingsReader } from "../../../infra/settings/reader.ts";

// These tests call the checks alone. Nothing here opens a socket or asks DNS.

function read(list) {
  const reader = new SettingsReader({ REACTOR_ACTION_ALLOWED_DESTINATIONS: list });
  return { ...readActionSettings(reader), faults: reader.faults };
}
const refusal = (list, url) => destinationRefusal(read(list).allowlist, new URL(url));

test.each([
  ["https://ntfy.example.com", "https://ntfy.example.com:443/topic"],
  [" , HTTPS://Ntfy.Example.com/ ,", "https://NTFY.example.com/topic"],
  ["http://host:8080", "http://host:8080"],
  ["https://*.example.com", "https://a.b.example.com"],
  ["*", "http://192.168.1.10:8123"],
  ["*,http://127.0.0.1:8123", "http://127.0.0.1:8123/api"],
  ["http://[::1]:80", "http://[::1]/"],
])("%j allows %s", (list, url) => {
  expect(refusal(list, url)).toBeUndefined();
});

test.each([
  ["https://example.com", "http://example.com/hook", "http://example.com:80"],
  ["https://example.com", "https://example.com:8443", "https://example.com:8443"],
  ["https://example.com", "https://a.example.com", "https://a.example.com:443"],
  ["https://*.example.com", "https://example.com", "https://example.com:443"],
  ["https://*.example.com", "https://badexample.com", "https://badexample.com:443"],
  ["http://127.0.0.1:8123", "http://127.0.0.1:8124", "http://127.0.0.1:8124"],
])("%s does not allow %s", (list, url, origin) => {
  expect(refusal(list, url)).toMatch(`destination ${origin} is not allowed by this install`);
});

test.each([
  ["*", "http://127.0.0.1:8123", "loopback"],
  ["*", "http://2130706433", "loopback"],
  ["*", "http://[::ffff:127.0.0.1]", "loopback"],
  ["http://127.0.0.1", "http://127.0.0.1", "loopback"],
  ["*,http://127.0.0.1:8123", "http://127.0.0.1:8124", "loopback"],
  ["http://169.254.1.1:80", "http://169.254.1.1", "link-local"],
])("%s does not lift the floor for %s", (list, url, range) => {
  expect(refusal(list, url)).toContain(range);
});

test("the floor refuses four kinds of address and leaves private ones", () => {
  const below = [
    "127.9.9.9",
    "::1",
    "169.254.1.1",
    "::ffff:169.254.1.1",
    "fe80::1%eth0",
    "0.0.0.0",
    "::",
    "224.0.0.1",
    "ff02::1",
  ];
  expect(below.filter((address) => !floorRefusal(address))).toEqual([]);
  expect(["10.0.0.1", "192.168.1.1", "100.64.0.1", "fd00::1", "192.0.2.1"].filter(floorRefusal)).toEqual([]);
});

test("a socket is only given those addresses of a name that are above the floor", async () => {
  const look = (addresses, all) =>
    new Promise((resolve) => {
      const lookup = lookupAboveFloor(async () => addresses.map((address) => ({ address, family: 4 })));
      lookup("hooks.example.com", { all }, (error, found) => resolve(error?.message ?? found));
    });
  expect(await look(["127.0.0.1", "10.0.0.7"], true)).toEqual([{ address: "10.0.0.7", family: 4 }]);
  expect(await look(["169.254.1.1", "10.0.0.7"], false)).toBe("10.0.0.7");
  expect(await look(["169.254.1.1"], true)).toBe("refusing to connect to a link-local address");
});

test.each([
  "ftp://example.com",
  "example.com",
  "https://",
  "https://example.com/hunter2",
  "https://example.com?hunter2",
  "https://me:hunter2@example.com",
  "https://a.*.example.com",
  "https://*",
])("the entry %s stops startup, and no credential is repeated", (entry) => {
  const { faults } = read(`https://fine.example.com,${entry}`);
  expect(faults).toEqual([expect.stringMatching(/^REACTOR_ACTION_ALLOWED_DESTINATIONS entry 2, /)]);
  expect(faults[0]).not.toContain("hunter2");
});
