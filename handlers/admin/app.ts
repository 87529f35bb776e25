import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import type { Registry } from "prom-client";
import { type Log, messageOf } from "../../infra/log.ts";
import type { AdminSettings } from "../../infra/settings/settings.ts";
import { adminAccess } from "./access.ts";
import { underBasePath } from "./base-path.ts";
import { BOARD_PATH, type BoardDeps, bullBoard } from "./board.ts";
import { noSuchRoute } from "./refusals.ts";

export interface AdminDeps extends BoardDeps {
  settings: AdminSettings;
  log: Log;
  registry: Registry;
  /** Undefined when ready. */
  whyNotReady(): Promise<string | undefined>;
  /** A worker's overview page and `/api`. */
  workerRoutes?: Hono;
}

/** The admin port of every role. */
export function adminApp({ settings, log, registry, whyNotReady, workerRoutes, ...board }: AdminDeps): Hono {
  const isWorker = workerRoutes !== undefined;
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
  app.all(`${BOARD_PATH}/*`, bullBoard(board, { hasOverview: isWorker }));
  if (workerRoutes) app.route("/", workerRoutes);

  app.notFound((context) => noSuchRoute(context, { isWorker }));
  app.onError((error, context) => {
    if (error instanceof HTTPException) return error.getResponse();
    log.warn({ path: context.req.path, error: messageOf(error) }, "an admin request failed");
    return context.json({ error: messageOf(error) }, 500);
  });
  return settings.basePath ? underBasePath(app, settings.basePath) : app;
}
