import { KubeClient } from "../../infra/kubernetes/client.ts";
import { createLog } from "../../infra/log.ts";
import type { SettingsReader } from "../../infra/settings/reader.ts";
import { readLogSettings, readSettings } from "../../infra/settings/settings.ts";
import { UsageError } from "../../infra/usage-error.ts";
import { ensureConfiguration, trustCertificate } from "../bootstrap/admission.ts";
import { ensureAuthSecret, ensureCertificate, type Setup } from "../bootstrap/secrets.ts";

function required(reader: SettingsReader, name: string): string {
  const value = reader.text(name);
  if (value === undefined) reader.fault(name, "must be set");
  return value ?? "";
}

/** Each reads its settings, and gives the work to do. */
const STEPS: Record<string, (reader: SettingsReader) => (setup: Setup) => Promise<void>> = {
  secrets(reader) {
    const auth = reader.text("BOOTSTRAP_AUTH_SECRET");
    const certificate = reader.text("BOOTSTRAP_CERTIFICATE_SECRET");
    const host = certificate ? required(reader, "BOOTSTRAP_CERTIFICATE_HOST") : "";
    return async (setup) => {
      if (auth) await ensureAuthSecret(setup, auth);
      if (certificate) await ensureCertificate(setup, certificate, host);
    };
  },
  admission(reader) {
    const certificate = required(reader, "BOOTSTRAP_CERTIFICATE_SECRET");
    const webhook = required(reader, "BOOTSTRAP_WEBHOOK");
    return async (setup) => {
      await trustCertificate(setup, certificate, webhook);
      await ensureConfiguration(setup);
    };
  },
};

/** What the chart's hooks run: it makes what a template cannot, and keeps what is already there. */
export async function bootstrap(name: string): Promise<void> {
  const step = Object.hasOwn(STEPS, name) ? STEPS[name] : undefined;
  if (!step) throw new UsageError(`There is no step "${name}": use ${Object.keys(STEPS).join(" or ")}.`);
  const settings = readSettings((reader) => ({
    log: readLogSettings(reader),
    kubeconfig: reader.text("KUBECONFIG"),
    namespace: required(reader, "BOOTSTRAP_NAMESPACE"),
    work: step(reader),
  }));
  const kube = new KubeClient(settings.kubeconfig);
  try {
    await settings.work({ kube, namespace: settings.namespace, log: createLog(settings.log) });
  } finally {
    kube.close();
  }
}
