import { serveStatic } from "@hono/node-server/serve-static";
import type { Queue } from "bullmq";
import { Hono } from "hono";

export const BOARD_PATH = "/queues";

/** The page links to web fonts, and must neither wait for them nor call out in the middle of an outage. */
const WEB_FONTS = /<link[^>]*fonts\.g(oogleapis|static)\.com[^>]*>/g;

/** Bull Board, loaded when someone first looks: most processes never show it. */
export function bullBoard(queues: () => Queue[]): (request: Request) => Promise<Response> {
  let board: Promise<Hono> | undefined;
  return async (request) => {
    board ??= createBoard(queues());
    const response = await (await board).fetch(request);
    if (!response.headers.get("content-type")?.startsWith("text/html")) return response;
    return new Response((await response.text()).replace(WEB_FONTS, ""), response);
  };
}

async function createBoard(queues: Queue[]): Promise<Hono> {
  const [{ createBullBoard }, { BullMQAdapter }, { HonoAdapter }] = await Promise.all([
    import("@bull-board/api"),
    import("@bull-board/api/bullMQAdapter"),
    import("@bull-board/hono"),
  ]);
  const serverAdapter = new HonoAdapter(serveStatic).setBasePath(BOARD_PATH);
  createBullBoard({
    // Read-only, because its Retry button would run a second job beside a key's active one.
    queues: queues.map((queue) => new BullMQAdapter(queue, { readOnlyMode: true })),
    serverAdapter,
    options: { uiConfig: { boardTitle: "Reactor" } },
  });
  return new Hono({ strict: false }).route(BOARD_PATH, serverAdapter.registerPlugin());
}
