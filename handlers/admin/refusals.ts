import type { Context } from "hono";
import { html, raw } from "hono/html";
import { rootFrom } from "./base-path.ts";
import { boardLink } from "./board/links.ts";

interface Refusal {
  status: 401 | 403 | 404;
  /** For programs. */
  error: string;
  /** For people, as is `advice`. */
  title: string;
  advice: ReturnType<typeof html>;
}

export function passwordNeeded(context: Context) {
  context.header("www-authenticate", 'Basic realm="Reactor"');
  return refuse(context, {
    status: 401,
    error: "Give the user admin and the password in REACTOR_ADMIN_PASSWORD.",
    title: "Reactor needs its password",
    advice: html`
      <p>The user is <code>admin</code>. The password is the setting <code>REACTOR_ADMIN_PASSWORD</code>.</p>
      <p>The Helm chart keeps it in a Secret. For a release named <code>reactor</code>, in the namespace of that name:</p>
      <pre>kubectl -n reactor get secret reactor-auth -o go-template='{{.data.REACTOR_ADMIN_PASSWORD | base64decode}}'</pre>
      <p>For any other, <code>helm get notes &lt;release&gt; -n &lt;namespace&gt;</code> prints the command.</p>
      <a href="">Log in</a>`,
  });
}

export const loopbackOnly = (context: Context) =>
  refuse(context, {
    status: 403,
    error: "Without REACTOR_ADMIN_PASSWORD this is served on loopback only. Set it, and log in as admin.",
    title: "Reactor has no password yet",
    advice: html`
      <p>Without one, it serves its pages only if it listens on loopback, and only under a name such as <code>localhost</code>.</p>
      <p>Set <code>REACTOR_ADMIN_PASSWORD</code>, restart Reactor, and log in as <code>admin</code>.</p>`,
  });

export const anotherOrigin = (context: Context) =>
  refuse(context, {
    status: 403,
    error: "A page from another origin may not call Reactor.",
    title: "Another site sent this request",
    advice: html`
      <p>Reactor takes requests from its own pages only, so it did nothing.</p>
      <p>If this was one of them, have the proxy before Reactor pass on <code>Host</code> or set <code>X-Forwarded-Host</code>.</p>`,
  });

export function noSuchRoute(context: Context, { isWorker }: { isWorker: boolean }) {
  const root = rootFrom(context.req.url);
  const hint = isWorker ? "" : " This is an ingest process: it has /queues, and workers have the rest.";
  return refuse(context, {
    status: 404,
    error: `No such route.${hint}`,
    title: "No such page",
    advice: html`
      <p>Reactor has nothing at <code>${context.req.path}</code>.${hint}</p>
      <p>If a proxy serves Reactor under a prefix and does not strip it, set <code>REACTOR_ADMIN_BASE_PATH</code> to that prefix.</p>
      ${isWorker ? html`<a href="${root}">Open the overview</a>` : html`<a href="${root}${boardLink()}">Open the queues</a>`}`,
  });
}

/** A page for a browser that has landed here, and JSON for everyone else. */
function refuse(context: Context, { status, error, title, advice }: Refusal) {
  const { req } = context;
  context.header("cache-control", "no-store");
  const isApi = /^\/(queues\/(only\/[^/]+\/)?)?api(\/|$)/.test(req.path);
  if (isApi || !req.header("accept")?.includes("text/html")) return context.json({ error }, status);
  const page = html`<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <title>${title}</title>
  <link rel="icon" href="data:,">
  <style>${raw(STYLE)}</style>
</head>
<body><main><h1>${title}</h1>${advice}</main></body>
</html>`;
  return context.html(page, status, {
    "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
  });
}

const STYLE = `
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --line: #e1e4e9; --text: #191d24; --link: #1b59c4; }
@media (prefers-color-scheme: dark) {
  :root { --page: #0f1216; --card: #171b21; --line: #292f39; --text: #dde2e9; --link: #82b2ff; }
}
body { margin: 0; padding: 1rem; background: var(--page); color: var(--text); font: 16px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
main { max-width: 36rem; margin: min(12vh, 8vw) auto 0; padding: 1.25rem; border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
h1 { margin: 0; font-size: 1.4rem; line-height: 1.25; }
p, pre, a { margin: 1rem 0 0; }
code, pre { font: .875rem/1.5 ui-monospace, monospace; }
pre { padding: .75rem; border-radius: 6px; background: var(--page); white-space: pre-wrap; user-select: all; }
a { display: inline-block; padding: .65rem 1.25rem; border-radius: 6px; background: var(--link); color: var(--card); font-weight: 600; text-decoration: none; }
`;
