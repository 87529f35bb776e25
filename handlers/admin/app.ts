import type { Queue } from "bullmq";
import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import type { Registry } from "prom-client";
import { type Log, messageOf } from "../../infra/log.ts";
import type { AdminSettings } from "../../infra/settings/settings.ts";
import { adminAccess } from "./access.ts";
import { BOARD_PATH, bullBoard } from "./board.ts";

export interface AdminDeps {
  settings: AdminSettings;
  log: Log;
  registry: Registry;
  /** Undefined when ready. */
  whyNotReady(): Promise<string | undefined>;
  queues(): Queue[];
  /** A worker's overview page and `/api`. */
  workerRoutes?: Hono;
}

/** The admin port of every role. */
export function adminApp({ settings, log, registry, whyNotReady, queues, workerRoutes }: AdminDeps): Hono {
  const app = new Hono({ strict: false });
  app.get("/healthz", (context) => context.text("ok\n"));
  app.get("/readyz", async (context) => {
    const reason = await whyNotReady();
    return reason === undefined ? context.text("ok\n") : context.text(`${reason}\n`, 503);
  });
  app.get("/metrics", async (context) =>
    context.body(await registry.metrics(), 200, { "content-type": registry.contentType }),
  );

  app.use(adminAccess(settings));
  const board = bullBoard(queues);
  app.all(`${BOARD_PATH}/*`, ({ req }) => board(req.raw));
  if (workerRoutes) app.route("/", workerRoutes);

  app.notFound((context) => {
    const hint = workerRoutes
      ? ""
      : ` This is an ingest process: it has ${BOARD_PATH}, and workers have the rest.`;
    return context.json({ error: `No such route.${hint}` }, 404);
  });
  app.onError((error, context) => {
    if (error instanceof HTTPException) return error.getResponse();
    log.warn({ path: context.req.path, error: messageOf(error) }, "an admin request failed");
    return context.json({ error: messageOf(error) }, 500);
  });
  return app;
}
