import { expect, test } from "vitest";
import { testApp } from "./app.ts";

const login = (credentials: string) => ({
  authorization: `Basic ${Buffer.from(credentials).toString("base64")}`,
});
const statusOf = async ({ app }, path: string, headers = {}) => (await app.request(path, { headers })).status;

test.each(["/", "/api/status"])("with a password, %s needs it, also on loopback", async (path) => {
  const admin = testApp({ password: "pä:ss" });
  expect(await statusOf(admin, path)).toBe(401);
  expect(await statusOf(admin, path, login("admin:wrong"))).toBe(401);
  expect(await statusOf(admin, path, login("root:pä:ss"))).toBe(401);
  expect(await statusOf(admin, path, login("admin:pä:ss"))).toBe(200);
});

test("without one, only a loopback address serves, and only under a loopback name", async () => {
  expect(await statusOf(testApp(), "/api/status")).toBe(200);
  expect(await statusOf(testApp({ host: "0.0.0.0" }), "/api/status")).toBe(403);
  expect(await statusOf(testApp(), "http://rebound.example/api/status")).toBe(403);
});

test.each(["/healthz", "/readyz", "/metrics"])("%s is open", async (path) => {
  expect(await statusOf(testApp({ host: "0.0.0.0", password: "secret" }), path)).toBe(200);
});

test.each([
  { "sec-fetch-site": "cross-site" },
  { "sec-fetch-site": "same-site" },
  { origin: "http://localhost:3000" },
  { origin: "null" },
])("a page from another origin cannot call the API, with or without the password: %j", async (headers) => {
  for (const admin of [testApp(), testApp({ password: "secret" })]) {
    expect((await admin.post("retry", {}, { ...headers, ...login("admin:secret") })).status).toBe(403);
    expect(admin.calls).toEqual([]);
  }
});

test("a link from elsewhere opens the page, but not the API", async () => {
  const link = { "sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate" };
  expect(await statusOf(testApp(), "/", link)).toBe(200);
  expect(await statusOf(testApp(), "/api/status", link)).toBe(403);
});
