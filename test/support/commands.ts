import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";

export const ROOT = join(import.meta.dirname, "../..");
export const BUILT_PROGRAM = join(ROOT, "dist/reactor.js");
/**
 * Under vitest, a copy of the build that starts faster. Another build can stand in, to show that a test or
 * the soak catches what it did wrong.
 */
export const PROGRAM = process.env.REACTOR_TEST_PROGRAM ?? BUILT_PROGRAM;

export interface RunOptions {
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  input?: string | Buffer;
}

/** Runs a command to its end. It sees none of the developer's settings, nor their kubeconfig. */
export async function run(path: string, args: string[], { env, cwd, input }: RunOptions = {}) {
  const { PATH, GOGC } = process.env;
  const child = spawn(path, args, {
    cwd,
    env: { PATH, GOGC, KUBECONFIG: "/dev/null", ...env },
    timeout: 110_000,
    killSignal: "SIGKILL",
  });
  // A command need not read its input.
  child.stdin.on("error", () => undefined).end(input);
  const [stdout, stderr, [code]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  return { code, stdout, stderr };
}

export const runReactor = (args: string[], options?: RunOptions) =>
  run(process.execPath, [PROGRAM, ...args], options);
