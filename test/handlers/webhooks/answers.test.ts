import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { describe, expect, test, vi } from "vitest";
import { webhookApp } from "../../../handlers/webhooks/app.ts";
import { readIngestSettings } from "../../../infra/settings/ingest.ts";
import { SettingsReader } from "../../../infra/settings/reader.ts";
import { scratchFolder } from "../../support/index.ts";
import { ProviderState } from "../../support/provider-state.ts";

const TOKEN = "s3cret+token:1";
const bearer = (token) => ({ authorization: `Bearer ${token}` });

function ingest(environment = {}, overrides = {}) {
  const [reports, counted, lines] = [[], [], []];
  const app = webhookApp({
    settings: readIngestSettings(new SettingsReader({ REACTOR_WEBHOOK_TOKEN: TOKEN, ...environment })),
    enqueue: async (report) => ({ stored: true, id: String(reports.push(report)) }),
    readings: async () => new Map(),
    log: pino({}, { write: (line) => lines.push(line) }),
    now: () => 0,
    countDelivery: (result) => counted.push(result),
    ...overrides,
  });
  async function post(path, body?, init = {}) {
    const text = body?.constructor === Object ? JSON.stringify(body) : body;
    const response = await app.request(path, {
      method: "POST",
      body: text,
      headers: bearer(TOKEN),
      duplex: "half",
      ...init,
    });
    return { status: response.status, headers: response.headers, ...(await response.json()) };
  }
  return { post, reports, counted, lines };
}

test("202 names the job and what was understood", async () => {
  const { post, reports, counted } = ingest();
  const answer = await post("/webhooks/state/shed", {
    state: { Door: "Open", n: 1.5, gone: null, lit: true },
  });
  const state = { Door: "Open", n: "1.5", gone: null, lit: "true" };
  expect(answer).toMatchObject({ status: 202, accepted: true, id: "1", state });
  expect(reports).toEqual([{ provider: "shed", source: "webhook", state }]);
  expect(counted).toEqual(["accepted"]);
});

test.each([
  ["/webhooks/unifi?state.wan=backup", '{"name":"Internet Down"'],
  ["/Webhooks/UniFi/?State.WAN=%20Backup", undefined],
  ["//webhooks/state/UNIFI/", '\ufeff{"State": {" Wan": "BACKUP "}}\r\n'],
  ["/webhooks/state/unifi", "state.wan=backup\n"],
  ["/webhooks/state/unifi?state.wan=backup", { state: { wan: "primary" } }],
  ["/webhooks/state/unifi", Buffer.from('\ufeff{"state":{"wan":"backup"}}', "utf16le")],
  ["/hooks/console?state.wan=backup", undefined],
])("%s with %j says that the WAN is on backup", async (path, body) => {
  const { post, reports } = ingest({ UNIFI_WEBHOOK_PATH: "/hooks/console" });
  expect((await post(path, body)).state).toEqual({ wan: "backup" });
  expect(reports[0].provider).toBe("unifi");
});

test("a bare UniFi alarm sets no state, keeps no body, and says how to give it a meaning", async () => {
  const { post, reports } = ingest();
  const answer = await post("/webhooks/unifi", {
    name: "Internet Down",
    parameters: { UNIFIclientIp: "192.0.2.5" },
  });
  expect(answer).toMatchObject({
    status: 202,
    state: {},
    note: expect.stringContaining("?state.wan=backup"),
  });
  expect(reports).toEqual([
    { provider: "unifi", source: "webhook", state: {}, label: 'alarm "Internet Down"' },
  ]);
});

test("alarms in a burst count as coalesced", async () => {
  const { post, counted } = ingest({ UNIFI_URL: "https://console.invalid" });
  for (const body of ["{", "prose", undefined]) await post("/webhooks/unifi", body);
  expect(counted).toEqual(["accepted", "coalesced", "coalesced"]);
});

test("a key that a built-in provider does not have is stored, with a note that lists those it has", async () => {
  const answer = await ingest().post("/webhooks/nut?state.upss=on-battery");
  expect([answer.state, answer.note]).toEqual([
    { upss: "on-battery" },
    expect.stringContaining("unit.<name>.load"),
  ]);
});

test("an empty value holds its key", async () => {
  const answer = await ingest().post("/webhooks/state/shed?state.door=&state.lamp=on");
  expect([answer.state, answer.note]).toEqual([{ lamp: "on" }, expect.stringContaining("door is empty")]);
});

