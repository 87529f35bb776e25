import { Hono } from "hono";

/** Serves an app both under a prefix and without it. The app never sees the prefix. */
export function underBasePath(app: Hono, basePath: string): Hono {
  // The pages' links are relative, and without the slash they would lead out of the prefix.
  const withSlash = `.${basePath.slice(basePath.lastIndexOf("/"))}/`;
  return new Hono()
    .get(basePath, (context) => context.redirect(withSlash + new URL(context.req.url).search))
    .mount(basePath, app.fetch)
    .mount("/", app.fetch, { replaceRequest: false });
}

/** The relative link from a request's URL to the admin root. It holds under a prefix that a proxy has stripped. */
export function rootFrom(url: string): string {
  const depth = new URL(url).pathname.split("/").length - 2;
  return "../".repeat(depth) || "./";
}
