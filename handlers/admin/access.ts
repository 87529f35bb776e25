import type { MiddlewareHandler } from "hono";
import { basicAuth } from "hono/basic-auth";
import { timingSafeEqual } from "hono/utils/buffer";
import type { AdminSettings } from "../../infra/settings/settings.ts";

const isLoopback = (host: string) => /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);

/** Who may see the pages and call `/api`. */
export function adminAccess({ address, password }: AdminSettings): MiddlewareHandler {
  const withPassword = basicAuth({
    realm: "Reactor",
    invalidUserMessage: { error: "Give the user admin and the password in REACTOR_ADMIN_PASSWORD." },
    async verifyUser(user, given) {
      const expected = password?.();
      return expected !== undefined && (await timingSafeEqual(`admin:${expected}`, `${user}:${given}`));
    },
  });

  return async (context, next) => {
    const refuse = (error: string) => context.json({ error }, 403);
    const { req } = context;
    const url = new URL(req.url);
    if (isFromAnotherOrigin(req.raw, url)) return refuse("A page from another origin may not call Reactor.");
    if (password) return withPassword(context, next);
    // The Host check stops a page that has pointed its own name at 127.0.0.1.
    if (isLoopback(address.host) && isLoopback(url.hostname)) return next();
    return refuse(
      "Without REACTOR_ADMIN_PASSWORD this is served on loopback only. Set it, and log in as admin.",
    );
  };
}

/** A browser attaches a stored password to such a request too. Following a link to a page is harmless. */
function isFromAnotherOrigin({ headers, method }: Request, url: URL): boolean {
  const site = headers.get("sec-fetch-site");
  const isLink =
    method === "GET" && headers.get("sec-fetch-mode") === "navigate" && !url.pathname.startsWith("/api");
  if (site !== null) return !["same-origin", "none"].includes(site) && !isLink;
  const origin = headers.get("origin");
  return origin !== null && (!URL.canParse(origin) || new URL(origin).host !== url.host);
}
