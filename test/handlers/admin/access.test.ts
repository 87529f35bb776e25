import { expect, test } from "vitest";
import { OWN_PAGE_HEADER } from "../../../handlers/admin/access.ts";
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

test.each([
  [200, { origin: "http://localhost" }],
  [200, { origin: "http://reactor.lan", "x-forwarded-host": "reactor.lan" }],
  [200, { origin: "http://reactor.lan", "x-forwarded-host": "Reactor.lan:80, inner.proxy" }],
  [200, { origin: "http://reactor.lan", [OWN_PAGE_HEADER]: "1" }],
  [200, { origin: "https://reactor.lan", "sec-fetch-site": "same-origin" }],
  [403, { origin: "http://reactor.lan" }],
  [403, { origin: "http://reactor.lan:3000", "x-forwarded-host": "reactor.lan" }],
  [
    403,
    { origin: "http://other.lan", "x-forwarded-host": "reactor.lan", "content-type": "application/json" },
  ],
  [403, { "sec-fetch-site": "cross-site", [OWN_PAGE_HEADER]: "1" }],
])("behind a proxy that rewrites Host, a POST gets %i with %j", async (status, headers) => {
  const { app, calls } = testApp({ password: "secret", basePath: "/reactor" });
  const request = {
    method: "POST",
    headers: { ...headers, ...login("admin:secret") },
    body: '{"keys":["nut:ups"]}',
  };
  for (const prefix of ["", "/reactor"])
    expect((await app.request(`${prefix}/api/state/forget`, request)).status).toBe(status);
  expect(calls).toHaveLength(status === 200 ? 2 : 0);
});

test("a prefix changes nothing about who gets in, and the routes stay without it", async () => {
  const admin = testApp({ password: "secret", basePath: "/home/reactor" });
  const link = { "sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate", ...login("admin:secret") };
  for (const prefix of ["", "/home/reactor"]) {
    for (const path of ["/healthz", "/readyz", "/metrics"])
      expect(await statusOf(admin, prefix + path)).toBe(200);
    expect(await statusOf(admin, `${prefix}/`)).toBe(401);
    expect(await statusOf(admin, `${prefix}/`, link)).toBe(200);
    expect(await statusOf(admin, `${prefix}/api/status`, login("admin:secret"))).toBe(200);
    for (const api of ["api", "%61pi"])
      expect(await statusOf(admin, `${prefix}/${api}/status`, link)).toBe(403);
  }
  expect(await statusOf(admin, "/home/reactorqueues", login("admin:secret"))).toBe(404);
  expect((await admin.app.request("/home/reactor?q=web")).headers.get("location")).toBe("./reactor/?q=web");
});

const BROWSER = { accept: "text/html,*/*;q=0.8" };

test.each([
  [401, { password: "secret" }, {}, "get secret reactor-auth"],
  [403, { host: "0.0.0.0" }, {}, "Set <code>REACTOR_ADMIN_PASSWORD"],
  [403, {}, { "sec-fetch-site": "cross-site" }, "its own pages only"],
  [404, {}, {}, '<a href="../">Open the overview'],
])(
  "a %i is a page for a browser, and JSON for the API and for programs: %j %j",
  async (status, options, headers, advice) => {
    const { app } = testApp(options);
    const page = await app.request("/queues/<b>", { headers: { ...headers, ...BROWSER } });
    expect([page.status, page.headers.has("www-authenticate")]).toEqual([status, status === 401]);
    const text = await page.text();
    expect(text).toContain(advice);
    expect(text).not.toContain("<b>");

    for (const [path, accept] of [
      ["/nowhere"],
      ["/api/nothing", BROWSER],
      ["/queues/api/nothing", BROWSER],
    ]) {
      const answer = await app.request(path, { headers: { ...headers, ...accept } });
      expect([answer.status, await answer.json()]).toEqual([status, { error: expect.any(String) }]);
    }
  },
);
