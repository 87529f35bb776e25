import { freePort, LOOPBACK } from "./ports.ts";
import { type Process, startProcess } from "./process.ts";

export type Role = "serve" | "ingest" | "worker";

export interface ReactorOptions {
  /** The built program. */
  program: string;
  role: Role;
  /** Its whole environment, but for PATH and the two addresses. Undefined unsets a variable. */
  env: NodeJS.ProcessEnv;
  args?: string[];
  /** Whether to wait for `/readyz`, or only for `/healthz`. */
  ready?: boolean;
}

/** One role of the built program, on free loopback ports that it keeps through restarts. */
export async function startReactor({ program, role, env, args = [], ready = true }: ReactorOptions) {
  const [ingestAddress, adminAddress] = [
    `${LOOPBACK}:${await freePort()}`,
    `${LOOPBACK}:${await freePort()}`,
  ];
  const adminUrl = `http://${adminAddress}`;
  const output: string[] = [];
  let environment = {
    PATH: process.env.PATH,
    REACTOR_INGEST_ADDR: ingestAddress,
    REACTOR_ADMIN_ADDR: adminAddress,
    ...env,
  };

  async function run(waitForReady: boolean): Promise<Process> {
    const onLine = (line: string) => output.push(line);
    const child = startProcess(process.execPath, [program, role, ...args], { env: environment, onLine });
    await child.waitUntil(async () => (await fetch(`${adminUrl}/${waitForReady ? "readyz" : "healthz"}`)).ok);
    return child;
  }
  let child = await run(ready);

  return {
    role,
    adminUrl,
    ingestUrl: `http://${ingestAddress}`,
    /** Every line that it has printed, through all restarts. */
    output,
    pid: () => child.pid,
    isRunning: () => child.isRunning(),
    exited: () => child.exited,
    kill: (signal?: NodeJS.Signals) => child.kill(signal),
    freeze: () => child.signal("SIGSTOP"),
    thaw: () => child.signal("SIGCONT"),
    /** Kills it if need be, and starts it again. Changes to `env` stay. */
    async restart(changes: Partial<Pick<ReactorOptions, "env" | "ready">> = {}): Promise<void> {
      await child.kill();
      environment = { ...environment, ...changes.env };
      child = await run(changes.ready ?? true);
    },
  };
}
