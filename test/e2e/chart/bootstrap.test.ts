import { X509Certificate } from "node:crypto";
import { describe, test } from "vitest";
import { runReactor, sharedCluster } from "../../support/index.ts";
import { releaseIn } from "../../support/release.ts";

async function setUp() {
  const kube = await (await sharedCluster()).namespace();
  const env = { KUBECONFIG: kube.kubeconfig, BOOTSTRAP_NAMESPACE: kube.namespace };
  const bootstrap = (step, more) => runReactor(["bootstrap", step], { env: { ...env, ...more } });
  return { kube, bootstrap, secret: releaseIn(kube).secret };
}

describe.concurrent("reactor bootstrap", () => {
  test("it adds what a Secret lacks, keeps the rest, and logs no value", async ({ expect }) => {
    const { kube, bootstrap, secret } = await setUp();
    const stringData = { REACTOR_WEBHOOK_TOKEN: "mine" };
    await kube.create({ apiVersion: "v1", kind: "Secret", metadata: { name: "auth" }, stringData });
    const { stdout } = await bootstrap("secrets", { BOOTSTRAP_AUTH_SECRET: "auth" });
    const values = await secret("auth");
    const random = expect.stringMatching(/^[0-9a-f]{48}$/);
    expect(values).toEqual({ ...stringData, REACTOR_ADMIN_PASSWORD: random, REDIS_PASSWORD: random });
    expect(stdout).not.toContain(values.REDIS_PASSWORD);
  });

  test("it replaces a certificate that is for another host", async ({ expect }) => {
    const { bootstrap, secret } = await setUp();
    for (const host of ["old.power.svc", "new.power.svc"]) {
      await bootstrap("secrets", { BOOTSTRAP_CERTIFICATE_SECRET: "tls", BOOTSTRAP_CERTIFICATE_HOST: host });
      expect(new X509Certificate((await secret("tls"))["tls.crt"]).subjectAltName).toBe(`DNS:${host}`);
    }
  });

  test("a missing certificate is named", async ({ expect }) => {
    const { bootstrap } = await setUp();
    const result = await bootstrap("admission", {
      BOOTSTRAP_CERTIFICATE_SECRET: "tls",
      BOOTSTRAP_WEBHOOK: "any",
    });
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("no Secret tls") });
  });
});
