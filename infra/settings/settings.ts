import type { Allowlist } from "../../domain/actions/allowlist.ts";
import type { RetryPolicy } from "../../domain/holds/budget.ts";
import { type Parsed, parsed, refused } from "../../domain/parsed.ts";
import type { PowerTiming } from "../../domain/power/next-step.ts";
import { LOG_FORMATS, LOG_LEVELS, type LogSettings } from "../log.ts";
import { UsageError } from "../usage-error.ts";
import { readAllowlist } from "./actions.ts";
import { type Address, type Environment, type Secret, SettingsReader } from "./reader.ts";

/** Reads settings from the environment, and stops with every fault at once. */
export function readSettings<T>(
  read: (reader: SettingsReader) => T,
  environment: Environment = process.env,
): T {
  const reader = new SettingsReader(environment);
  const settings = read(reader);
  const faults = [...new Set(reader.faults)];
  if (faults.length === 1) throw new UsageError(`${faults[0]}.`);
  if (faults.length > 1) {
    throw new UsageError([`${faults.length} settings are wrong:`, ...faults].join("\n  "));
  }
  return settings;
}

export function readLogSettings(reader: SettingsReader): LogSettings {
  return {
    level: reader.choice("LOG_LEVEL", LOG_LEVELS, "info"),
    format: reader.choice("LOG_FORMAT", LOG_FORMATS, process.stdout.isTTY ? "console" : "json"),
  };
}

export interface AdminSettings {
  address: Address;
  password?: Secret;
  /** The prefix that a proxy leaves on each path, such as `/reactor`. It has no slash at its end. */
  basePath?: string;
}

export function readAdminSettings(reader: SettingsReader): AdminSettings {
  return {
    address: reader.address("REACTOR_ADMIN_ADDR", { host: "127.0.0.1", port: 8081 }),
    password: reader.secret("REACTOR_ADMIN_PASSWORD"),
    basePath: reader.parse("REACTOR_ADMIN_BASE_PATH", undefined, parseBasePath),
  };
}

/** These keep working without the prefix, so a prefix that began with one would hide it. */
const ADMIN_ROUTES = ["api", "queues", "healthz", "readyz", "metrics"];

function parseBasePath(text: string): Parsed<string | undefined> {
  const segments = text.split("/").filter(Boolean);
  const [first] = segments;
  if (first === undefined) return parsed(undefined);
  if (!segments.every((segment) => /^(?!\.+$)[\w.~-]+$/.test(segment)))
    return refused(`is "${text}", but must be a path alone, such as /reactor`);
  if (ADMIN_ROUTES.includes(first))
    return refused(`is "${text}", but /${first} is one of Reactor's own routes`);
  return parsed(`/${segments.join("/")}`);
}

export interface NodePowerSettings extends PowerTiming {
  /** Where the Secrets are that say how each machine is reached. */
  namespace: string;
  /** The destinations of edge actions, and those that are for machines alone. */
  allowlist: Allowlist;
  /** This process is on the machines' own network. */
  canBroadcast: boolean;
}

export interface WorkerSettings {
  kubeconfig?: string;
  watchNamespace?: string;
  trustedNamespaces: string[];
  selectorSkipNamespaces: string[];
  detectHpa: boolean;
  dryRun: boolean;
  /** `resize` implies `guards`. */
  guards: boolean;
  resize: boolean;
  /** Undefined while machines may not be switched off. */
  nodePower?: NodePowerSettings;
  retry: RetryPolicy;
  resyncMs: number;
  concurrency: number;
  maxObservationAgeMs(provider: string): number | undefined;
}

const MAX_AGE_SUFFIX = "_MAX_OBSERVATION_AGE";

const NAMESPACE = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;

/** The API server lists a namespace that cannot exist as empty, so a worker would be ready and do nothing. */
function readNamespaces(reader: SettingsReader) {
  const watchNamespace = reader.parse("WATCH_NAMESPACE", undefined, (text) =>
    NAMESPACE.test(text)
      ? parsed(text)
      : refused(`is "${text}", but must be the name of one namespace, or unset for all`),
  );
  const trustedNamespaces = reader.list("REACTOR_TRUSTED_NAMESPACES", ["*"]);
  for (const entry of trustedNamespaces.filter((name) => name !== "*" && !NAMESPACE.test(name)))
    reader.fault(
      "REACTOR_TRUSTED_NAMESPACES",
      `has the entry "${entry}", which is neither a namespace nor *`,
    );
  return { watchNamespace, trustedNamespaces };
}

