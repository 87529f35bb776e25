import type { HonoRequest, MiddlewareHandler } from "hono";
import { auth } from "hono/utils/basic-auth";
import { timingSafeEqual } from "hono/utils/buffer";
import type { Secret } from "../../infra/settings/reader.ts";
import type { AdminSettings } from "../../infra/settings/settings.ts";
import { anotherOrigin, loopbackOnly, passwordNeeded } from "./refusals.ts";

/**
 * Reactor's own pages send this with a POST, with any value. A page from another origin cannot: the browser
 * would first ask Reactor's leave, which it never gives. So it tells them apart where a proxy hides the host.
 */
export const OWN_PAGE_HEADER = "x-reactor-page";

const isLoopback = (host: string) => /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);

/** Who may see the pages and call `/api`. */
export function adminAccess({ address, password }: AdminSettings): MiddlewareHandler {
  return async (context, next) => {
    const { req } = context;
    if (isFromAnotherOrigin(req)) return anotherOrigin(context);
    if (password) return (await hasPassword(req, password)) ? next() : passwordNeeded(context);
    // The Host check stops a page that has pointed its own name at 127.0.0.1.
    if (isLoopback(address.host) && isLoopback(new URL(req.url).hostname)) return next();
    return loopbackOnly(context);
  };
}

async function hasPassword(req: HonoRequest, password: Secret): Promise<boolean> {
  const [given, expected] = [auth(req.raw), password()];
  if (!given || expected === undefined) return false;
  return timingSafeEqual(`admin:${expected}`, `${given.username}:${given.password}`);
}

/** A browser attaches a stored password to such a request too. Following a link to a page is harmless. */
function isFromAnotherOrigin(req: HonoRequest): boolean {
  const site = req.header("sec-fetch-site");
  const isLink =
    req.method === "GET" && req.header("sec-fetch-mode") === "navigate" && !req.path.startsWith("/api");
  if (site !== undefined) return !["same-origin", "none"].includes(site) && !isLink;

  // Over plain HTTP, a browser sends Origin alone.
  const origin = req.header("origin");
  if (origin === undefined || req.header(OWN_PAGE_HEADER) !== undefined) return false;
  const forwardedHost = req.header("x-forwarded-host")?.split(",")[0]?.trim();
  return ![new URL(req.url).host, forwardedHost].some((host) => host && isHostOf(origin, host));
}

/** Both are parsed, since either may leave out its scheme's own port. */
function isHostOf(origin: string, host: string): boolean {
  const page = URL.parse(origin);
  return page !== null && page.host === URL.parse(`${page.protocol}//${host}`)?.host;
}
