import { once } from "node:events";
import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import { generate } from "selfsigned";
import { onCleanup, type TestKube } from "../support/index.ts";

/** Someone else's admission webhook. The API server asks it about every update of a target. */
export async function startAdmission(kube: TestKube) {
  const extensions = [{ name: "subjectAltName", altNames: [{ type: 7, ip: "127.0.0.1" }] }];
  const pems = await generate([{ name: "commonName", value: "policy" }], { algorithm: "sha256", extensions });
  const policy = { refusing: false, refusals: 0 };

  const server = createServer({ key: pems.private, cert: pems.cert, keepAliveTimeout: 0 }, (request, reply) =>
    json(request).then(
      ({ apiVersion, kind, request: { uid } }) => {
        if (policy.refusing) policy.refusals++;
        const response = {
          uid,
          allowed: !policy.refusing,
          status: { message: "the policy engine is starting" },
        };
        reply
          .setHeader("content-type", "application/json")
          .end(JSON.stringify({ apiVersion, kind, response }));
      },
      () => reply.destroy(),
    ),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onCleanup(() => server.close().closeAllConnections());

  await kube.create({
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "ValidatingWebhookConfiguration",
    metadata: { name: "policy" },
    webhooks: [
      {
        name: "policy.example.com",
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        timeoutSeconds: 30,
        clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: btoa(pems.cert) },
        rules: [
          {
            apiGroups: ["apps", "batch", "autoscaling", "argoproj.io", "postgresql.cnpg.io"],
            apiVersions: ["*"],
            operations: ["UPDATE"],
            resources: ["*/*"],
          },
        ],
      },
    ],
  });
  return policy;
}