/** If the power returns during a shutdown, the machine stays off until the next look. */
const LONGEST_POWER_POLL_MS = 5_000;

function readNodePower(reader: SettingsReader): NodePowerSettings | undefined {
  if (!reader.boolean("REACTOR_NODE_POWER")) return undefined;
  const namespace = reader.parse("REACTOR_NODE_POWER_NAMESPACE", reader.text("WATCH_NAMESPACE"), (text) =>
    NAMESPACE.test(text) ? parsed(text) : refused(`is "${text}", but must be the name of one namespace`),
  );
  if (!namespace && !reader.text("REACTOR_NODE_POWER_NAMESPACE"))
    reader.fault(
      "REACTOR_NODE_POWER_NAMESPACE",
      "must name the namespace with the machines' Secrets, as REACTOR_NODE_POWER is on and WATCH_NAMESPACE is unset",
    );
  const pollMs = reader.duration("REACTOR_NODE_POWER_POLL_INTERVAL", 2_000, Infinity);
  if (pollMs > LONGEST_POWER_POLL_MS)
    reader.fault("REACTOR_NODE_POWER_POLL_INTERVAL", `must be at most ${LONGEST_POWER_POLL_MS / 1_000}s`);
  const shutdownMs = reader.duration("REACTOR_NODE_POWER_SHUTDOWN_TIMEOUT", 600_000);
  const bootMs = reader.duration("REACTOR_NODE_POWER_BOOT_TIMEOUT", 600_000);
  const allowlist = [
    ...readAllowlist(reader),
    ...readAllowlist(reader, "REACTOR_NODE_POWER_ALLOWED_DESTINATIONS"),
  ];
  const canBroadcast = reader.boolean("REACTOR_NODE_POWER_BROADCAST", true);
  return namespace ? { namespace, allowlist, canBroadcast, pollMs, shutdownMs, bootMs } : undefined;
}

/** Globs of the namespaces that a `namespaceSelector` never finds. */
export const readSkippedNamespaces = (reader: SettingsReader): string[] =>
  reader.list("REACTOR_SELECTOR_SKIP_NAMESPACES", ["kube-*", "longhorn-system", "flux-system", "argocd"]);

export function readWorkerSettings(reader: SettingsReader): WorkerSettings {
  const resize = reader.boolean("REACTOR_RESIZE");
  const maxAges = new Map(
    reader.namesEndingWith(MAX_AGE_SUFFIX).map((name) => {
      const unbounded = /^0+[a-z]*$/i.test(reader.text(name) ?? "");
      return [name, unbounded ? undefined : reader.duration(name, undefined, Infinity)];
    }),
  );
  return {
    kubeconfig: reader.text("KUBECONFIG"),
    ...readNamespaces(reader),
    selectorSkipNamespaces: readSkippedNamespaces(reader),
    detectHpa: reader.boolean("REACTOR_DETECT_HPA"),
    dryRun: reader.boolean("REACTOR_DRY_RUN"),
    guards: reader.boolean("REACTOR_GUARDS") || resize,
    resize,
    nodePower: readNodePower(reader),
    retry: {
      baseMs: reader.duration("REACTOR_RETRY_BASE", 2_000),
      attempts: reader.count("REACTOR_RETRY_ATTEMPTS", 5),
      releaseRestMs: reader.duration("REACTOR_RELEASE_RETRY_INTERVAL", 300_000),
    },
    resyncMs: reader.duration("REACTOR_RESYNC_INTERVAL", 15_000),
    concurrency: reader.count("REACTOR_CONCURRENCY", 16),
    maxObservationAgeMs: (provider) =>
      maxAges.get(provider.toUpperCase().replaceAll("-", "_") + MAX_AGE_SUFFIX),
  };
}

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
