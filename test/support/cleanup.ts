import { type ProcessOptions, startProcess, temporaryFolder } from "../../infra/sandbox/process.ts";

const cleanups: (() => unknown)[] = [];

/** What each process printed, by name. It is shown when a test fails. */
export const outputs: { name: string; lines: string[] }[] = [];

/** Runs after the file's last test, latest first. */
export function onCleanup(cleanup: () => unknown) {
  cleanups.push(cleanup);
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
