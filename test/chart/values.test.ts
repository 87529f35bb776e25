import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "vitest";
import { parse } from "yaml";
import { readActionSettings } from "../../infra/settings/actions.ts";
import { readIngestSettings } from "../../infra/settings/ingest.ts";
import { readRedisSettings } from "../../infra/settings/redis.ts";
import { readSettings, readWorkerSettings } from "../../infra/settings/settings.ts";
import { readPolled } from "../../workers/polls/polls.ts";
import { yamlFromDocs } from "../support/docs.ts";
import { PREDECESSOR, parseObjects, render } from "../support/helm.ts";

const OLD_VALUES = parse(readFileSync(join(PREDECESSOR, "values.yaml"), "utf8"));

/** What the program makes of the workers' environment, with each secret file's setting holding its path. */
async function settingsFrom(values, options?) {
  const env = (await render({ ingest: { separate: false }, ...values }, options)).envOf("Deployment/reactor");
  const entries = Object.entries(env).map(([name, value]) => [
    name.replace(/_FILE$/, ""),
    value.replaceAll("$$", "$"),
  ]);
  const read = (reader) => ({
    ...Object.fromEntries(readPolled(reader).map(({ polling, settings }) => [polling.provider, settings])),
    worker: readWorkerSettings(reader),
    ingest: readIngestSettings(reader),
    redis: readRedisSettings(reader),
    actions: readActionSettings(reader),
  });
  return readSettings(read, Object.fromEntries(entries));
}

