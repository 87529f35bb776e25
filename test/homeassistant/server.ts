import { execFileSync } from "node:child_process";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { findOnPath, scratchFolder, startServer } from "../support/index.ts";

const PYTHON = "python=3.13";
const HOME_ASSISTANT = "homeassistant==2026.2.3";

function findPython() {
  if (process.env.HOMEASSISTANT_PYTHON) return process.env.HOMEASSISTANT_PYTHON;
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
  const prefix = join(cache, "kube-reactor", HOME_ASSISTANT.replace("==", "-"));
  const [python, marker] = [join(prefix, "bin/python"), join(prefix, ".complete")];
  if (existsSync(marker)) return python;

  const installer = ["micromamba", "mamba", "conda"].map((name) => findOnPath(name)).find(Boolean);
  if (!installer) throw new Error("Install micromamba, mamba or conda, or set HOMEASSISTANT_PYTHON.");
  process.stderr.write(`Installing ${HOME_ASSISTANT} into ${prefix} (first run only)\n`);
  rmSync(prefix, { recursive: true, force: true });
  const run = (path, args) => execFileSync(path, args, { stdio: ["ignore", "ignore", "inherit"] });
  run(installer, [
    "create",
    "--yes",
    "--prefix",
    prefix,
    "--override-channels",
    "-c",
    "conda-forge",
    PYTHON,
    "pip",
  ]);
  run(python, ["-m", "pip", "install", "--root-user-action=ignore", HOME_ASSISTANT]);
  writeFileSync(marker, "");
  return python;
}

/** Real Home Assistant on loopback. `configuration` is added to one with the API and a login limit. */
export async function startHomeAssistant(port: number, configuration: string, secrets: string) {
  const folder = scratchFolder();
  const http = `http: {server_host: 127.0.0.1, server_port: ${port}, login_attempts_threshold: 2}`;
  writeFileSync(
    join(folder, "configuration.yaml"),
    [http, "api:", "websocket_api:", configuration].join("\n"),
  );
  writeFileSync(join(folder, "secrets.yaml"), secrets);

  const url = `http://127.0.0.1:${port}`;
  const output: string[] = [];
  const server = startServer(findPython(), [join(import.meta.dirname, "run.py"), folder], {
    onLine: (line) => output.push(line),
  });
  const printedToken = () => output.find((line) => line.startsWith("TOKEN "))?.slice("TOKEN ".length);
  await server.waitUntil(() => printedToken() !== undefined);
  const token = printedToken();

  async function api(path: string, body?: object) {
    const response = await fetch(`${url}/api/${path}`, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${path} got ${response.status}: ${await response.text()}`);
    return response.json();
  }
  const set = (entity: string, state: string, attributes = {}) =>
    api(`states/${entity}`, { state, attributes });
  return { url, token, output, api, set };
}
