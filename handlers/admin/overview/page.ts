import { createHash } from "node:crypto";
import { html, raw } from "hono/html";
import type { Snapshot } from "../../../domain/operator/snapshot.ts";
import { DRY_RUN_NOTICE, describeOverride, headlineOf, type Mood } from "../../../domain/operator/wording.ts";
import { QUEUE_NAMES } from "../../../infra/queues/queues.ts";
import { VERSION } from "../../../infra/version.ts";
import { BOARD_PATH } from "../board.ts";
import { SCRIPT } from "./script.ts";
import { type Html, queueLink, type View } from "./section.ts";
import { automations, problems, providers, targets, timeline } from "./sections.ts";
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

export function overviewPage(snapshot: Snapshot, view: View): Html {
  const { overrides, time, dryRun } = snapshot;
  const notices = [
    ...overrides.map((override) => describeOverride(override, time)),
    ...(dryRun ? [DRY_RUN_NOTICE] : []),
    ...(view.filter
      ? [
          html`The lists below show only what mentions “<bdi>${view.filter}</bdi>”. <a href="?">Show everything</a>`,
        ]
      : []),
  ];
  const body = html`
    <div id="notices">${notices.map((notice) => html`<p class="notice warning">${notice}</p>`)}</div>
    <div id="columns" class="columns">
      <div>${problems(snapshot, view)}${targets(snapshot, view)}${automations(snapshot, view)}</div>
      <div>${providers(snapshot, view)}${timeline(snapshot, view)}</div>
    </div>`;
  return layout(headlineOf(snapshot), view, body);
}

/** It keeps itself up to date too, so the overview comes back without a reload. */
export const unavailablePage = (reason: string, view: View): Html =>
  layout({ mood: "error", text: "Reactor cannot tell how things stand.", detail: reason }, view);

function layout(
  { mood, text, detail }: { mood: Mood; text: string; detail: string },
  view: View,
  body?: Html,
): Html {
  return html`<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <title>${text} · Reactor</title>
  <link rel="icon" href="data:,">
  <style>${raw(STYLE)}</style>
</head>
<body>
  <p id="lost" role="alert" hidden></p>
  <nav>
    <strong>Reactor</strong>
    <form role="search"><input type="search" name="q" value="${view.filter}" placeholder="Filter" aria-label="Filter"></form>
    <a href="${BOARD_PATH}">Queues</a>
  </nav>
  <main id="overview">
    <header class="${mood}"><h1 aria-live="polite">${text}</h1>${detail && html`<p>${detail}</p>`}</header>
    ${body}
  </main>
  <footer><span>Reactor ${VERSION}</span>${QUEUE_NAMES.map((name) => queueLink(name, name))}</footer>
  <script>${raw(SCRIPT)}</script>
</body>
</html>`;
}
