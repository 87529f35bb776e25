import { randomBytes, X509Certificate } from "node:crypto";
import { generate } from "selfsigned";
import type { KubeClient } from "../../infra/kubernetes/client.ts";
import { pathOf } from "../../infra/kubernetes/paths.ts";
import type { Log } from "../../infra/log.ts";

export interface Setup {
  kube: KubeClient;
  namespace: string;
  log: Log;
}

type Values = Record<string, string>;

const SECRETS = { apiVersion: "v1", plural: "secrets" };
const AUTH_KEYS = ["REACTOR_WEBHOOK_TOKEN", "REACTOR_ADMIN_PASSWORD", "REDIS_PASSWORD"];
const DAY_MS = 86_400_000;
const YEAR_MS = 365 * DAY_MS;

export async function readSecret({ kube, namespace }: Setup, name: string) {
  type Secret = { metadata: { resourceVersion: string }; data?: Values };
  const secret = await kube.find<Secret>(pathOf(SECRETS, namespace, name));
  if (!secret) return undefined;
  const values = Object.entries(secret.data ?? {}).map(([key, value]) => [key, atob(value)] as const);
  return { resourceVersion: secret.metadata.resourceVersion, values: Object.fromEntries(values) };
}

export function ensureAuthSecret(setup: Setup, name: string): Promise<void> {
  return complete(setup, name, "Opaque", async (present) => {
    const missing = AUTH_KEYS.filter((key) => !present[key]);
    return Object.fromEntries(missing.map((key) => [key, randomBytes(24).toString("hex")]));
  });
}

/** Self-signed, for ten years. An upgrade in its last year replaces it. */
export function ensureCertificate(setup: Setup, name: string, host: string): Promise<void> {
  return complete(setup, name, "kubernetes.io/tls", async (present): Promise<Values> => {
    if (present["tls.key"] && lastsAYear(present["tls.crt"] ?? "", host)) return {};
    const pair = await generate([{ name: "commonName", value: "reactor-admission" }], {
      keyType: "ec",
      algorithm: "sha256",
      // The API server's clock may be behind this node's.
      notBeforeDate: new Date(Date.now() - DAY_MS),
      notAfterDate: new Date(Date.now() + 10 * YEAR_MS),
      extensions: [
        { name: "extKeyUsage", serverAuth: true },
        { name: "subjectAltName", altNames: [{ type: 2, value: host }] },
      ],
    });
    return { "tls.crt": pair.cert, "tls.key": pair.private, "ca.crt": pair.cert };
  });
}

function lastsAYear(pem: string, host: string): boolean {
  try {
    const certificate = new X509Certificate(pem);
    return certificate.checkHost(host) === host && Date.parse(certificate.validTo) > Date.now() + YEAR_MS;
  } catch {
    return false;
  }
}

/** Creates the Secret, or adds what it lacks. A racing writer makes this fail, and the Job runs it again. */
async function complete(
  setup: Setup,
  name: string,
  type: string,
  lacks: (present: Values) => Promise<Values>,
) {
  const { kube, namespace, log } = setup;
  const existing = await readSecret(setup, name);
  const stringData = await lacks(existing?.values ?? {});
  const keys = Object.keys(stringData);
  if (keys.length === 0) return log.info({ secret: name }, "The Secret is complete");

  if (existing) {
    const metadata = { resourceVersion: existing.resourceVersion };
    await kube.patch(pathOf(SECRETS, namespace, name), { metadata, stringData });
  } else {
    const metadata = { name, labels: { "app.kubernetes.io/part-of": "reactor" } };
    await kube.create(pathOf(SECRETS, namespace), { metadata, type, stringData });
  }
  log.info({ secret: name, keys }, "Generated secret values");
}
