import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { eventually } from "../../infra/sandbox/eventually.ts";
import { Kube, kubeconfigFor, type Ref } from "../../infra/sandbox/kube.ts";
import { findProgram } from "../../infra/sandbox/programs.ts";
import { scratchFolder } from "./cleanup.ts";
import { type RunOptions, run } from "./commands.ts";

export const ANNOTATION_PREFIX = "reactor.robbeverhelst.com/";

/** A bare name stands for the usual kind. */
const refOf = (kind: string, ref: Ref) =>
  typeof ref === "string" && !ref.includes("/") ? `${kind}/${ref}` : ref;

/** The sandbox's client, with the readers and tricks that tests need. */
export class TestKube extends Kube {
  #kubeconfig?: string;

  /** The path of a kubeconfig with this client's token. */
  get kubeconfig() {
    if (!this.#kubeconfig) {
      this.#kubeconfig = join(scratchFolder(), "kubeconfig");
      writeFileSync(this.#kubeconfig, kubeconfigFor(this.access), { mode: 0o600 });
    }
    return this.#kubeconfig;
  }

  /** The same cluster and namespace, as someone else. */
  withToken(token: string) {
    return new TestKube({ ...this.access, token }, this.namespace);
  }

  async asServiceAccount(name: string) {
    const path = `/api/v1/namespaces/${this.namespace}/serviceaccounts/${name}/token`;
    return this.withToken((await this.request("POST", path, { spec: {} })).status.token);
  }

  /** Creates them in order. */
  async createAll(...objects) {
    const created = [];
    for (const object of objects) created.push(await this.create(object));
    return created;
  }

  /** Real kubectl in this namespace. Returns its output, or throws its complaint. */
  async kubectl(args: string[], options: RunOptions = {}) {
    const env = { KUBECONFIG: this.kubeconfig, HOME: dirname(this.kubeconfig), ...options.env };
    const result = await run(await findProgram("kubectl"), ["-n", this.namespace, ...args], {
      ...options,
      env,
    });
    if (result.code !== 0) throw new Error(`kubectl ${args.join(" ")}: ${result.stderr}`);
    return result.stdout;
  }

  async replicas(target: Ref) {
    return (await this.get(refOf("Deployment", target))).spec.replicas;
  }

  scale(target: Ref, replicas: number) {
    return this.patch(refOf("Deployment", target), { spec: { replicas } }, "scale");
  }

  /** Reactor's annotations on a target, without their prefix. */
  async annotations(target: Ref) {
    const { annotations = {} } = (await this.get(refOf("Deployment", target))).metadata;
    return Object.fromEntries(
      Object.entries(annotations)
        .filter(([name]) => name.startsWith(ANNOTATION_PREFIX))
        .map(([name, value]) => [name.slice(ANNOTATION_PREFIX.length), value]),
    );
  }

  async status(automation: Ref) {
    return (await this.get(refOf("Automation", automation))).status ?? {};
  }

  async condition(automation: Ref, type: string) {
    return (await this.status(automation)).conditions?.find((condition) => condition.type === type);
  }

  /** The events.k8s.io Events about an object, oldest first. */
  async events(object: Ref, reason?: string) {
    const parts =
      typeof object === "string"
        ? object.split("/")
        : [object.kind, object.metadata.namespace, object.metadata.name];
    const namespace = (parts.length === 3 && parts[1]) || this.namespace;
    const events = await this.list("Event", { namespace, fieldSelector: `regarding.name=${parts.at(-1)}` });
    return events
      .filter((event) => !reason || event.reason === reason)
      .sort((a, b) => Number(a.metadata.resourceVersion) - Number(b.metadata.resourceVersion));
  }

  /**
   * Makes the API server refuse updates of a target, by a ValidatingAdmissionPolicy, until `allow()`.
   * With `only: "scale"` its annotations can still be written; with `only: "object"`, its scale.
   * With `all`, every other object of its kind in the namespace is refused too.
   */
  async refuseWrites(target: Ref, { only, all, message = "refused by the test's policy" } = {}) {
    const ref = refOf("Deployment", target);
    const { apiVersion, kind, metadata } = await this.get(ref);
    const plural = `${kind.toLowerCase()}s`;
    const resources = { scale: [`${plural}/scale`], object: [plural] }[only] ?? [plural, `${plural}/scale`];
    const policy = { apiVersion: "admissionregistration.k8s.io/v1", metadata: { name: randomUUID() } };
    const rule = {
      apiGroups: ["*"],
      apiVersions: ["*"],
      operations: ["UPDATE"],
      resourceNames: all ? [] : [metadata.name],
    };
    const elsewhere = metadata.namespace ? `request.namespace != '${metadata.namespace}'` : "false";
    const created = await this.createAll(
      {
        ...policy,
        kind: "ValidatingAdmissionPolicy",
        spec: {
          matchConstraints: { resourceRules: [{ ...rule, resources }] },
          validations: [{ expression: elsewhere, message }],
        },
      },
      {
        ...policy,
        kind: "ValidatingAdmissionPolicyBinding",
        spec: { policyName: policy.metadata.name, validationActions: ["Deny"] },
      },
    );

    // A policy takes effect, and lapses, about a second after it is written.
    const scope = metadata.namespace ? `/namespaces/${metadata.namespace}` : "";
    const path = `/${apiVersion === "v1" ? "api" : "apis"}/${apiVersion}${scope}/${plural}/${metadata.name}`;
    const isRefused = () =>
      this.request(
        "PATCH",
        `${path}${only === "scale" ? "/scale" : ""}?dryRun=All`,
        {},
        {
          "content-type": "application/merge-patch+json",
        },
      ).then(
        () => false,
        (error) => error.message.includes(policy.metadata.name),
      );
    await eventually(isRefused);
    return {
      allow: async () => {
        for (const object of created.toReversed()) await this.delete(object);
        await eventually(async () => !(await isRefused()));
      },
    };
  }
}
