import { readFileSync } from "node:fs";
import { createServer, type Server } from "node:https";
import { join } from "node:path";
import { createSecureContext } from "node:tls";
import { type AdmissionDeps, admissionApp } from "../../handlers/admission/app.ts";
import { messageOf } from "../../infra/log.ts";
import type { AdmissionSettings } from "../../infra/settings/settings.ts";
import { listen } from "./listen.ts";

const CERTIFICATE_CHECK_MS = 1_000;

/** Serves pod admission over HTTPS. A missing or broken certificate stops nothing else: pods then start unsized. */
export async function serveAdmission({ address, certDir }: AdmissionSettings, deps: AdmissionDeps) {
  const { log } = deps;
  let server: Server | undefined;
  const close = await listen(
    admissionApp(deps),
    address,
    "REACTOR_ADMISSION_ADDR",
    log,
    (options, listener) => {
      server = createServer(options, listener);
      return server;
    },
  );
  let loaded: string | undefined;
  let complaint: string | undefined;

  function loadCertificate(): void {
    try {
      const [cert, key] = ["tls.crt", "tls.key"].map((name) => readFileSync(join(certDir, name), "utf8"));
      if (cert === loaded) return;
      // Halfway through a rotation the two do not match. Trying them apart keeps the old pair in service.
      createSecureContext({ cert, key });
      server?.setSecureContext({ cert, key });
      [loaded, complaint] = [cert, undefined];
      log.info({ certDir }, "admission certificate loaded");
    } catch (error) {
      if (complaint === messageOf(error)) return;
      complaint = messageOf(error);
      log.warn({ certDir, error: complaint }, "admission certificate cannot be loaded");
    }
  }

  loadCertificate();
  const timer = setInterval(loadCertificate, CERTIFICATE_CHECK_MS);
  return {
    async close(): Promise<void> {
      clearInterval(timer);
      await close();
    },
  };
}
