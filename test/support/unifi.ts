import { readFileSync } from "node:fs";
import { pino } from "pino";
import { startUnifiConsole } from "../../infra/sandbox/unifi-console/index.ts";
import { SettingsReader } from "../../infra/settings/reader.ts";
import { readUnifiSettings } from "../../infra/settings/unifi.ts";
import { createUnifiSource } from "../../infra/unifi/source.ts";
import { createUnifiWriter } from "../../infra/unifi/writes.ts";
import { onCleanup } from "./cleanup.ts";

export const UPS = "02:00:00:00:00:03";
export const SWITCH = "02:00:00:00:00:04";

export const ALLOWLISTS = {
  UNIFI_ACTIONS_ALLOWED_WLANS: "Guest",
  UNIFI_ACTIONS_ALLOWED_POE_PORTS: `${SWITCH}/7,${SWITCH}/1`,
  UNIFI_ACTIONS_ALLOWED_OUTLETS: `${UPS}/1/rack,${UPS}/5/bench,${UPS}/6/lamp`,
};

export const wlan = (verb, name = "Guest") => ({ type: `unifi.wlan.${verb}`, wlan: { name } });
export const cycle = (port = 7, portName = "camera") => ({
  type: "unifi.poe.cycle",
  poe: { device: SWITCH, port, portName },
});
export const outlet = (verb, index = 5, name = "bench") => ({
  type: `unifi.outlet.${verb}`,
  outlet: { device: UPS, index, name },
});

export async function startConsole(options = {}) {
  const fake = await startUnifiConsole(options);
  onCleanup(fake.stop);
  return fake;
}

/** A fake console, with a source and a writer in this process that are set up for it. */
export async function connectConsole(env = {}, options = {}) {
  const fake = await startConsole(options);
  const reader = new SettingsReader({ ...fake.env, ...ALLOWLISTS, ...env });
  const settings = readUnifiSettings(reader);
  if (reader.faults.length > 0) throw new Error(reader.faults.join("; "));
  const logs = [];
  const log = pino({ level: "trace" }, { write: (line) => logs.push(JSON.parse(line)) });
  const source = createUnifiSource(settings, log);
  const writer = createUnifiWriter(settings, log);
  onCleanup(() => Promise.all([source.close(), writer.close()]));
  return { fake, source, writer, logs, settings, log };
}

/** Answers the requests whose method and path match, in place of the console. */
export function answer(fake, pattern: RegExp, respond) {
  fake.intercept = (request) =>
    pattern.test(`${request.method} ${request.path}`) ? respond(request) : undefined;
}

export const seen = (fake) => fake.requests.map(({ method, path }) => `${method} ${path}`);

/** An answer that starts and never ends. */
export const endlessBody = () =>
  new Response(new ReadableStream({ start: (body) => body.enqueue(Buffer.from('{"meta":')) }));

export const example = (name) =>
  readFileSync(new URL(`../../docs/examples/${name}.yaml`, import.meta.url), "utf8");
