import { spawn } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const KEPT_LINES = 200;
const START_TIMEOUT_MS = 120_000;

/**
 * The program takes the shell's place and pid. Beside it a watcher waits on a pipe from us, and ends their
 * process group when that closes. The kernel closes it however we die, so not even SIGKILL leaves an orphan.
 */
const TETHER = 'exec 3<&0; (read -r _ <&3; kill -s "$0" 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-';

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

export interface ProcessOptions {
  /** The whole environment. The default is PATH alone, so that nothing of the user's steers a server. */
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  onLine?: (line: string) => void;
  /** What the process gets if we die first. */
  orphanSignal?: "KILL" | "TERM";
}

export interface Process {
  pid: number | undefined;
  exited: Promise<Exit>;
  isRunning(): boolean;
  /** The last lines of standard output and error. */
  tail(lines?: number): string;
  signal(signal: NodeJS.Signals): void;
  /** Sends the signal, SIGKILL by default, and waits for the exit. */
  kill(signal?: NodeJS.Signals): Promise<Exit>;
  /** Polls until the check passes. Fails with the process's last words if it exits or takes too long. */
  waitUntil(isReady: () => boolean | Promise<boolean>): Promise<void>;
}

/** Starts a process that cannot outlive this one, and that the terminal's Ctrl-C does not reach first. */
export function startProcess(path: string, args: string[], options: ProcessOptions = {}): Process {
  const { env = { PATH: process.env.PATH }, cwd, onLine, orphanSignal = "KILL" } = options;
  const child = spawn("/bin/sh", ["-c", TETHER, orphanSignal, path, ...args], { env, cwd, detached: true });

  const lines: string[] = [];
  const record = (line: string) => {
    if (lines.push(line) > KEPT_LINES) lines.shift();
    onLine?.(line);
  };
  for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", record);
  child.on("error", (error) => record(error.message));

  let running = true;
  const exited = new Promise<Exit>((resolve) => {
    child.once("close", (code, signal) => {
      running = false;
      resolve({ code, signal });
    });
  });
  const tail = (count = 15) => lines.slice(-count).join("\n");

  return {
    pid: child.pid,
    exited,
    tail,
    isRunning: () => running,
    signal: (signal) => void child.kill(signal),
    kill(signal = "SIGKILL") {
      child.kill(signal);
      return exited;
    },
    async waitUntil(isReady) {
      const deadline = Date.now() + START_TIMEOUT_MS;
      const check = async () => isReady();
      while (!(await check().catch(() => false))) {
        if (!running) throw new Error(`${basename(path)} exited before it was ready:\n${tail()}`);
        if (Date.now() > deadline) {
          child.kill("SIGKILL");
          throw new Error(`${basename(path)} was not ready in ${START_TIMEOUT_MS / 1_000} s:\n${tail()}`);
        }
        await sleep(50);
      }
    },
  };
}

export interface TemporaryFolder {
  path: string;
  remove(): Promise<void>;
}

/** A private folder that is removed however this process ends. */
export function temporaryFolder(purpose: string): TemporaryFolder {
  const path = mkdtempSync(join(tmpdir(), `reactor-${purpose}-`));
  // The second pass takes what a dying server wrote during the first.
  const script = 'read -r _ || { rm -rf "$0"; sleep 1; rm -rf "$0"; }';
  const janitor = spawn("/bin/sh", ["-c", script, path], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  janitor.unref();
  (janitor.stdin as Socket).on("error", () => undefined).unref();
  return {
    path,
    async remove() {
      await rm(path, { recursive: true, force: true, maxRetries: 3 });
      janitor.stdin.end("\n");
    },
  };
}
