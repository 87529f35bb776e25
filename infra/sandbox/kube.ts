import { Agent, request } from "node:https";
import { text } from "node:stream/consumers";
import { createSecureContext } from "node:tls";
import { parseAllDocuments, stringify } from "yaml";
import { eventually } from "./eventually.ts";

const REQUEST_TIMEOUT_MS = 60_000;
const DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

export interface ClusterAccess {
  url: string;
  /** PEM. */
  ca: string;
  token: string;
}

export interface Manifest {
  apiVersion?: string;
  kind: string;
  metadata: { name?: string; namespace?: string; annotations?: Record<string, string> };
}

/** An object, `Kind/name` or `Kind/namespace/name`. */
export type Ref = Manifest | string;

interface Discovery {
  items: {
    metadata: { name?: string };
    versions: {
      version: string;
      resources?: { resource: string; scope: string; responseKind?: { kind: string } }[];
    }[];
  }[];
}

export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function kubeconfigFor({ url, ca, token }: ClusterAccess): string {
  return stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "sandbox", cluster: { server: url, "certificate-authority-data": btoa(ca) } }],
    users: [{ name: "sandbox", user: { token } }],
    contexts: [{ name: "sandbox", context: { cluster: "sandbox", user: "sandbox" } }],
    "current-context": "sandbox",
  });
}

/** Plays the cluster's user. It shares no code with Reactor's own client, so it can check that one. */
export class Kube {
  readonly access: ClusterAccess;
  /** For objects and refs that name none. */
  readonly namespace: string;
  readonly #agent: Agent;
  readonly #kinds = new Map<string, { apiVersion: string; plural: string; namespaced: boolean }>();

  constructor(access: ClusterAccess, namespace = "default") {
    this.access = access;
    this.namespace = namespace;
    // Given `ca` alone, the agent would parse it again for each connection.
    this.#agent = new Agent({ secureContext: createSecureContext({ ca: access.ca }), keepAlive: true });
  }

  /** Any call. An answer of 300 or more is thrown as an ApiError. */
  request<T>(method: string, path: string, body?: unknown, headers: Record<string, string> = {}): Promise<T> {
    const options = {
      method,
      agent: this.#agent,
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
      headers: {
        authorization: `Bearer ${this.access.token}`,
        "content-type": "application/json",
        "user-agent": "sandbox",
        ...headers,
      },
    };
    return new Promise((resolve, reject) => {
      request(`${this.access.url}${path}`, options, (response) => {
        const { statusCode = 0, headers } = response;
        text(response)
          .then((raw) => (headers["content-type"]?.includes("json") ? JSON.parse(raw) : raw))
          .then((answer) => {
            if (statusCode >= 300) throw new ApiError(statusCode, answer.message ?? answer);
            return answer;
          })
          .then(resolve, reject);
      })
        .on("error", reject)
        .end(typeof body === "string" ? body : JSON.stringify(body));
    });
  }

  /** Refuses unknown fields, as kubectl does. */
  async create<T extends Manifest>(object: T, { dryRun = false } = {}): Promise<T> {
    const path = await this.#collection(object.kind, object.metadata.namespace);
    return this.request("POST", `${path}?fieldValidation=Strict${dryRun ? "&dryRun=All" : ""}`, object);
  }

  /** Creates or updates each document, by server-side apply. Returns once any new kind can be used. */
  async apply(yaml: string): Promise<Manifest[]> {
    const applied: Manifest[] = [];
    for (const document of parseAllDocuments(yaml, { version: "1.1" })) {
      const object = document.toJS();
      if (!object) continue;
      const path = `${await this.#path(object)}?fieldManager=sandbox&force=true&fieldValidation=Strict`;
      applied.push(
        await this.request("PATCH", path, object, { "content-type": "application/apply-patch+yaml" }),
      );
      if (object.kind === "CustomResourceDefinition")
        await eventually(() => this.list(object.spec.names.kind));
    }
    return applied;
  }

  async get<T = Manifest>(ref: Ref, subresource?: string): Promise<T> {
    return this.request("GET", await this.#path(ref, subresource));
  }

  /** Like `get`, but undefined when there is none. */
  find<T = Manifest>(ref: Ref): Promise<T | undefined> {
    return this.get<T>(ref).catch((error) => (error.status === 404 ? undefined : Promise.reject(error)));
  }

  /** `query` takes `labelSelector` and the like, and `namespace`, which is `*` for all. */
  async list<T = Manifest>(kind: string, { namespace, ...query }: Record<string, string> = {}): Promise<T[]> {
    const path = `${await this.#collection(kind, namespace)}?${new URLSearchParams(query)}`;
    const { apiVersion, items } = await this.request<{ apiVersion: string; items: T[] }>("GET", path);
    return items.map((item) => ({ apiVersion, kind, ...item }));
  }

  /** A merge patch, or a JSON patch if it is a list. */
  async patch<T = Manifest>(ref: Ref, patch: object, subresource?: string): Promise<T> {
    const type = `application/${Array.isArray(patch) ? "json" : "merge"}-patch+json`;
    return this.request("PATCH", await this.#path(ref, subresource), patch, { "content-type": type });
  }

  async replace<T extends Manifest>(object: T): Promise<T> {
    return this.request("PUT", await this.#path(object), object);
  }

  async delete(ref: Ref, query: Record<string, string> = {}): Promise<void> {
    await this.request("DELETE", `${await this.#path(ref)}?${new URLSearchParams(query)}`);
  }

  async #path(ref: Ref, subresource?: string): Promise<string> {
    const [kind = "", ...rest] =
      typeof ref === "string" ? ref.split("/") : [ref.kind, ref.metadata.namespace, ref.metadata.name];
    const path = `${await this.#collection(kind, rest.at(-2))}/${rest.at(-1)}`;
    return subresource ? `${path}/${subresource}` : path;
  }

  async #collection(kind: string, namespace = this.namespace): Promise<string> {
    if (!this.#kinds.has(kind)) await this.#discover();
    const resource = this.#kinds.get(kind);
    if (!resource) throw new Error(`The API server has no kind ${kind}`);
    const scope = resource.namespaced && namespace !== "*" ? `/namespaces/${namespace}` : "";
    return `/${resource.apiVersion === "v1" ? "api" : "apis"}/${resource.apiVersion}${scope}/${resource.plural}`;
  }

  /** Named groups come last, so `Event` means the one in events.k8s.io. */
  async #discover(): Promise<void> {
    const read = (root: string) => this.request<Discovery>("GET", root, undefined, { accept: DISCOVERY });
    const groups = (await Promise.all([read("/api"), read("/apis")])).flatMap(({ items }) => items);
    for (const { metadata, versions } of groups) {
      // The preferred version is listed first, and so is written last.
      for (const { version, resources = [] } of versions.toReversed()) {
        const apiVersion = metadata.name ? `${metadata.name}/${version}` : version;
        for (const { resource, scope, responseKind } of resources) {
          const entry = { apiVersion, plural: resource, namespaced: scope === "Namespaced" };
          if (responseKind) this.#kinds.set(responseKind.kind, entry);
        }
      }
    }
  }
}
