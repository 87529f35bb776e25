import { expect, test } from "vitest";
import { deployment, scaleTo, startStack } from "../../support/index.ts";
import { barrier, outage, released, settled } from "../../support/outage.ts";

const rbac = (kind, more) => ({
  apiVersion: "rbac.authorization.k8s.io/v1",
  kind,
  metadata: { name: "reactor" },
  ...more,
});

/** Everything in its own namespace but HorizontalPodAutoscalers, and nothing outside it. */
async function prepare(kube) {
  const apiGroups = ["apps", "batch", "events.k8s.io", "reactor.robbeverhelst.com"];
  await kube.createAll(
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "reactor" } },
    rbac("Role", { rules: [{ apiGroups, resources: ["*"], verbs: ["*"] }] }),
    rbac("RoleBinding", {
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: "reactor" },
      subjects: [{ kind: "ServiceAccount", name: "reactor", namespace: kube.namespace }],
    }),
  );
  return { env: { KUBECONFIG: (await kube.asServiceAccount("reactor")).kubeconfig } };
}

test("a missing permission fails one target, names the setting, and never blocks a release", async () => {
  const stack = await startStack({ prepare });
  const { kube } = stack;
  const elsewhere = await stack.cluster.namespace();
  await elsewhere.create(deployment("far", 1));
  const lab = outage(stack, "near");
  const far = scaleTo({ kind: "Deployment", name: "far", namespace: elsewhere.namespace }, 0);
  const cordon = { type: "kubernetes.cordon", target: { kind: "Node", name: "any" } };
  await lab.shed(2, { actions: [far, cordon, scaleTo("near", 0)] });

  const { message } = await kube.condition("near", "Ready");
  expect(message).toContain(`target Deployment/${elsewhere.namespace}/far not reachable with current RBAC (`);
  expect(message).toMatch(/cluster-wide permissions.*rbac\.allowNodeActions=true/);
  expect(await kube.replicas("near")).toBe(0);

  await stack.worker.restart({ env: { REACTOR_DETECT_HPA: "true" } });
  await outage(stack, "unchecked").shed(2);
  expect((await kube.condition("unchecked", "Ready")).message).toContain("safety.detectHPA");
  expect(await kube.replicas("unchecked")).toBe(2);

  await lab.end();
  expect(await released(kube, "near")).toBe(2);
  await settled(kube, "near", { matching: false });
  await kube.delete("Automation/near");
  await expect.poll(() => kube.find("Automation/near")).toBeUndefined();
});

test("a Reactor leaves alone what one in another namespace holds", async () => {
  const env = { REACTOR_RESYNC_INTERVAL: "200ms" };
  const [owner, bystander] = await Promise.all([startStack({ env }), startStack({ env })]);
  await bystander.kube.create(deployment("lent", 3));
  const lab = outage(owner, "borrower");
  await lab.automate({
    actions: [scaleTo({ kind: "Deployment", name: "lent", namespace: bystander.namespace }, 0)],
  });
  await lab.begin();
  await expect.poll(() => bystander.metric("reactor_arbitrations_total")).toBeGreaterThan(1);
  await lab.end();
  await settled(owner.kube, "borrower", { matching: false });
  await barrier(bystander);
  expect(await released(bystander.kube, "lent")).toBe(3);
  expect(bystander.logs().filter(({ target }) => target?.endsWith("/lent"))).toEqual([]);
});
