import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { createSecureContext } from "node:tls";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { type ExecCredential, runExecPlugin } from "./exec-plugin.ts";
import type { KubeAccess } from "./kubeconfig.ts";

/** The options of a request that say how to connect, and as whom. */
export interface Connection {
  agent: http.Agent;
  headers: Record<string, string>;
  auth?: string;
}

const REFRESH_MS = 30_000;

/**
 * The library opens a TLS connection for every call, which triples a write's latency.
 * This takes its credentials, keeps up with their rotation, and keeps the connections.
 */
export class Credentials {
  readonly #access: KubeAccess;
  readonly #library: KubeConfig;
  #connection?: Promise<Connection>;
  /** What `#connection` gave. Undefined while that is still being read. */
  #latest?: { connection: Connection; readAt: number };
  #pool?: { agent: http.Agent; identity: string };
  #token: string | undefined;
  #fromPlugin?: ExecCredential;

  constructor(access: KubeAccess) {
    this.#access = access;
    this.#library = libraryConfig(access);
    this.#token = access.user.token || undefined;
  }

  connection(): Promise<Connection> {
    if (this.#latest && performance.now() - this.#latest.readAt > REFRESH_MS) this.#forget();
    this.#connection ??= this.#read().then(
      (connection) => {
        this.#latest = { connection, readAt: performance.now() };
        return connection;
      },
      (error) => {
        this.#forget();
        throw error;
      },
    );
    return this.#connection;
  }

  /** After a 401: has the credentials read afresh, once for all the requests that were refused together. */
  expire(refused: Connection): void {
    if (this.#latest?.connection !== refused) return;
    this.#fromPlugin = undefined;
    this.#forget();
  }

  close(): void {
    this.#pool?.agent.destroy();
  }

  #forget(): void {
    this.#connection = undefined;
    this.#latest = undefined;
  }

  async #read(): Promise<Connection> {
    const ownToken = this.#readToken();
    const plugin = ownToken ? undefined : await this.#askPlugin();
    const options: https.RequestOptions = { headers: {} };
    await this.#library.applyToHTTPSOptions(options);
    const { ca, rejectUnauthorized, servername } = options;
    const [cert, key] = [plugin?.clientCertificateData || options.cert, plugin?.clientKeyData || options.key];
    const identity = [ca, cert, key].join();
    if (this.#pool?.identity !== identity) {
      const { server, "proxy-url": proxyUrl } = this.#access.cluster;
      const Agent = server.startsWith("http:") ? http.Agent : https.Agent;
      // The authority is trusted even if it is an intermediate without its root, as kubectl does.
      const allowPartialTrustChain = ca !== undefined;
      // Made once, or the agent would parse the certificates again for each connection.
      const secureContext = createSecureContext({ ca, cert, key, allowPartialTrustChain });
      const tls = { secureContext, servername, ...(rejectUnauthorized === false && { rejectUnauthorized }) };
      const agent = proxyUrl
        ? (options.agent as https.Agent)
        : new Agent({ keepAlive: true, keepAliveMsecs: 5_000 });
      Object.assign((agent as https.Agent).options, tls);
      this.#pool = { agent, identity };
    }
    const token = ownToken || plugin?.token;
    return {
      agent: this.#pool.agent,
      headers: {
        ...(options.headers as Record<string, string>),
        ...(token && { Authorization: `Bearer ${token}` }),
      },
      auth: options.auth ?? undefined,
    };
  }

  /** The file outranks an inline token. While it is being replaced, the last token stands. */
  #readToken(): string | undefined {
    const { tokenFile } = this.#access.user;
    if (!tokenFile) return this.#token;
    try {
      this.#token = readFileSync(tokenFile, "utf8").trim() || this.#token;
    } catch (error) {
      if (!this.#token) throw error;
    }
    if (!this.#token) throw new Error(`the token file ${tokenFile} is empty`);
    return this.#token;
  }

  /** A plugin's credential is good until it expires or is refused. */
  async #askPlugin(): Promise<ExecCredential | undefined> {
    const { user, cluster } = this.#access;
    if (!user.exec) return undefined;
    const hasExpired = Date.parse(this.#fromPlugin?.expirationTimestamp ?? "") <= Date.now();
    if (!this.#fromPlugin || hasExpired) this.#fromPlugin = await runExecPlugin(user.exec, cluster);
    return this.#fromPlugin;
  }
}

/**
 * The library keeps certificates, proxies and auth providers. It is not given tokens or a plugin: it knows
 * neither `tokenFile` nor KUBERNETES_EXEC_INFO, and goes on sending a credential that has been refused.
 */
function libraryConfig({ cluster, user }: KubeAccess): KubeConfig {
  const name = "current";
  // It refuses plain HTTP, as to `kubectl proxy`, without this.
  const plain = cluster.server.startsWith("http:") && { "insecure-skip-tls-verify": true };
  const config = new KubeConfig();
  config.loadFromString(
    JSON.stringify({
      "current-context": name,
      contexts: [{ name, context: { cluster: name, user: name } }],
      clusters: [{ name, cluster: { ...cluster, ...plain } }],
      users: [{ name, user: { ...user, token: undefined, "token-file": undefined, exec: undefined } }],
    }),
  );
  return config;
}
