import { EventEmitter, once } from "node:events";
import { describe, expect, onTestFinished, test } from "vitest";
import { deliver } from "../../../infra/actions/sender.ts";
import { outboundSenders } from "../../../infra/actions/senders.ts";
import { createOutbound } from "../../../infra/outbound/client.ts";
import {
  BLOCKED_CHAT,
  GOTIFY,
  PUSHOVER,
  startGotify,
  startPushover,
  startTelegram,
  TELEGRAM,
} from "../../support/chat-services.ts";
import { allowlistOf, sendAction } from "../../support/senders.ts";

const SERVICES = {
  pushover: { start: startPushover, keys: PUSHOVER, base: "" },
  telegram: { start: startTelegram, keys: TELEGRAM, base: "" },
  gotify: { start: startGotify, keys: GOTIFY, base: "/gotify" },
};

const actionFor = (service, notification = {}) => ({
  type: `notification.${service}`,
  notification: { secretRef: { name: "chat" }, ...notification },
});

async function send(service, { notification, secret, path = SERVICES[service].base, script = [], to } = {}) {
  const server = await SERVICES[service].start();
  onTestFinished(server.stop);
  server.script.push(...script);
  const values = Object.entries({ url: server.url + path, ...SERVICES[service].keys, ...secret });
  const outcome = await sendAction(actionFor(service, notification), {
    allow: server.url,
    secret: Object.fromEntries(values.filter(([, value]) => value !== undefined)),
    to,
  });
  return { ...outcome, requests: server.requests, message: server.messages[0] };
}

test.each([
  ["pushover", { ...PUSHOVER, title: "A & b", message: "<b>backup</b> *+", timestamp: "1772421129" }],
  ["telegram", { chat_id: -1001234567890, text: "A & b\n<b>backup</b> *+" }],
  ["gotify", { title: "A & b", message: "<b>backup</b> *+" }],
])("%s gets the text as it is, and no priority unless one is set", async (service, expected) => {
  const sent = await send(service, { notification: { title: "A & b", message: "<b>{{ .To }}</b> *+" } });
  expect(sent).toMatchObject({ status: "Success", attempts: 1 });
  expect(sent.message).toEqual(expected);
});

test.each([
  ["pushover", "priority", ["-1", "0", "1", "2"]],
  ["telegram", "disable_notification", [true, undefined, undefined, undefined]],
  ["gotify", "priority", [2, 5, 8, 10]],
])("%s takes each priority as its %s", async (service, field, expected) => {
  const all = ["low", "normal", "high", "urgent"].map((priority) =>
    send(service, { notification: { priority } }),
  );
  expect((await Promise.all(all)).map(({ message }) => message[field])).toEqual(expected);
});

test("a long text is cut to each service's limit, between characters", async () => {
  const long = {
    notification: { title: "{{ .To }}", message: "{{ .To }}{{ .To }}" },
    to: `a${"🇧🇪".repeat(450)}`,
  };
  const [pushover, telegram] = [await send("pushover", long), await send("telegram", long)];
  expect(pushover.message).toMatchObject({
    title: `a${"🇧🇪".repeat(124)}`,
    message: `${long.to}a${"🇧🇪".repeat(61)}`,
  });
  expect(telegram.message.text).toBe(`${long.to}\n${long.to}a${"🇧🇪".repeat(123)}`);
});

const { token: BOT } = TELEGRAM;

test.each([
  ["pushover", "a base URL with a slash", { path: "/" }],
  ["pushover", "the whole endpoint", { path: "/1/messages.json" }],
  ["telegram", "bot before the token", { secret: { token: `bot${BOT}` } }],
  ["telegram", "an env file's quotes", { secret: { token: `"${BOT}"`, chat_id: `'${TELEGRAM.chat_id}'` } }],
  ["telegram", "a URL that ends in /bot", { path: "/bot" }],
  ["telegram", "the token in the URL", { path: `/bot${BOT}/`, secret: { token: undefined } }],
  ["telegram", "the token in both", { path: `/bot${BOT}/sendMessage` }],
  [
    "telegram",
    "the URL that showed the chat's number",
    { path: `/bot${encodeURIComponent(BOT)}/getUpdates`, secret: { token: undefined } },
  ],
  [
    "telegram",
    "everything in the URL",
    {
      path: `/bot${BOT}/sendMessage?chat_id=${TELEGRAM.chat_id}&text=test`,
      secret: { token: undefined, chat_id: undefined },
    },
  ],
  ["gotify", "the whole endpoint", { path: "/gotify/message/" }],
  [
    "gotify",
    "the token in the query",
    { path: `/gotify/message?token=${GOTIFY.token}`, secret: { token: undefined } },
  ],
  [
    "gotify",
    "the token as authorization",
    { secret: { token: undefined, authorization: `Bearer ${GOTIFY.token}` } },
  ],
])("%s gets the same from %s", async (service, _name, pasted) => {
  const { status, message } = await send(service, pasted);
  expect({ status, message }).toEqual({ status: "Success", message: (await send(service)).message });
});

test.each(["@homelab", "homelab", "https://t.me/homelab"])(
  "Telegram takes the channel %s, and a topic",
  async (chat_id) => {
    const { message } = await send("telegram", { secret: { chat_id, message_thread_id: "7" } });
    expect(message).toMatchObject({ chat_id: "@homelab", message_thread_id: 7 });
  },
);

