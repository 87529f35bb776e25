import { automation, deployment, scaleTo, startStack, when } from "../support/index.ts";

/** `reactor serve` with its heap capped at 256 MB, and one workload that a power cut sheds. */
export async function startCappedStack() {
  const stack = await startStack({ env: { NODE_OPTIONS: "--max-old-space-size=256" } });
  await stack.kube.createAll(
    deployment("web", 3),
    automation("shed", { when: when("nut", { ups: "on-battery" }), actions: [scaleTo("web", 0)] }),
  );
  await stack.report("nut", { ups: "online" });
  return stack;
}
