import { accessSync, constants, existsSync, statSync } from "node:fs";
import { mkdir, readlink, rm, symlink, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startProcess } from "./process.ts";

const KUBERNETES_SERVER = "kubernetes-server=1.34.3";

/** The conda-forge package that holds each program. */
const PACKAGES = {
  "kube-apiserver": KUBERNETES_SERVER,
  "kube-controller-manager": KUBERNETES_SERVER,
  "kube-scheduler": KUBERNETES_SERVER,
  kubectl: "kubernetes-client=1.34.3",
  etcd: "etcd=3.4.16",
  "redis-server": "redis-server=8.8.0",
  helm: "kubernetes-helm=4.2.0",
  flux: "flux=2.8.8",
  ntfy: "ntfy=2.21.0",
  actionlint: "actionlint=1.7.12",
  "docker-compose": "docker-compose=5.5.1",
} as const;
const INSTALLERS = ["micromamba", "mamba", "conda"];
const PROGRESS_INTERVAL_MS = 10_000;

export type Program = keyof typeof PACKAGES;
export type Progress = (message: string) => void;

const toStderr: Progress = (message) => process.stderr.write(`${message}\n`);

export function findOnPath(name: string, folders = process.env.PATH ?? ""): string | undefined {
  return folders
    .split(delimiter)
    .filter(Boolean)
    .map((folder) => join(folder, name))
    .find(isExecutable);
}

/** The path of a program: from KUBEBUILDER_ASSETS or PATH, or else installed once into the cache. */
export async function findProgram(program: Program, progress = toStderr): Promise<string> {
  await ensurePrograms([program], progress);
  return findProvided(program) ?? join(prefixOf(program), "bin", program);
}

/** Installs those that are missing. If that cannot be done, one message names them all. */
export async function ensurePrograms(programs: Program[], progress = toStderr): Promise<void> {
  const missing = programs.filter((program) => !findProvided(program) && !isInstalled(program));
  if (missing.length === 0) return;

  const installer = INSTALLERS.map((name) => findOnPath(name)).find(Boolean);
  if (!installer) {
    const them = missing.length === 1 ? "it" : "them";
    throw new Error(
      `Cannot find ${missing.join(", ")}: put ${them} on PATH or in KUBEBUILDER_ASSETS, ` +
        `or install micromamba, mamba or conda, with which Reactor fetches ${them} from conda-forge.`,
    );
  }
  for (const program of missing) {
    await withLock(`${prefixOf(program)}.lock`, progress, async () => {
      if (!isInstalled(program)) await install(installer, program, progress);
    });
  }
}

async function install(installer: string, program: Program, progress: Progress): Promise<void> {
  const [spec, prefix] = [PACKAGES[program], prefixOf(program)];
  progress(`Installing ${spec} from conda-forge into ${prefix} (first run only)`);
  await rm(prefix, { recursive: true, force: true });

  const startedAt = Date.now();
  const elapsed = () => `${Math.round((Date.now() - startedAt) / 1_000)} s`;
  const ticker = setInterval(() => progress(`  still installing, ${elapsed()}`), PROGRESS_INTERVAL_MS);
  const args = ["create", "--yes", "--prefix", prefix, "--override-channels", "-c", "conda-forge", spec];
  const child = startProcess(installer, args, { env: process.env });
  const { code } = await child.exited;
  clearInterval(ticker);
  if (code !== 0) {
    throw new Error(`Could not install ${spec}; try again, or put ${program} on PATH.\n${child.tail()}`);
  }
  await writeFile(markerOf(program), "");
  progress(`  done in ${elapsed()}`);
}

/** The lock is a link to its holder's pid: made in one step, and void once the holder is dead. */
async function withLock(path: string, progress: Progress, work: () => Promise<void>): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  for (let tries = 0; !(await tryLock(path)); tries++) {
    if (tries === 1) progress(`Waiting for another installation, which holds ${path}`);
    const holder = await readlink(path).catch(() => undefined);
    if (holder !== undefined && !isAlive(Number(holder))) await rm(path, { force: true });
    await sleep(250);
  }
  try {
    await work();
  } finally {
    await rm(path, { force: true });
  }
}

async function tryLock(path: string): Promise<boolean> {
  try {
    await symlink(String(process.pid), path);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Where a fetched package is kept. */
export const cacheFolder = (name: string) =>
  join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "kube-reactor", name);

function prefixOf(program: Program): string {
  return cacheFolder(PACKAGES[program].replace("=", "-"));
}

const markerOf = (program: Program) => join(prefixOf(program), ".complete");
const isInstalled = (program: Program) => existsSync(markerOf(program));
const findProvided = (program: Program) =>
  findOnPath(program, process.env.KUBEBUILDER_ASSETS ?? "") ?? findOnPath(program);
