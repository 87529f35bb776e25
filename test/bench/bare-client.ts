import http from "node:http";
import https from "node:https";
import { createInterface } from "node:readline";
import { onCleanup } from "../support/index.ts";
import { ANNOTATION_PREFIX } from "../support/kube.ts";

/** Sends one request and discards the answer. */
export function send(url: string, options, body?: string): Promise<void> {
  return new Promise((resolve, reject) => {
    const request = (url.startsWith("https") ? https : http).request(url, options, (response) => {
      response
        .resume()
        .on("end", () =>
          response.statusCode < 300 ? resolve() : reject(new Error(`${url}: ${response.statusCode}`)),
        );
    });
    request.on("error", reject).end(body);
  });
}

export async function inParallel(items, concurrency: number, work) {
  const queue = [...items].reverse();
  const lane = async () => {
    while (queue.length > 0) await work(queue.pop());
  };
  await Promise.all(Array.from({ length: concurrency }, lane));
}

/** The floor: Reactor's two writes to a Deployment, over kept-alive connections, with nothing decided or stored. */
export function bareClient({ access, namespace }) {
  const agent = new https.Agent({ ca: access.ca, keepAlive: true });
  onCleanup(() => agent.destroy());
  const authorization = `Bearer ${access.token}`;
  const options = {
    method: "PATCH",
    agent,
    headers: { authorization, "content-type": "application/merge-patch+json" },
  };
  const collection = `${access.url}/apis/apps/v1/namespaces/${namespace}/deployments`;
  const annotate = (name, values) => {
    const names = ["baseline-replicas", "claimed-at", "claimed-by"].map((each) => ANNOTATION_PREFIX + each);
    const annotations = Object.fromEntries(names.map((each, at) => [each, values[at] ?? null]));
    return send(`${collection}/${name}`, options, JSON.stringify({ metadata: { annotations } }));
  };
  const scale = (name, replicas) =>
    send(`${collection}/${name}/scale`, options, JSON.stringify({ spec: { replicas } }));

  return {
    async shed(name: string) {
      await annotate(name, ["1", new Date().toISOString(), `${namespace}/${name}`]);
      await scale(name, 0);
    },
    async restore(name: string) {
      await scale(name, 1);
      await annotate(name, []);
    },
  };
}

/** Follows a collection, by default a namespace's Deployments. `untilDown(n)` gives the moment at which n are down. */
export async function watchLevels(
  kube,
  path = `/apis/apps/v1/namespaces/${kube.namespace}/deployments`,
  isDown = ({ spec }) => spec.replicas === 0,
) {
  const { access } = kube;
  let version = (await kube.request("GET", `${path}?limit=1`)).metadata.resourceVersion;
  const down = new Set();
  let check = () => {};
  let request;

  // The server drops a watcher that falls behind.
  const follow = () => {
    const options = { ca: access.ca, headers: { authorization: `Bearer ${access.token}` } };
    request = https.get(`${access.url}${path}?watch=1&resourceVersion=${version}`, options, (response) => {
      response.on("end", follow);
      createInterface(response)
        .on("error", () => {})
        .on("line", (line) => {
          const { object } = JSON.parse(line);
          const { metadata } = object;
          version = metadata.resourceVersion;
          if (isDown(object)) down.add(metadata.name);
          else down.delete(metadata.name);
          check();
        });
    });
    request.on("error", () => {});
  };
  follow();
  onCleanup(() => request.destroy());

  const until = (reached) =>
    new Promise<number>((resolve) => {
      check = () => reached() && resolve(performance.now());
      check();
    });
  return {
    untilDown: (count: number) => until(() => down.size >= count),
    untilAllUp: () => until(() => down.size === 0),
  };
}
