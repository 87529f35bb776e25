import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { Agent, request } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { createSecureContext } from "node:tls";
import { sharedCluster } from "./cluster.ts";
import { onCleanup, scratchFolder } from "./index.ts";
import { type StackOptions, startStack } from "./stack.ts";

const TARGET_WRITE =
  /\/(deployments|statefulsets|cronjobs|daemonsets|rollouts|clusters|horizontalpodautoscalers|applications|nodes)\/\w+/;

export interface ProxyOptions {
  /** Takes `resourceVersion` out of every write to a target, to show that the checker notices. */
  dropPrecondition?: boolean;
  onWrite?: (summary: string) => void;
  onRequest?: (line: string) => void;
}

/** One worker's way to the real API server. It forwards everything, until a fault tells it otherwise. */
export async function startApiProxy(
  { url, ca, token },
  { dropPrecondition, onWrite, onRequest }: ProxyOptions = {},
) {
  const agent = new Agent({ secureContext: createSecureContext({ ca }), keepAlive: true });
  const watches = new Set<() => void>();
  let trap: (() => Promise<unknown>) | undefined;
  let cutOff = false;
  let writing = 0;
  const faults = new Set<{ pattern: RegExp; answer: number | "hang"; hits: number; over: Promise<void> }>();

  async function forward(incoming, response) {
    const { method, url: path, headers } = incoming;
    let body = await text(incoming);
    if (cutOff) return response.destroy();
    onRequest?.(`${method} ${path}`);
    const fault = [...faults].find(({ pattern }) => pattern.test(`${method} ${path}`));
    if (fault) {
      fault.hits++;
      if (fault.answer !== "hang") return response.writeHead(fault.answer).end("injected by the test");
      // It never arrives, so that no write lands long after its sender has given up.
      return fault.over.then(() => response.destroy());
    }
    if (method === "PATCH") {
      writing++;
      response.on("close", () => writing--);
    }
    if (method === "PATCH" && TARGET_WRITE.test(path)) {
      if (dropPrecondition) body = body.replace(/"resourceVersion":"\d+",?/, "");
      const sprung = trap;
      trap = undefined;
      await sprung?.();
    }
    const { accept, "content-type": type = "application/json" } = headers;
    const options = {
      method,
      agent,
      headers: { accept, "content-type": type, authorization: `Bearer ${token}` },
    };
    const upstream = request(url + path, options, (answer) => {
      if (method === "PATCH") onWrite?.(`${summarize(path, body)}: ${answer.statusCode}`);
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.on("error", hangUp).pipe(response);
      if (!path.includes("watch=true")) return;
      const silence = () => {
        silent = true;
        answer.unpipe(response).resume();
      };
      watches.add(silence);
      response.on("close", () => watches.delete(silence) && upstream.destroy());
    });
    let silent = false;
    const hangUp = () => silent || response.destroy();
    upstream.on("error", hangUp).end(body);
  }

  const server = createServer({ keepAliveTimeout: 0 }, (incoming, response) =>
    forward(incoming, response).catch(() => response.destroy()),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onCleanup(() => {
    server.close().closeAllConnections();
    agent.destroy();
  });

  return {
    kubeconfig: writeKubeconfig(`http://127.0.0.1:${server.address().port}`),
    isWriting: () => writing > 0,
    /** The watches that are open now stay open, and never hear anything again. */
    silenceWatches() {
      for (const silence of watches) silence();
    },
    /** Answers requests whose `METHOD path` matches with a status, or not at all, until `end` is called. */
    fail(pattern: RegExp, answer: number | "hang") {
      let finish = () => {};
      const fault = {
        pattern,
        answer,
        hits: 0,
        over: new Promise<void>((resolve) => {
          finish = resolve;
        }),
      };
      faults.add(fault);
      return {
        hits: () => fault.hits,
        end() {
          faults.delete(fault);
          finish();
        },
      };
    },
    cutOff(isCutOff: boolean) {
      cutOff = isCutOff;
      if (isCutOff) server.closeAllConnections();
    },
    /** Runs when the next write to a target arrives, which goes on only once it has finished. */
    beforeNextWrite(spring: typeof trap) {
      trap = spring;
    },
  };
}

function summarize(path: string, body: string): string {
  const { metadata, spec, status } = JSON.parse(body);
  const { matching, transition, observedState, occurrences } = status ?? {};
  const owed = occurrences?.map(({ transition, levels, sends }) => [transition, levels, sends?.[0]?.begun]);
  const change = status
    ? { matching, transition, observedState, owed }
    : { ...metadata, managedFields: undefined, ...spec };
  const summary = JSON.stringify(change).replaceAll("reactor.robbeverhelst.com/", "");
  return `${path.split("?")[0].split("/").slice(7).join("/")} ${summary}`;
}

function writeKubeconfig(server: string): string {
  const path = join(scratchFolder(), "kubeconfig");
  const config = {
    clusters: [{ name: "proxy", cluster: { server, "insecure-skip-tls-verify": true } }],
    users: [{ name: "proxy", user: {} }],
    contexts: [{ name: "proxy", context: { cluster: "proxy", user: "proxy" } }],
    "current-context": "proxy",
  };
  writeFileSync(path, JSON.stringify(config));
  return path;
}

/** A stack whose processes reach the API server through one proxy. `requests` has each one's `METHOD path`. */
export async function startProxiedStack({ env = {}, ...options }: StackOptions = {}) {
  const requests: string[] = [];
  const { access } = options.cluster ?? (await sharedCluster());
  const proxy = await startApiProxy(access, { onRequest: (line) => requests.push(line) });
  const stack = await startStack({ ...options, env: { KUBECONFIG: proxy.kubeconfig, ...env } });
  return { ...stack, proxy, requests };
}
