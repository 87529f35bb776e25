import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { yamlFromDocs } from "../support/docs.ts";
import {
  automation,
  deployment,
  freePort,
  scaleTo,
  scratchFolder,
  startStack,
  when,
} from "../support/index.ts";
import { watchState } from "../support/watch-state.ts";
import { startHomeAssistant } from "./server.ts";

let home;
/** A Reactor that is only called, and never connects. */
let called;

const shedWhenOff = (entity, more = []) => [
  deployment("web", 2),
  automation("shed", {
    when: when("homeassistant", { [entity]: "off" }),
    actions: [scaleTo("web", 0), ...more],
  }),
];

beforeAll(async () => {
  called = await startStack();
  const { ingestUrl } = called.ingest;
  const route = `${ingestUrl}/webhooks/homeassistant?token=${called.env.REACTOR_WEBHOOK_TOKEN}`;
  const moreCommands = `input_boolean: {generator: {}}
rest_command:
  as_dict: {url: "${route}", method: post, payload: "{{ states[entity].as_dict() }}"}
  literal: {url: "${route}", method: post, payload: "{{ {'entity_id': entity, 'state': states(entity), 'x': None} }}"}
  object: {url: "${route}", method: post, payload: "{{ states[entity] }}"}
  default_method: {url: "${route}"}
`;
  const pasted = yamlFromDocs("providers/home-assistant.md", "rest_command:", ingestUrl);
  const configuration = pasted.replace("rest_command:\n", () => moreCommands);
  home = await startHomeAssistant(
    await freePort(),
    configuration,
    `reactor_bearer: Bearer ${called.env.REACTOR_WEBHOOK_TOKEN}`,
  );
}, 900_000);

test("the rest_command and automation from the docs shed a workload and bring it back", async () => {
  await called.kube.createAll(...shedWhenOff("binary_sensor.grid"));
  await home.set("binary_sensor.grid", "off");
  await expect.poll(() => called.kube.replicas("web")).toBe(0);
  await home.set("binary_sensor.grid", "unavailable");
  await expect.poll(() => JSON.stringify(called.logs())).toContain("binary_sensor.grid holds");
  await home.set("binary_sensor.grid", "on");
  await expect.poll(() => called.kube.replicas("web")).toBe(2);
});

test.each([
  ["as_dict", 202, { state: { "sensor.charge": "23.0" } }],
  ["literal", 202, { state: { "sensor.charge": "23.0" } }],
  ["object", 400, { error: expect.stringContaining("as a template prints it") }],
  ["default_method", 405, { error: expect.stringContaining("method: post") }],
])("what the template %s really sends gets %i", async (command, status, content) => {
  await home.set("sensor.charge", "23.0", {
    friendly_name: `Bob's "UPS" é`,
    charging: true,
    cells: [1, null],
  });
  const answer = await home.api(`services/rest_command/${command}?return_response`, {
    entity: "sensor.charge",
  });
  expect(answer.service_response).toMatchObject({ status, content });
});

test("the link sheds a workload after one refused login, and an action calls a service", async () => {
  const tokenFile = join(scratchFolder(), "token");
  writeFileSync(tokenFile, "revoked");
  const stack = await startStack({
    workers: 2,
    env: {
      HOMEASSISTANT_URL: home.url,
      HOMEASSISTANT_TOKEN_FILE: tokenFile,
      HOMEASSISTANT_POLL_INTERVAL: "250ms",
      REACTOR_ACTION_ALLOWED_DESTINATIONS: home.url,
    },
  });
  const failedPolls = () => stack.metric("reactor_observations_total", { result: "error" });
  await expect.poll(failedPolls).toBeGreaterThan(5);
  expect(home.output.filter((line) => line.includes("invalid authentication"))).toHaveLength(1);

  writeFileSync(tokenFile, home.token);
  await home.set("binary_sensor.mains", "on");
  const secret = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "home" },
    stringData: { authorization: `Bearer ${home.token}` },
  };
  const homeAssistant = {
    url: home.url,
    secretRef: { name: "home" },
    domain: "input_boolean",
    service: "turn_on",
    data: '{"entity_id": "input_boolean.generator"}',
  };
  await stack.kube.createAll(
    secret,
    ...shedWhenOff("binary_sensor.mains", [{ type: "homeassistant.service", homeAssistant }]),
  );
  await expect.poll(watchState(stack, "homeassistant").state).toEqual({ "binary_sensor.mains": "on" });

  await home.set("binary_sensor.mains", "off");
  await expect.poll(() => stack.kube.replicas("web")).toBe(0);
  await expect.poll(async () => (await home.api("states/input_boolean.generator")).state).toBe("on");
  await home.set("binary_sensor.mains", "on");
  await expect.poll(() => stack.kube.replicas("web")).toBe(2);
});
