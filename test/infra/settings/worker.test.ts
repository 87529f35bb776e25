import { expect, test } from "vitest";
import { readRedisSettings } from "../../../infra/settings/redis.ts";
import { readSettings, readWorkerSettings } from "../../../infra/settings/settings.ts";

const read = (env) =>
  readSettings((reader) => ({ ...readWorkerSettings(reader), redis: readRedisSettings(reader) }), env);

test.for([
  ["WATCH_NAMESPACE", "media,home"],
  ["WATCH_NAMESPACE", "*"],
  ["REACTOR_TRUSTED_NAMESPACES", "power media"],
  ["REACTOR_TRUSTED_NAMESPACES", "power,team-*"],
  ["REACTOR_RESYNC_INTERVAL", "9999h"],
  ["REDIS_URL", "redis://"],
  ["REDIS_URL", "redis://db/reactor"],
  ["REDIS_URL", "redis://db?db=2"],
])("%s=%s would not do what it says, and is refused", ([name, value]) => {
  expect(() => read({ [name]: value })).toThrow(name);
});

test("spaces and a trailing comma change nothing, and a reading may be very old", () => {
  const settings = read({
    WATCH_NAMESPACE: " media ",
    REACTOR_TRUSTED_NAMESPACES: "power, *,",
    NUT_MAX_OBSERVATION_AGE: "2000h",
    REDIS_URL: "redis://db:6380/2",
  });
  expect(settings).toMatchObject({ watchNamespace: "media", trustedNamespaces: ["power", "*"] });
  expect(settings.maxObservationAgeMs("nut")).toBe(7_200_000_000);
});
