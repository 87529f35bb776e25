import { existsSync, readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { homedir } from "node:os";
import { join } from "node:path";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { messageOf } from "../log.ts";
import { UsageError } from "../usage-error.ts";

export interface Connection {
  agent: http.Agent;
  headers: Record<string, string>;
  auth?: string;
}

const REFRESH_MS = 30_000;

export function loadKubeConfig(kubeconfig: string | undefined): KubeConfig {
  const config = new KubeConfig();
  const inCluster = kubeconfig === undefined && process.env.KUBERNETES_SERVICE_HOST !== undefined;
  const paths = (kubeconfig ?? join(homedir(), ".kube", "config")).split(":").filter(Boolean);
  try {
    if (inCluster) config.loadFromCluster();
    else {
      const files = paths.filter((path) => existsSync(path));
      // As kubectl does, pass over an empty file, which the library cannot read.
      const [first, ...others] = files.filter((path) => readFileSync(path, "utf8").trim() !== "");
      if (first === undefined) throw new Error(files.length > 0 ? "it is empty" : "there is no such file");
      config.loadFromFile(first);
      for (const path of others) {
        const other = new KubeConfig();
        other.loadFromFile(path);
        config.mergeConfig(other, true);
      }
    }
    if (!config.getCurrentCluster()) throw new Error("it has no current context");
    return config;
  } catch (error) {
    // A YAML error goes on to quote the file, which holds credentials.
    const [cause] = messageOf(error).split("\n");
    throw new UsageError(
      `Cannot use the kubeconfig ${paths.join(":")}: ${cause}; set KUBECONFIG to one that works.`,
    );
  }
}

/**
 * The library opens a TLS connection for every call, which triples a write's latency.
 * This takes its credentials, keeps up with their rotation, and keeps the connections.
 */
export class Credentials {
  readonly #config: KubeConfig;
  #connection?: Promise<Connection>;
  #readAt = 0;
  #pool?: { agent: http.Agent; identity: string };

  constructor(config: KubeConfig) {
    this.#config = config;
  }

  connection(): Promise<Connection> {
    if (!this.#connection || performance.now() - this.#readAt > REFRESH_MS) {
      this.#readAt = performance.now();
      this.#connection = this.#read();
      this.#connection.catch(() => this.expire());
    }
    return this.#connection;
  }

  expire(): void {
    this.#connection = undefined;
  }

  close(): void {
    this.#pool?.agent.destroy();
  }

  async #read(): Promise<Connection> {
    const options: https.RequestOptions = { headers: {} };
    await this.#config.applyToHTTPSOptions(options);
    const { ca, cert, key, rejectUnauthorized, servername } = options;
    const identity = [ca, cert, key].join();
    if (this.#pool?.identity !== identity) {
      const cluster = this.#config.getCurrentCluster();
      const Agent = cluster?.server.startsWith("http:") ? http.Agent : https.Agent;
      const tls = { ca, cert, key, servername, ...(rejectUnauthorized === false && { rejectUnauthorized }) };
      const agent = cluster?.proxyUrl
        ? (options.agent as http.Agent)
        : new Agent({ ...tls, keepAlive: true, keepAliveMsecs: 5_000 });
      this.#pool = { agent, identity };
    }
    const headers = options.headers as Record<string, string>;
    return { agent: this.#pool.agent, headers, auth: options.auth ?? undefined };
  }
}
