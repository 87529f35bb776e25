import picomatch from "picomatch";
import { parseDuration } from "../time.ts";
import type { ConfigurationSpec } from "./resources.ts";

export interface Configuration {
  /** Whether a GlobalConfiguration exists and is loaded. Until then the other fields are the defaults. */
  ready: boolean;
  rescanMs: number;
  protects(namespace: string): boolean;
}

export function configurationOf(spec: ConfigurationSpec | undefined): Configuration {
  const matches = picomatch(spec?.protectedNamespacePatterns ?? ["kube-*", "openshift-*", "gmp-*"]);
  return {
    ready: spec !== undefined,
    rescanMs: parseDuration(spec?.rescanInterval ?? "") || 6 * 3_600_000,
    protects: (namespace) => matches(namespace),
  };
}
