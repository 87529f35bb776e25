import type { Address, SettingsReader } from "./reader.ts";

export interface AdmissionSettings {
  address: Address;
  /** Holds `tls.crt` and `tls.key`. */
  certDir: string;
}

/** Undefined while pod admission is off. */
export function readAdmissionSettings(read: SettingsReader, resize: boolean): AdmissionSettings | undefined {
  const address = read.address("REACTOR_ADMISSION_ADDR", undefined);
  const certDir = read.text("REACTOR_ADMISSION_CERT_DIR");
  if (!address) return undefined;
  if (!resize) read.fault("REACTOR_ADMISSION_ADDR", "is set, but admission needs REACTOR_RESIZE=true");
  if (certDir) return { address, certDir };
  read.fault(
    "REACTOR_ADMISSION_CERT_DIR",
    "must name the folder with tls.crt and tls.key, as admission is on",
  );
  return undefined;
}
