import { automation, eventually } from "../../support/index.ts";

/** Creates an Automation and waits until the worker has judged it. */
export async function automate({ kube }, name: string, spec) {
  await kube.create(automation(name, spec));
  await eventually(async () => (await kube.condition(name, "Ready")) !== undefined);
}

/** Runs a command that must succeed, and gives what it printed. */
export async function outputOf(stack, args: string[], options = {}) {
  const { code, stdout, stderr } = await stack.cli(args, options);
  if (code !== 0) throw new Error(`reactor ${args.join(" ")} exited ${code}: ${stderr}`);
  return stdout;
}

/** Calls the API as a command does, without the cost of a process. */
export async function post(stack, route: string, body = {}) {
  const response = await stack.admin(`/api/${route}`, { method: "POST", body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`/api/${route} answered ${response.status}: ${await response.text()}`);
  return response.json();
}

export const snapshotOf = async (stack) => (await stack.admin("/api/status")).json();