test.each([
  ["pushover", "https://api.pushover.net:443"],
  ["telegram", "https://api.telegram.org:443"],
])("without a url, %s is %s, which must be allowed like any other", async (service, destination) => {
  const options = { allow: "http://127.0.0.1:1", secret: SERVICES[service].keys };
  expect(await sendAction(actionFor(service), options)).toMatchObject({
    destination,
    reason: expect.stringContaining(`destination ${destination} is not allowed`),
  });
});

test.each([
  ["pushover", { secret: { token: undefined } }, 'Secret chat needs the key "token"'],
  ["pushover", { secret: { user: "" } }, 'Secret chat needs the key "user"'],
  ["pushover", { notification: { message: " {{ .From }}" } }, "rendered no text"],
  ["telegram", { secret: { token: undefined } }, 'needs the key "token"'],
  ["telegram", { secret: { token: "1:a/../b" } }, 'key "token" of Secret chat must be'],
  ["telegram", { secret: { chat_id: undefined } }, 'needs the key "chat_id"'],
  ["telegram", { secret: { chat_id: "My group" } }, 'key "chat_id" of Secret chat must be'],
  ["telegram", { secret: { message_thread_id: "alerts" } }, "must be a topic's number"],
  ["gotify", { secret: { url: undefined } }, 'needs the key "url"'],
  ["gotify", { secret: { token: undefined } }, 'needs the key "token"'],
  ["gotify", { secret: { token: "a\nb" } }, "holds a line break"],
])("%s is sent nothing with %j", async (service, given, cause) => {
  expect(await send(service, given)).toMatchObject({ reason: expect.stringContaining(cause), requests: [] });
});

const upgraded = { ok: false, description: "Bad Request: group chat was upgraded to a supergroup chat" };

test.each([
  ["pushover", { secret: { token: "hunter2" } }, '400 Bad Request; key "token" of Secret chat'],
  ["pushover", { secret: { user: "hunter2" } }, '400 Bad Request; key "user" of Secret chat'],
  ["pushover", { script: [[429, { status: 0 }]] }, "quota"],
  ["pushover", { script: [[408, {}]] }, "408"],
  ["pushover", { script: [[200, { status: 0, errors: ["hunter2"] }]] }, "Pushover refused"],
  ["pushover", { script: [[200, "a login page"]] }, "not Pushover's"],
  ["telegram", { secret: { token: "1:hunter2" } }, '401 Unauthorized; key "token"'],
  ["telegram", { secret: { token: "hunter2" } }, "whole token"],
  ["telegram", { secret: { chat_id: "1001234567890" } }, "knows no such chat"],
  ["telegram", { secret: { chat_id: BLOCKED_CHAT } }, "the bot is blocked"],
  ["telegram", { secret: { message_thread_id: "8" } }, "no such open topic"],
  ["telegram", { script: [[400, upgraded]] }, "supergroup"],
  ["telegram", { script: [[200, { ok: false, description: "hunter2" }]] }, "Telegram refused"],
  ["telegram", { script: [[200, "a login page"]] }, "not Telegram's"],
  ["gotify", { secret: { token: "hunter2" } }, "an application's token"],
  ["gotify", { path: "/hunter2" }, "the Gotify server's address"],
])("%s refuses %j for good, and the cause quotes nothing", async (service, given, cause) => {
  const { status, reason, requests } = await send(service, given);
  expect([status, requests.length]).toEqual(["Failed", 1]);
  expect(reason).toContain(cause);
  expect(reason).not.toContain("hunter2");
});

describe("a service that asks for patience", () => {
  const flood = (retry_after) => [429, { ok: false, error_code: 429, parameters: { retry_after } }];

  test.each([
    [
      "pushover",
      [
        [500, {}],
        [503, {}],
      ],
      [5000, 5000],
    ],
    ["telegram", [flood(14), [502, "Bad Gateway"]], [14_000, 2000]],
    ["gotify", [[502, {}]], [1000]],
  ])("%s gets it", async (service, script, pauses) => {
    expect(await send(service, { script })).toMatchObject({ status: "Success", pauses });
  });

  test("is not tried early when that is more than the transition has", async () => {
    expect(await send("telegram", { script: [flood(3600)] })).toMatchObject({
      attempts: 1,
      reason: expect.stringContaining("a pause of 3600 s; no time is left"),
    });
  });
});

test("Pushover never has more than two connections, and gets every message", async () => {
  const server = await startPushover();
  onTestFinished(server.stop);
  const gate = new EventEmitter();
  const held = once(gate, "open").then(() => undefined);
  server.script.push(held, held);
  const allowlist = allowlistOf(server.url);
  const outbound = createOutbound(allowlist);
  let dialled = 0;
  const sender = outboundSenders({
    allowlist,
    outbound: (request) => ++dialled && outbound(request),
    readSecret: async () => new Map(Object.entries({ ...PUSHOVER, url: server.url })),
  })["notification.pushover"];
  const occasion = { render: (value) => ({ ok: true, value }), defaultMessage: () => "m" };

  const sends = Array.from({ length: 6 }, async () =>
    deliver(await sender.prepare(actionFor("pushover"), occasion), 60_000),
  );
  await expect.poll(() => server.requests).toHaveLength(2);
  expect(dialled).toBe(2);
  gate.emit("open");
  await Promise.all(sends);
  expect(server.messages).toHaveLength(6);
});
