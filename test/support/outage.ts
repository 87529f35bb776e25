import { eventually } from "../../infra/sandbox/eventually.ts";
import { automation, deployment, scaleTo, when } from "./fixtures.ts";

/**
 * A condition that one test alone switches, so that the tests of a file can share a stack and run at once.
 * `name` is its state key, and by default also its Deployment's and its Automation's name.
 */
export function outage(stack, name: string) {
  const { kube } = stack;
  const condition = when("lab", { [name]: "out" });
  return {
    when: condition,
    id: `${stack.namespace}/${name}`,
    ref: `Deployment/${stack.namespace}/${name}`,
    begin: () => stack.report("lab", { [name]: "out" }),
    end: () => stack.report("lab", { [name]: "ok" }),
    /** Gives the key a value first. An Automation that is ahead of its first report says so in an Event. */
    async reportCalm() {
      await this.end();
      await barrier(stack);
    },
    /** Creates the Automation. */
    automate: (spec = {}) =>
      kube.create(automation(name, { when: condition, actions: [scaleTo(name, 0)], ...spec })),
    /** Creates the Deployment and the Automation, begins the outage, and waits until status says that it is held. */
    async shed(replicas = 3, spec = {}) {
      await kube.create(deployment(name, replicas));
      await this.automate(spec);
      await this.begin();
      await settled(kube, name, { matching: true });
    },
  };
}

/** Waits until status is about the current spec, says this `matching`, and has heard from every target. */
export function settled(kube, name: string, { matching, reason }: { matching?: boolean; reason?: string }) {
  return eventually(async () => {
    const { metadata, status = {} } = await kube.get(name.includes("/") ? name : `Automation/${name}`);
    const applied = status.conditions?.find(({ type }) => type === "Applied");
    const isCurrent = applied?.observedGeneration === metadata.generation && applied.reason !== "Progressing";
    if (isCurrent && status.matching === matching && (!reason || applied.reason === reason)) return status;
    throw new Error(`${name} has not settled: ${JSON.stringify(status)}`);
  });
}

/** Waits until a target carries no annotation of ours, and gives its replicas. */
export async function released(kube, target) {
  await eventually(async () => {
    const left = await kube.annotations(target);
    if (left["claimed-by"] || left["claimed-at"])
      throw new Error(`${target} is still held: ${JSON.stringify(left)}`);
  });
  return kube.replicas(target);
}

let barriers = 0;

/**
 * Sheds and restores a workload of its own. Whatever was reported before has then been through every queue,
 * which is how a test shows that something did not happen without waiting for a time.
 */
export async function barrier(stack) {
  const name = `barrier-${++barriers}`;
  const lab = outage(stack, name);
  await lab.shed();
  await lab.end();
  await settled(stack.kube, name, { matching: false });
}

/** Every replica count that a Deployment has from now on, by a real watch. */
export async function watchReplicas(kube, name: string) {
  const { metadata, spec } = await kube.get(`Deployment/${name}`);
  const path = `/apis/apps/v1/namespaces/${kube.namespace}/deployments`;
  const query = `watch=1&fieldSelector=metadata.name=${name}&resourceVersion=${metadata.resourceVersion}`;
  return async () => {
    const events = (await kube.kubectl(["get", "--raw", `${path}?${query}&timeoutSeconds=1`]))
      .trim()
      .split("\n");
    const levels = [
      spec.replicas,
      ...events.filter(Boolean).map((line) => JSON.parse(line).object.spec.replicas),
    ];
    return levels.filter((level, at) => level !== levels[at - 1]);
  };
}
