import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { replyTo } from "../../domain/operator/replies.ts";
import {
  type Command,
  type Commands,
  type Operations,
  parseRequest,
  REQUESTS,
} from "../../domain/operator/requests.ts";
import { formatTime, parseTypedTime } from "../../domain/time.ts";
import { messageOf } from "../../infra/log.ts";
import { within } from "../../infra/timing.ts";
import { UsageError } from "../../infra/usage-error.ts";
import { rootFrom } from "./base-path.ts";
import { messagePage, PAGE_HEADERS, type View } from "./pages/layout.ts";
import { outagePage } from "./pages/outage.ts";
import { overviewPage } from "./pages/overview.ts";
import type { Html } from "./pages/parts.ts";

export interface WorkerRouteDeps {
  operations: Operations;
  /** Undefined when ready. */
  whyNotReady(): Promise<string | undefined>;
  patienceMs?: number;
}

const MAX_BODY_MIB = 4;

const NO_OUTAGE =
  "An Automation keeps its last ten episodes in its status. One that has just begun appears here once that is written.";

class Unavailable extends Error {}

/** The pages and `/api`. */
export function workerRoutes({ operations, whyNotReady, patienceMs = 20_000 }: WorkerRouteDeps): Hono {
  // A worker's commands wait for Redis, so one that was let through would be carried out long after its 503.
  async function whenReady<T>(work: () => Promise<T>): Promise<T> {
    const reason = await whyNotReady();
    if (reason)
      throw new Unavailable(
        `Reactor is not ready: ${reason}. Whatever is held stays held; try again shortly.`,
      );
    const result = await within(patienceMs, work());
    if (result === undefined)
      throw new Unavailable(
        "Redis or the API server is too slow to answer; a change may still take effect, so look before you try again.",
      );
    return result;
  }

  async function answer<T extends object>(
    context: Context,
    work: () => Promise<T>,
    asText?: (result: T) => string | undefined,
  ): Promise<Response> {
    context.header("cache-control", "no-store");
    try {
      const result = await whenReady(work);
      const text = context.req.header("accept") === "text/plain" ? asText?.(result) : undefined;
      return text === undefined ? context.json(result) : context.text(text);
    } catch (error) {
      if (error instanceof UsageError) return context.json({ error: error.message }, 400);
      if (error instanceof Unavailable)
        return context.json({ error: error.message }, 503, { "retry-after": "5" });
      throw error;
    }
  }

  const command =
    <Name extends Command>(name: Name) =>
    async (context: Context) => {
      const body = await readJson(context.req.raw);
      if (body === undefined) return context.json({ error: "The body is not JSON." }, 400);
      const request = parseRequest(name, body);
      if (!request.ok) return context.json({ error: request.error }, 400);
      const commands: Commands = operations;
      return answer(
        context,
        () => commands[name](request.value),
        (result) => replyTo(name, result, request.value),
      );
    };
  const only = (allow: string) => (context: Context) =>
    context.json({ error: `Use ${allow}.` }, 405, { allow });

  async function page(context: Context, render: (view: View) => Promise<{ body: Html; status?: 404 }>) {
    const { req } = context;
    const view = {
      root: rootFrom(req.url),
      filter: req.query("q")?.trim() ?? "",
      all: req.query("all") !== undefined,
    };
    const { body, status } = await whenReady(() => render(view)).catch((error) => ({
      body: messagePage("error", "Reactor cannot tell how things stand.", messageOf(error), view),
      status: 503 as const,
    }));
    return context.html(body, status ?? 200, PAGE_HEADERS);
  }

  const app = new Hono({ strict: false });
  app.get("/", (context) =>
    page(context, async (view) => ({
      body: overviewPage(await operations.status(), await operations.history(), view),
    })),
  );
  app.get("/outages/:time", (context) =>
    page(context, async (view) => {
      const date = parseTypedTime(context.req.param("time"));
      const charted = date === undefined ? undefined : await operations.outageAt(formatTime(date));
      return charted
        ? { body: outagePage(charted, view) }
        : { body: messagePage("plain", "No outage is recorded at that time.", NO_OUTAGE, view), status: 404 };
    }),
  );
  app.get("/api/status", (context) => answer(context, operations.status)).all(only("GET"));
  app.get("/api/history", (context) => answer(context, operations.history)).all(only("GET"));
  const limit = bodyLimit({
    maxSize: MAX_BODY_MIB * 2 ** 20,
    onError: (context) => context.json({ error: `The body is over ${MAX_BODY_MIB} MiB.` }, 413),
  });
  for (const name of Object.keys(REQUESTS) as Command[])
    app.post(`/api/${name}`, limit, command(name)).all(only("POST"));
  return app;
}

/** No body at all is an empty request. Undefined when it is not JSON. */
async function readJson(request: Request): Promise<unknown> {
  const text = await request.text();
  try {
    return JSON.parse(text.trim() || "{}");
  } catch {
    return undefined;
  }
}
