import { connect } from "node:net";
import { connectRedis, freePort, ROOT, startServer, startStack } from "../support/index.ts";
import { benchCluster, percentile } from "./fleet.ts";

const CONNECTIONS = 32;
const REQUESTS = 20_000;
const ROUNDS = 5;
const bodyOf = (index: number) => JSON.stringify({ event: "ONBATT", ups: `rack${index}@nas` });

const emptyHandler = (port: number) => `
  import { serve } from "@hono/node-server";
  import { Hono } from "hono";
  const app = new Hono().post("*", (context) => context.json({ accepted: true }, 202));
  serve({ fetch: app.fetch, hostname: "127.0.0.1", port: ${port} });`;

/** Requests a second. Raw sockets, so that the sender takes as little of the machine as it can. */
async function throughput(port: number, token: string, repeats: boolean) {
  const head = ["POST /webhooks/nut HTTP/1.1", "Host: 127.0.0.1", `Authorization: Bearer ${token}`];
  let left = REQUESTS;
  const request = (body = bodyOf(repeats ? 0 : left)) =>
    `${[...head, `Content-Length: ${body.length}`].join("\r\n")}\r\n\r\n${body}`;
  const lane = () =>
    new Promise((resolve, reject) => {
      const socket = connect(port, "127.0.0.1").setNoDelay().setEncoding("latin1");
      const next = () => (left-- > 0 ? socket.write(request()) : socket.end(resolve));
      socket.on("connect", next).on("error", reject);
      socket.on("data", (answer) => {
        if (answer.startsWith("HTTP/") && !answer.startsWith("HTTP/1.1 202")) reject(new Error(answer));
        else if (answer.endsWith("}")) next();
      });
    });
  const from = performance.now();
  await Promise.all(Array.from({ length: CONNECTIONS }, lane));
  return REQUESTS / ((performance.now() - from) / 1_000);
}

/** Deliveries that one ingest process stores, against a Hono handler that does nothing. No worker runs. */
export async function measureIngest({ repeats }: { repeats: boolean }) {
  const stack = await startStack({ workers: 0, cluster: await benchCluster() });
  const redis = connectRedis(stack.redis.url);
  const emptyPort = await freePort();
  const empty = startServer(process.execPath, ["--input-type=module", "-e", emptyHandler(emptyPort)], {
    cwd: ROOT,
  });
  await empty.waitUntil(() => fetch(`http://127.0.0.1:${emptyPort}`).then(() => true));

  const [reactor, bare] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    reactor.push(
      await throughput(
        Number(new URL(stack.ingest.ingestUrl).port),
        stack.env.REACTOR_WEBHOOK_TOKEN,
        repeats,
      ),
    );
    await redis.flushall();
    bare.push(await throughput(emptyPort, "none", repeats));
  }
  await Promise.all([stack.stop(), empty.kill()]);
  return { reactor: percentile(reactor, 0.5), bare: percentile(bare, 0.5) };
}
