import { run } from "./commands.ts";

async function runningProcesses() {
  const { stdout } = await run("ps", ["-A", "-o", "pid=,ppid=,stat="]);
  const rows = stdout
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/));
  return rows
    .filter(([, , state]) => !state.startsWith("Z"))
    .map(([pid, parent]) => ({ pid: +pid, parent: +parent }));
}

export async function descendantsOf(root: number) {
  const processes = await runningProcesses();
  const below = (pid: number): number[] =>
    processes.filter(({ parent }) => parent === pid).flatMap((child) => [child.pid, ...below(child.pid)]);
  return below(root);
}

export async function stillRunning(pids: number[]) {
  return (await runningProcesses()).map(({ pid }) => pid).filter((pid) => pids.includes(pid));
}