describe("the token", () => {
  test.each([
    ["Bearer", "", { authorization: `bearer  ${TOKEN}` }],
    ["a Basic password", "", { authorization: `Basic ${btoa(`anyone:${TOKEN}`)}` }],
    ["its own header, beside a proxy's login", "", { "x-reactor-token": TOKEN, ...bearer("proxy") }],
    ["the query", `?token=${encodeURIComponent(TOKEN)}`, {}],
    ["the query, unescaped", `?token=${TOKEN}`, {}],
  ])("is taken from %s, and goes no further", async (_place, query, headers) => {
    const { post, reports, lines } = ingest();
    expect((await post(`/webhooks/nut${query}`, "FSD", { headers })).status).toBe(202);
    expect((await post(`/webhooks/nut${query}`, "{", { headers })).status).toBe(400);
    expect(lines).toHaveLength(2);
    expect(JSON.stringify([reports, lines])).not.toContain("s3cret");
  });

  test.each([{}, bearer(""), bearer(TOKEN.slice(0, -1)), { authorization: `Basic ${btoa(TOKEN)}` }])(
    "%j is refused before the body is read",
    async (headers) => {
      const pull = vi.fn();
      const body = new ReadableStream({ pull }, { highWaterMark: 0 });
      expect((await ingest().post("/webhooks/nut", body, { headers })).status).toBe(401);
      expect(pull).not.toHaveBeenCalled();
    },
  );

  test("of one provider is valid for that one alone", async () => {
    const { post } = ingest({ MY_SHED_WEBHOOK_TOKEN: "own" });
    const statusOf = async (provider) =>
      (await post(`/webhooks/state/${provider}?state.a=b`, "", { headers: bearer("own") })).status;
    expect([await statusOf("my-shed"), await statusOf("nut")]).toEqual([202, 401]);
  });

  test("must be set, or every delivery is refused", async () => {
    const answer = await ingest({ REACTOR_WEBHOOK_TOKEN: "" }).post("/webhooks/nut?token=", "ONBATT", {
      headers: {},
    });
    expect(answer).toMatchObject({ status: 401, error: expect.stringContaining("REACTOR_WEBHOOK_TOKEN") });
  });

  test("follows its file", async () => {
    const file = join(scratchFolder(), "token");
    writeFileSync(file, "old\n");
    const { post } = ingest({ NUT_WEBHOOK_TOKEN_FILE: file });
    const statusOf = async (token) =>
      (await post("/webhooks/nut", "ONBATT", { headers: bearer(token) })).status;
    expect(await statusOf("old")).toBe(202);
    writeFileSync(file, "new\n");
    await expect.poll(() => statusOf("old")).toBe(401);
    expect(await statusOf("new")).toBe(202);
  });
});

const manyKeys = Object.fromEntries(Array.from({ length: 1_001 }, (_, n) => [`k${n}`, "on"]));
const endless = () => new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(65_536)) });

test.each([
  [400, "/webhooks/nut?state.ups=onbatery", "", "online, on-battery"],
  [400, "/webhooks/state/unifi", { state: { wan: "backup", "device.ap": "down" } }, "online, offline"],
  [400, "/webhooks/state/shed", '{"state":{"a":"b"', "ends too soon"],
  [400, "/webhooks/state/shed", { door: "open" }, '{"state":{"wan":"backup"}}'],
  [400, "/webhooks/state/shed", { state: { door: {} } }, "The value of door"],
  [400, "/webhooks/state/shed", { state: { ["k".repeat(254)]: "on" } }, "253"],
  [400, "/webhooks/state/shed", { state: { door: "v".repeat(1_025) } }, "1024"],
  [400, "/webhooks/state/nut", { state: { "\u0000servers": "ok" } }, "control character"],
  [404, "/webhooks/state/a_b", "", "a-z, 0-9"],
  [404, "/queues", "", "/webhooks/nut"],
  [413, "/webhooks/state/shed", { state: manyKeys }, "1000 keys"],
  [413, "/webhooks/unifi", "[".repeat(65), "nested"],
  [413, "/webhooks/unifi", endless(), "1 MiB"],
])("case %#: %i from %s names the cause and stores nothing", async (status, path, body, cause) => {
  const { post, reports } = ingest();
  expect(await post(path, body)).toMatchObject({ status, error: expect.stringContaining(cause) });
  expect(reports).toEqual([]);
});

test("a body that is announced as too large is not waited for", async () => {
  const headers = { ...bearer(TOKEN), "content-length": "1048577" };
  expect((await ingest().post("/webhooks/nut", new ReadableStream(), { headers })).status).toBe(413);
});

test("a body that stalls gets 408", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  const answer = ingest().post("/webhooks/nut", new ReadableStream());
  await vi.runAllTimersAsync().finally(vi.useRealTimers);
  expect((await answer).status).toBe(408);
});

test("GET is told to become POST", async () => {
  const answer = await ingest().post("/webhooks/homeassistant", undefined, { method: "GET" });
  expect([answer.status, answer.headers.get("allow")]).toEqual([405, "POST"]);
  expect(answer.error).toContain("method: post");
});

test.each([
  ["backlog", 429],
  ["unreachable", 503],
])("a report that is not stored (%s) gets %i with Retry-After", async (why, status) => {
  const { post, counted } = ingest({}, { enqueue: async () => ({ stored: false, why }) });
  const answer = await post("/webhooks/nut", "ONBATT");
  expect([answer.status, Number(answer.headers.get("retry-after")) > 0]).toEqual([status, true]);
  expect(counted).toEqual(["rejected"]);
});

test("with several UPSes, a report that would change state must name one", async () => {
  const nut = new ProviderState();
  for (const ups of ["rack", "desk"]) nut.deliver("nut", { event: "ONBATT", ups });
  const { post } = ingest({}, { readings: async () => nut.readings });
  expect(await post("/webhooks/nut", "ONLINE")).toMatchObject({
    status: 400,
    error: expect.stringContaining("desk, rack"),
  });
  expect((await post("/webhooks/nut", "event=SHUTDOWN&ups=")).status).toBe(202);
  expect((await post("/webhooks/nut?ups=rack", "ONLINE")).status).toBe(202);
});
