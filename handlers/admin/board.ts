import type { Queue } from "bullmq";
import type { Handler, Hono } from "hono";
import type { FoundJob } from "../../infra/queues/find-jobs.ts";
import { rootFrom } from "./base-path.ts";
import { segmentToKey } from "./board/links.ts";
import { adaptPage } from "./board/page.ts";

export const BOARD_PATH = "/queues";

export interface BoardDeps {
  queues(): Queue[];
  findJobs(queue: Queue, key: string): Promise<FoundJob[]>;
  /** Undefined while Redis answers. */
  whyRedisIsUnusable(): Promise<string | undefined>;
}

/** Bull Board has no search, so each key has a board of its own at `/queues/only/<key>`. */
const ROUTE = new RegExp(`^(?<base>${BOARD_PATH}(?:/only/(?<segment>[\\w.~-]+))?)(?<rest>.*)`);

/** Everything under `/queues`. */
export function bullBoard(deps: BoardDeps, { hasOverview }: { hasOverview: boolean }): Handler {
  let wholeBoard: Hono | undefined;
  return async (context) => {
    const { req } = context;
    const { base = BOARD_PATH, segment, rest = "" } = ROUTE.exec(req.path)?.groups ?? {};
    const key = segment && segmentToKey(segment);

    if (rest.startsWith("/api/")) {
      context.header("cache-control", "no-store");
      const reason = await deps.whyRedisIsUnusable();
      if (reason) return context.json({ error: `${reason}.` }, 503, { "retry-after": "5" });
      if (rest === "/api/ping") return context.body(null, 204);
    }

    // Loaded when someone first looks: most processes never show it.
    const { boardOfAllJobs, boardOfKey } = await import("./board/boards.ts");
    wholeBoard ??= boardOfAllJobs(BOARD_PATH, deps.queues());
    const board = key ? boardOfKey(base, deps.queues(), (queue) => deps.findJobs(queue, key)) : wholeBoard;
    const response = await board.fetch(req.raw);

    const type = response.headers.get("content-type") ?? "";
    if (response.status === 404 && type.startsWith("text/plain")) return context.notFound();
    if (!type.startsWith("text/html")) return response;
    const place = { root: rootFrom(req.url), base, rest, key, hasOverview };
    return context.html(adaptPage(await response.text(), place));
  };
}
