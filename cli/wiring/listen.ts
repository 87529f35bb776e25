import { once } from "node:events";
import { createServer, type RequestListener, type Server, type ServerOptions } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { getRequestListener } from "@hono/node-server";
import type { Hono } from "hono";
import { type Log, messageOf } from "../../infra/log.ts";
import type { Address } from "../../infra/settings/reader.ts";
import { within } from "../../infra/timing.ts";

/** A sender that trickles its request must not keep a connection for long. */
const LIMITS = { headersTimeout: 10_000, requestTimeout: 20_000, connectionsCheckingInterval: 1_000 };
/** Longer than a proxy keeps an idle connection, so that it never sends a delivery down one that is closing. */
const KEEP_ALIVE_MS = 75_000;
const LINGER_MS = 1_000;
const CLOSING_MS = 3_000;

/** Serves an app, and gives the function that stops it. `setting` is the variable that chose the address. */
export async function listen(
  app: Hono,
  { host, port }: Address,
  setting: string,
  log: Log,
  create: (options: ServerOptions, listener: RequestListener) => Server = createServer,
) {
  const server = create({ ...LIMITS, keepAliveTimeout: KEEP_ALIVE_MS }, getRequestListener(app.fetch));
  server.on("connection", closeGently);
  await once(server.listen(port, host), "listening").catch((error) => {
    throw new Error(
      `Cannot listen on ${host}:${port} (${messageOf(error)}); set ${setting} to a free address.`,
    );
  });
  log.info({ setting, address: `${host}:${(server.address() as AddressInfo).port}` }, "listening");
  return async () => {
    const idle = setInterval(() => server.closeIdleConnections(), 50);
    await within(CLOSING_MS, once(server.close(), "close"));
    clearInterval(idle);
    server.closeAllConnections();
  };
}

/** Node closes at once after a last answer. With a body still arriving, that resets the sender before it reads why. */
function closeGently(socket: Socket): void {
  socket.destroySoon = () => {
    socket.end(() => setTimeout(() => socket.destroy(), LINGER_MS).unref());
  };
}