describe.concurrent("values", () => {
  test("each provider value reaches its setting", async ({ expect }) => {
    const ups = {
      lowBatteryPercent: 41,
      criticalBatteryPercent: 12,
      shortRuntimeSeconds: 1_000_000,
      criticalRuntimeSeconds: 99,
      highLoadPercent: 77,
    };
    const polling = {
      pollInterval: "7s",
      maxObservationAge: "2m",
      ups,
      debounce: { default: 4, keys: { "ups.*": 5 } },
    };
    const settings = await settingsFrom(
      {
        nut: {
          ...polling,
          servers: ["nas", "attic=ups@pi:3494"],
          dischargeIsOutage: ["attic"],
          existingSecret: "nut",
        },
        snmp: { ...polling, upses: ["rack=10.0.0.7"], existingSecret: "cards" },
        apcupsd: { ...polling, servers: ["nas", "nas:3552"] },
        homeAssistant: {
          url: "http://home:8123",
          entities: ["sensor.*", "switch.*"],
          maxObservationAge: "3m",
        },
        unifi: {
          ...polling,
          url: "https://console",
          site: "lab",
          wan: { quality: { maxLatencyMs: 88 } },
          temperature: { highCelsius: 66 },
          poe: { maxUtilizationPercent: 55 },
          devices: { perDeviceKeys: true },
          webhook: {
            path: "/alarms",
            minObserveInterval: "2s",
            registration: { enabled: true, publicURL: "http://reactor/alarms", ruleTitle: "mine" },
          },
          actions: {
            allowedWlans: ["Guest", "Ca$$h: $(HOME) #1"],
            allowedPoePorts: ["02:00:00:00:00:04/7"],
            allowedOutlets: ["02:00:00:00:00:03/5/bench"],
            allowBatteryBackedOutlets: true,
          },
        },
      },
      { args: ["--set", "unifi.wan.quality.minAvailabilityPercent=99.5"] },
    );

    const polled = { pollInterval: 7_000, debounce: polling.debounce, password: expect.any(Function) };
    expect(settings.nut).toMatchObject({
      ...polled,
      servers: [{ id: "nas:3493" }, { id: "pi:3494" }],
      thresholds: { ...ups, dischargeIsOutage: ["attic"] },
    });
    const perUps = { pollInterval: 7_000, debounce: polling.debounce, limits: ups };
    expect(settings.snmp).toMatchObject({
      ...perUps,
      sources: [{ name: "rack", port: 161 }],
      user: undefined,
    });
    expect(settings.snmp.community()).toMatch(/\/SNMP_COMMUNITY$/);
    expect(settings.apcupsd).toMatchObject({ ...perUps, sources: [{ name: "nas" }, { name: "nas-3552" }] });
    expect(settings.homeassistant).toMatchObject({
      entities: ["sensor.*", "switch.*"],
      token: expect.any(Function),
    });
    expect(settings.unifi).toMatchObject({
      ...polled,
      site: "lab",
      insecureSkipVerify: true,
      perDeviceKeys: true,
      apiKey: expect.any(Function),
      webhook: { minInterval: 2_000 },
      thresholds: {
        ...ups,
        minAvailabilityPercent: 99.5,
        maxLatencyMs: 88,
        highCelsius: 66,
        maxPoePercent: 55,
      },
      registration: { publicUrl: "http://reactor/alarms", ruleTitle: "mine", token: expect.any(Function) },
      allowlists: {
        wlans: ["Guest", "Ca$$h: $(HOME) #1"],
        poePorts: [expect.any(String)],
        outlets: [expect.any(String)],
        batteryBackedOutlets: true,
      },
    });
    expect(settings.ingest.formats.get("unifi").alias).toBe("/alarms");
    expect(
      ["nut", "snmp", "apcupsd", "unifi", "homeassistant"].map(settings.worker.maxObservationAgeMs),
    ).toEqual([120_000, 120_000, 120_000, 120_000, 180_000]);
  });

  test.for([
    [{ authProtocol: "SHA-256" }, "sha256", ["authKey", "privKey"]],
    [{ privProtocol: "none" }, "sha", ["authKey"]],
    [{ authProtocol: "none" }, "sha", []],
  ])(
    "an SNMPv3 user with %j is given only the keys that it has",
    async ([v3, authProtocol, keys], { expect }) => {
      const snmp = { upses: ["ups"], existingSecret: "cards", v3: { username: "reactor", ...v3 } };
      const { user } = (await settingsFrom({ snmp })).snmp;
      expect(user).toMatchObject({ name: "reactor", authProtocol });
      expect(["authKey", "privKey"].filter((key) => user[key])).toEqual(keys);
    },
  );

  test("by default nothing is polled, nothing may be sent, and only the release's namespace is trusted", async ({
    expect,
  }) => {
    const settings = await settingsFrom({});
    expect(Object.keys(settings)).toEqual(["worker", "ingest", "redis", "actions"]);
    expect(settings).toMatchObject({
      actions: { allowlist: [] },
      worker: { trustedNamespaces: ["power"], watchNamespace: undefined, dryRun: false, guards: false },
    });
  });

  test("with --reuse-values, a release that has no defaults for SNMP or apcupsd can turn them on", async ({
    expect,
  }) => {
    const metrics = { enabled: true, rules: { enabled: true } };
    expect(await settingsFrom({ metrics, snmp: null, apcupsd: null })).not.toHaveProperty("snmp");
    const bare = { debounce: null, ups: null, pollInterval: null };
    const { snmp, apcupsd } = await settingsFrom({
      snmp: { ...bare, v3: null, upses: ["ups"] },
      apcupsd: { ...bare, servers: ["nas"] },
    });
    expect([snmp.pollInterval, apcupsd.limits.lowBatteryPercent]).toEqual([5_000, 30]);
  });

  test("the manual's Ingress leads to the workers, under the path that they are given", async ({
    expect,
  }) => {
    const example = (containing) => yamlFromDocs("install.md", containing, "");
    const [service, ingress] = parseObjects(example("kind: Ingress"));
    const chart = await render(parse(example("basePath:")));
    const [{ path, backend }] = ingress.spec.rules[0].http.paths;
    expect(chart.envOf("Deployment/reactor").REACTOR_ADMIN_BASE_PATH).toBe(path);
    const [{ name, targetPort }] = service.spec.ports;
    expect(backend.service).toEqual({ name: service.metadata.name, port: { name } });
    expect(service.spec.selector).toEqual(chart.find("Deployment/reactor").spec.selector.matchLabels);
    expect(chart.podOf("Deployment/reactor").containers[0].ports.map((port) => port.name)).toContain(
      targetPort,
    );
  });

  test("a separate ingest learns the aliases by which a UPS may be named", async ({ expect }) => {
    const chart = await render({ nut: { servers: ["attic=ups@pi"] } });
    expect(chart.envOf("Deployment/reactor-ingest").NUT_SERVERS).toBe("attic=ups@pi");
  });

  test("a console can be polled with a login alone", async ({ expect }) => {
    const { unifi } = await settingsFrom({ unifi: { url: "https://console", existingSecret: "" } });
    expect(unifi).toMatchObject({ apiKey: undefined, username: expect.any(Function) });
  });

  test("an external Redis, behind Sentinel, replaces the bundled one", async ({ expect }) => {
    const external = {
      sentinels: ["a:26379", "b:26379"],
      sentinelMaster: "main",
      existingSecret: "valkey",
      passwordKey: "pw",
      sentinelUsername: "watcher",
      sentinelPasswordKey: "sentinel-pw",
    };
    const values = { redis: { enabled: false, external } };
    expect((await settingsFrom(values)).redis.sentinel).toMatchObject({
      master: "main",
      username: "watcher",
      password: expect.any(Function),
      addresses: [{ host: "a" }, { host: "b" }],
    });
    const { find, podOf } = await render(values);
    expect(find("Deployment/reactor-redis")).toBeUndefined();
    expect(podOf("Deployment/reactor-ingest").volumes[0].projected.sources).toContainEqual({
      secret: { name: "valkey", items: [{ key: "pw", path: "REDIS_PASSWORD" }] },
    });
  });

  test("timezone is the workers' TZ", async ({ expect }) => {
    const { podOf } = await render({ timezone: "Europe/Brussels" });
    expect(podOf("Deployment/reactor").containers[0].env).toContainEqual({
      name: "TZ",
      value: "Europe/Brussels",
    });
  });

  test("extraEnv replaces a setting of the chart's, in the uninstall sweep too", async ({ expect }) => {
    const extraEnv = [{ name: "LOG_LEVEL", value: "trace" }];
    const [volume, mount] = [
      { name: "ca", configMap: { name: "ca" } },
      { name: "ca", mountPath: "/ca" },
    ];
    const { podOf } = await render({ extraEnv, extraVolumes: [volume], extraVolumeMounts: [mount] });
    for (const { containers, volumes } of ["Deployment/reactor", "Job/reactor-release"].map(podOf)) {
      expect(containers[0].env.filter(({ name }) => name === "LOG_LEVEL")).toEqual(extraEnv);
      expect(containers[0].volumeMounts).toContainEqual(mount);
      expect(volumes).toContainEqual(volume);
    }
  });

  test("UniFi Reactor's values render, and still shape the webhook's Service", async ({ expect }) => {
    const { image: _image, resources: _resources, ...values } = structuredClone(OLD_VALUES);
    values.unifi.url = "https://console";
    Object.assign(values.unifi.webhook, { enabled: true, port: 9191 });
    Object.assign(values.unifi.webhook.service, {
      type: "LoadBalancer",
      port: 80,
      loadBalancerIP: "192.0.2.7",
    });
    const { find, envOf } = await render(values);
    expect(find("Service/reactor-webhook").spec).toMatchObject({
      type: "LoadBalancer",
      loadBalancerIP: "192.0.2.7",
      ports: [{ port: 80 }],
    });
    expect(envOf("Deployment/reactor-ingest")).toMatchObject({
      REACTOR_INGEST_ADDR: "0.0.0.0:9191",
      UNIFI_WEBHOOK_TOKEN_FILE: expect.any(String),
    });
  });

  const memory = (limit) => ({ resources: { limits: { memory: limit } } });

  test.for([
    [{ image: OLD_VALUES.image }, /UniFi Reactor's image.*Remove image.repository/],
    [{ resources: OLD_VALUES.resources }, /resources.limits.memory is 128Mi.*at least 192Mi/],
    [memory("0.1Gi"), /at least 192Mi/],
    [memory(134_217_728), /at least 192Mi/],
    [{ ingest: memory("64M") }, /ingest.resources.limits.memory is 64M/],
    [{ redis: { enabled: false } }, /set redis.external.url/],
    [{ redis: { external: { url: "redis://db" } } }, /Set redis.enabled=false/],
    [{ redis: { enabled: false, external: { sentinels: ["a:1"] } } }, /sentinelMaster go together/],
    [{ redis: { enabled: false, external: { url: "redis://:pw@db" } } }, /holds a password/],
    [{ ingest: { ingress: { enabled: true } } }, /needs ingest.ingress.host/],
    [{ unifi: { webhook: { registration: { enabled: true } } } }, /needs unifi.url and/],
    [{ metrics: { serviceMonitor: { enabled: true } } }, /needs metrics.enabled/],
    [{ rbac: { trustedNamespaces: ["team-*"] } }, /trustedNamespaces/],
    [{ safety: { dryrun: true } }, /dryrun/],
    [{ snmp: { upses: ["ups"], v3: { username: "reactor" } } }, /needs snmp.existingSecret/],
    [{ nut: { pollInterval: 5 } }, /nut.pollInterval/],
    [{ unifi: { actions: { allowedWlans: ["Guest,Office"] } } }, /allowedWlans/],
  ])("%j is refused", async ([values, message], { expect }) => {
    await expect(render(values)).rejects.toThrow(message);
  });

  test.for([memory("192Mi"), memory("1G"), { resources: { limits: null } }, { resources: null }])(
    "%j is enough memory",
    async (values, { expect }) => {
      expect((await render(values)).find("Deployment/reactor")).toBeDefined();
    },
  );
});
