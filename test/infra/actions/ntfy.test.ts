import { beforeAll, expect, test } from "vitest";
import { NTFY_TOKEN, startNtfy } from "../../support/chat-services.ts";
import { sendAction } from "../../support/senders.ts";

let ntfy;
beforeAll(async () => {
  ntfy = await startNtfy();
});

async function publish(topic, notification = {}, { secret, ...options } = {}) {
  const action = {
    type: "notification.ntfy",
    notification: { secretRef: { name: "ntfy" }, ...notification },
  };
  return sendAction(action, {
    allow: ntfy.url,
    secret: { url: `${ntfy.url}/${topic}`, ...secret },
    ...options,
  });
}

test("a subscriber gets the title in any script, and each priority", async () => {
  for (const priority of [undefined, "low", "normal", "high", "urgent"])
    await publish(
      "priorities",
      { title: "Strøm ⚡ =?", priority },
      { secret: { "header-X-Tags": "warning" } },
    );
  const messages = await ntfy.messages("priorities");
  expect(messages.map(({ priority }) => priority)).toEqual([undefined, 2, 3, 4, 5]);
  expect(messages[0]).toMatchObject({ title: "Strøm ⚡ =?", message: "The default.", tags: ["warning"] });
});

test("the action's priority wins over one in the Secret", async () => {
  await publish("wins?priority=1", { priority: "high" }, { secret: { "header-Priority": "min" } });
  expect(await ntfy.messages("wins")).toMatchObject([{ priority: 4 }]);
});

test("a long message stays a message, and ends in a whole character", async () => {
  await publish("long", { message: "{{ .To }}" }, { to: "a".repeat(5000) });
  await publish("long", { message: "{{ .To }}" }, { to: "🇧🇪".repeat(1000) });
  expect((await ntfy.messages("long")).map(({ message }) => message)).toEqual([
    "a".repeat(4095),
    "🇧🇪".repeat(511),
  ]);
});

test("a list of a thousand targets is cut, and still arrives", async () => {
  const targets = Array.from({ length: 1000 }, (_, at) => ({
    ref: `Deployment/media/web-${at}`,
    level: "",
    baseline: "",
  }));
  await publish(
    "many",
    { message: "{{ range .Targets }}{{ .Ref }} of {{ len $.Targets }}\n{{ end }}" },
    { targets },
  );
  expect((await ntfy.messages("many"))[0].message).toMatch(/^Deployment\/media\/web-0 of 1000\n.{4000}/s);
});

test("a protected topic takes a token", async () => {
  await publish("private", {}, { secret: { authorization: `Bearer ${NTFY_TOKEN}` } });
  expect(await ntfy.messages("private")).toHaveLength(1);
});

test.each([
  ["no token", "private", {}, '403 Forbidden; key "authorization" of Secret ntfy'],
  ["a wrong token", "private", { authorization: "Bearer tk_wrong" }, '401 Unauthorized; key "authorization"'],
  ["no topic", "", {}, 'key "url" of Secret ntfy must end in the topic'],
  ["a topic with a space", "my topic", {}, "must end in the topic"],
])("with %s, the one attempt names the cause", async (_name, topic, secret, cause) => {
  expect(await publish(topic, {}, { secret })).toMatchObject({
    status: "Failed",
    attempts: 1,
    reason: expect.stringContaining(cause),
  });
});
