import { copyFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findProgram, ROOT, run, scratchFolder } from "../support/index.ts";

const SETTINGS = {
  REDIS_PASSWORD: "a/b#c",
  REACTOR_WEBHOOK_TOKEN: "token",
  REACTOR_ADMIN_PASSWORD: "password",
  REACTOR_KUBECONFIG: "/srv/kubeconfig",
};

const compose = async (env, cwd = ROOT) =>
  run(await findProgram("docker-compose"), ["--env-file", "/dev/null", "config", "--format", "json"], {
    cwd,
    env,
  });

test("the compose file gives the kubeconfig to the workers alone, and publishes only webhooks", async () => {
  const { stdout, stderr } = await compose(SETTINGS);
  expect(stderr).toBe("");
  const { ingest, worker, redis } = JSON.parse(stdout).services;
  expect(worker.volumes).toMatchObject([
    { source: "/srv/kubeconfig", target: worker.environment.KUBECONFIG, read_only: true },
  ]);
  expect(ingest.volumes).toBeUndefined();
  expect(worker.ports).toMatchObject([{ host_ip: "127.0.0.1", published: "8081-8089" }]);
  expect(ingest.ports).toMatchObject([{ target: 9090 }]);
  expect(redis.ports).toBeUndefined();
  for (const { environment } of [ingest, worker, redis]) expect(environment.REDIS_PASSWORD).toBe("a/b#c");
});

test("of the settings in .env, the workers' secrets do not reach ingest", async () => {
  const folder = scratchFolder();
  const secrets = [
    "REACTOR_ADMIN_PASSWORD",
    "HOMEASSISTANT_TOKEN",
    "NUT_PASSWORD",
    "UNIFI_API_KEY",
    "UNIFI_PASSWORD",
  ];
  copyFileSync(join(ROOT, "docker-compose.yml"), join(folder, "docker-compose.yml"));
  writeFileSync(join(folder, ".env"), [...secrets, "UNIFI_URL"].map((name) => `${name}=given\n`).join(""));
  const { ingest, worker } = JSON.parse((await compose(SETTINGS, folder)).stdout).services;
  expect(secrets.filter((name) => worker.environment[name])).toEqual(secrets);
  expect(secrets.filter((name) => ingest.environment[name])).toEqual([]);
  expect(ingest.environment.UNIFI_URL).toBe("given");
});

test("the compose file has no default for a secret", async () => {
  const { code, stderr } = await compose({ ...SETTINGS, REACTOR_WEBHOOK_TOKEN: "" });
  expect(code).not.toBe(0);
  expect(stderr).toMatch(/REACTOR_WEBHOOK_TOKEN.*set it in .env/);
});

test("the workflows pass actionlint", async () => {
  const workflows = readdirSync(join(ROOT, ".github/workflows")).map((name) => `.github/workflows/${name}`);
  expect(await run(await findProgram("actionlint"), workflows, { cwd: ROOT })).toMatchObject({
    code: 0,
    stdout: "",
  });
});
