import { expect, test } from "vitest";
import { notify, request, secret, settledResults, switched } from "../../support/edge-actions.ts";
import { connectRedis, dumpRedis, freePort, onCleanup, startStack } from "../../support/index.ts";
import { startReceiver } from "../../support/receiver.ts";

const MARKER = "hunter2marker";

const ECHO = JSON.stringify({ ok: false, description: MARKER, status: 0, token: MARKER, errors: [MARKER] });

/** Every way to fail, each answering with the marker wherever an answer has room for it. */
const FAILURES = {
  refusal: (response) => response.writeHead(400, MARKER, { "set-cookie": `SID=${MARKER}` }).end(ECHO),
  redirect: (response) =>
    response.writeHead(302, { location: `https://example.com/${MARKER}?${MARKER}` }).end(),
  garbage: (response) => response.socket.end(`${MARKER}\r\n\r\n`),
};

const everyType = (name) => {
  const secretRef = { name };
  const notification = { secretRef, message: MARKER };
  return [
    {
      type: "http.request",
      request: { secretRef, body: MARKER, headers: [{ name: "X-Inline", value: MARKER }] },
    },
    ...["ntfy", "discord", "slack", "pushover", "telegram", "gotify"].map((service) => ({
      type: `notification.${service}`,
      notification,
    })),
    {
      type: "homeassistant.service",
      homeAssistant: { secretRef, domain: "a", service: "b", data: `{"${MARKER}":1}` },
    },
    ...["pause", "resume"].map((verb) => ({ type: `qbittorrent.${verb}`, qbittorrent: { secretRef } })),
  ];
};

const credentials = (url, more = {}) => ({
  url,
  authorization: `Bearer ${MARKER}`,
  "header-X-Key": MARKER,
  token: `1:${MARKER}`,
  user: MARKER,
  chat_id: MARKER,
  username: MARKER,
  password: MARKER,
  ...more,
});

test("when every action fails, no secret is in a log, job, status, Event or metric", async () => {
  const hooks = await startReceiver(({ path }, response) =>
    (FAILURES[path.split("/")[1]] ?? FAILURES.refusal)(response),
  );
  onCleanup(hooks.stop);
  const dead = `http://127.0.0.1:${await freePort()}`;
  const stack = await startStack({
    env: {
      LOG_LEVEL: "trace",
      REACTOR_ACTION_ALLOWED_DESTINATIONS: `${hooks.url},${dead}`,
      UNIFI_URL: hooks.url,
      UNIFI_USERNAME: MARKER,
      UNIFI_PASSWORD: MARKER,
      UNIFI_ACTIONS_ALLOWED_WLANS: "Guest",
    },
  });
  const secrets = {
    refusal: credentials(`${hooks.url}/refusal/${MARKER}`),
    redirect: credentials(`${hooks.url}/redirect/${MARKER}`),
    dead: credentials(`${dead}/${MARKER}`),
    unlisted: credentials(`http://127.0.0.1:${await freePort()}/${MARKER}?${MARKER}`),
    malformed: credentials(MARKER),
    userinfo: credentials(hooks.url.replace("//", `//${MARKER}:${MARKER}@`)),
    header: credentials(hooks.url, { authorization: `${MARKER}\n${MARKER}` }),
  };
  const actions = {
    ...Object.fromEntries(Object.keys(secrets).map((name) => [name, everyType(name)])),
    others: [
      request(`${hooks.url}/garbage/${MARKER}`),
      notify("no-such-secret", MARKER),
      {
        type: "homeassistant.service",
        homeAssistant: { secretRef: { name: "refusal" }, domain: "a", service: "b", data: MARKER },
      },
      { type: "unifi.wlan.disable", wlan: { name: "Guest" } },
    ],
  };
  const names = Object.keys(actions);
  await stack.kube.createAll(
    ...Object.entries(secrets).map(([name, values]) => secret(name, values)),
    ...names.map((name) => switched(name, actions[name])),
  );
  await stack.report("test", Object.fromEntries(names.map((name) => [name, "on"])));

  for (const name of names) {
    await expect
      .poll(async () => (await stack.kube.status(name)).edgeActions)
      .toMatchObject(actions[name].map(({ type }) => ({ type, status: "Failed" })));
    await expect.poll(() => stack.kube.events(name, "EdgeActionFailed")).not.toEqual([]);
  }
  expect((await settledResults(stack.kube, "others"))[1].reason).toContain("no-such-secret");
  expect(JSON.stringify(hooks.requests)).toContain(MARKER);

  const places = {
    logs: stack.worker.output.join("\n"),
    jobs: await dumpRedis(connectRedis(stack.redis.url)),
    status: JSON.stringify((await stack.kube.list("Automation")).map(({ status }) => status)),
    events: JSON.stringify(await stack.kube.list("Event")),
    metrics: await stack.metrics(),
  };
  for (const [place, text] of Object.entries(places)) {
    expect(text, place).toContain("qbittorrent.resume");
    expect(text, place).not.toContain(MARKER);
  }
});
