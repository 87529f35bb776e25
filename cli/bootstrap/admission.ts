import { CONFIGURATION_NAME, globalConfigurationResource } from "../../domain/guards/resources.ts";
import { API_GROUP, API_VERSION } from "../../domain/resources/names.ts";
import { isConflict } from "../../infra/kubernetes/errors.ts";
import { pathOf } from "../../infra/kubernetes/paths.ts";
import { readSecret, type Setup } from "./secrets.ts";

const WEBHOOKS = { apiVersion: "admissionregistration.k8s.io/v1", plural: "mutatingwebhookconfigurations" };

/** Tells the API server which certificate the workers show. */
export async function trustCertificate(setup: Setup, secret: string, configuration: string): Promise<void> {
  const values = (await readSecret(setup, secret))?.values;
  const authority = values?.["ca.crt"] || values?.["tls.crt"];
  if (!authority) {
    throw new Error(
      `There is no Secret ${secret} with a tls.crt: create it, or unset resize.existingSecret.`,
    );
  }
  const webhooks = [{ name: `pods.${API_GROUP}`, clientConfig: { caBundle: btoa(authority) } }];
  await setup.kube.patch(pathOf(WEBHOOKS, undefined, configuration), { webhooks }, { type: "strategic" });
  setup.log.info({ configuration }, "The webhook's caBundle is set");
}

/** Admission patches nothing without it. Once it exists it is the user's. */
export async function ensureConfiguration({ kube, log }: Setup): Promise<void> {
  const { kind, plural } = globalConfigurationResource;
  const object = { apiVersion: API_VERSION, kind, metadata: { name: CONFIGURATION_NAME }, spec: {} };
  try {
    await kube.create(pathOf({ apiVersion: API_VERSION, plural }), object);
    log.info({ configuration: CONFIGURATION_NAME }, "Created the GlobalConfiguration");
  } catch (error) {
    if (!isConflict(error)) throw error;
  }
}
