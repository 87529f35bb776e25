import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import {
  type Command,
  type Operations,
  parseRequest,
  REQUESTS,
  type RequestOf,
} from "../../domain/operator/requests.ts";
import { messageOf } from "../../infra/log.ts";
import { within } from "../../infra/timing.ts";
import { UsageError } from "../../infra/usage-error.ts";
import { overviewPage, PAGE_HEADERS, unavailablePage } from "./overview/page.ts";

export interface WorkerRouteDeps {
  operations: Operations;
  /** Undefined when ready. */
  whyNotReady(): Promise<string | undefined>;
  patienceMs?: number;
}

const MAX_BODY_MIB = 4;

class Unavailable extends Error {}

/** The overview page and `/api`. */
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

  async function answer(context: Context, work: () => Promise<object>): Promise<Response> {
    context.header("cache-control", "no-store");
    try {
      return context.json(await whenReady(work));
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
      const operation = operations[name] as (given: RequestOf<Name>) => Promise<object>;
      return answer(context, () => operation(request.value));
    };
  const only = (allow: string) => (context: Context) =>
    context.json({ error: `Use ${allow}.` }, 405, { allow });

  const app = new Hono({ strict: false });
  app.get("/", async (context) => {
    const view = {
      filter: context.req.query("q")?.trim() ?? "",
      all: context.req.query("all") !== undefined,
    };
    return whenReady(operations.status).then(
      (snapshot) => context.html(overviewPage(snapshot, view), 200, PAGE_HEADERS),
      (error) => context.html(unavailablePage(messageOf(error), view), 503, PAGE_HEADERS),
    );
  });
  app.get("/api/status", (context) => answer(context, operations.status)).all(only("GET"));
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
