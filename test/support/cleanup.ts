import { AsyncLocalStorage } from "node:async_hooks";
import { type ProcessOptions, startProcess, temporaryFolder } from "../../infra/sandbox/process.ts";

const cleanups: (() => unknown)[] = [];
const cleanupsOfTest = new AsyncLocalStorage<(() => unknown)[]>();

/** What each process printed, by name. It is shown when a test fails. */
export const outputs: { name: string; lines: string[] }[] = [];

/** Runs after the file's last test, latest first. */
export function onCleanup(cleanup: () => unknown) {
  cleanups.push(cleanup);
}

/** Runs when the test that calls this ends. Outside a test, as in `beforeAll`, it does nothing. */
export function onTestEnd(cleanup: () => unknown) {
  cleanupsOfTest.getStore()?.push(cleanup);
}

/** Vitest runs each test through this, which tells concurrent tests apart. */
export async function withOwnCleanups(runTest: () => Promise<void>) {
  const own = [];
  await cleanupsOfTest.run(own, runTest);
  for (const cleanup of own.reverse()) await cleanup();
}

/** Vitest calls this after each file. A script calls it itself. */
export async function stopEverything() {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
}

export function scratchFolder() {
  const folder = temporaryFolder("test");
  onCleanup(folder.remove);
  return folder.path;
}

/** Any other server that a test needs. Follow it with `await server.waitUntil(check)`. */
export function startServer(path: string, args: string[], options: ProcessOptions = {}) {
  const lines: string[] = [];
  const onLine = (line: string) => {
    lines.push(line);
    options.onLine?.(line);
  };
  const server = startProcess(path, args, { ...options, onLine });
  outputs.push({ name: path, lines });
  onCleanup(() => server.kill());
  return server;
}
