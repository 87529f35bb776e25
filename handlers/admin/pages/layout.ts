import { createHash } from "node:crypto";
import { html, raw } from "hono/html";
import { QUEUE_NAMES } from "../../../infra/queues/queues.ts";
import { VERSION } from "../../../infra/version.ts";
import { boardLink } from "../board/links.ts";
import { type Html, link, type Tone } from "./parts.ts";
import { SCRIPT } from "./script.ts";
import { STYLE } from "./style.ts";

const hashOf = (source: string) => `'sha256-${createHash("sha256").update(source).digest("base64")}'`;

export const PAGE_HEADERS = {
  "content-security-policy": [
    "default-src 'none'",
    `script-src ${hashOf(SCRIPT)}`,
    `style-src ${hashOf(STYLE)}`,
    "connect-src 'self'",
    "img-src data:",
    "form-action 'self'",
    "base-uri 'none'",
    "frame-ancestors 'none'",
  ].join("; "),
  "cache-control": "no-store",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
};

/** What a page takes from its address. */
export interface View {
  /** The relative link to the admin root. Every link starts with it, so that the page works under any prefix. */
  root: string;
  /** `?q=` */
  filter: string;
  /** `?all` */
  all: boolean;
}

/** A page with nothing else to say. It keeps itself up to date too, so the real one comes without a reload. */
export const messagePage = (tone: Tone, title: string, text: string, view: View): Html =>
  layout(
    title,
    view,
    html`<header class="${tone}"><h1 aria-live="polite">${title}</h1><p>${text}</p></header>`,
  );

export function layout(title: string, { root, filter }: View, body: Html): Html {
  const search = html`<form role="search"><input type="search" name="q" value="${filter}" placeholder="Filter" aria-label="Filter"></form>`;
  return html`<!doctype html>
<html lang="en" data-root="${root}">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <title>${title} · Reactor</title>
  <link rel="icon" href="data:,">
  <style>${raw(STYLE)}</style>
</head>
<body>
  <p id="lost" role="alert" hidden></p>
  <nav>
    <a class="action brand" href="${root}">Reactor</a>
    ${root === "./" ? search : link("Overview", root)}
    ${link("Queues", root + boardLink())}
  </nav>
  <main id="page">${body}</main>
  <footer><span>Reactor ${VERSION}</span>${QUEUE_NAMES.map((name) => link(name, root + boardLink(name, "completed")))}</footer>
  <dialog aria-labelledby="question">
    <p id="question"></p>
    <p id="answer" role="status"></p>
    <form method="dialog"><button id="dismiss" autofocus></button><button id="confirm" type="button"></button></form>
  </dialog>
  <script>${raw(SCRIPT)}</script>
</body>
</html>`;
}
