import { html, raw } from "hono/html";

/** Where a page of Bull Board is. */
export interface Place {
  /** The relative link from the page to the admin root. */
  root: string;
  /** The board's path from the admin root, and the page's path from there. */
  base: string;
  rest: string;
  /** Set on a board that has only this key's jobs. */
  key?: string;
  hasOverview: boolean;
}

/** The page links to web fonts, and must neither wait for them nor call out in the middle of an outage. */
const WEB_FONTS = /<link[^>]*fonts\.g(oogleapis|static)\.com[^>]*>/g;

/** Makes Bull Board's page work under any prefix, and puts Reactor's bar above it. */
export function adaptPage(page: string, { root, base, rest, key, hasOverview }: Place): string {
  // Every link below starts at the <base>.
  const wholeBoard = key ? "../../" : "./";
  const head = html`<base href="${root}${base.slice(1)}/"><script>${raw(RESOLVE_BASE)}</script>`;
  const bar = html`
    <style>${raw(STYLE)}</style>
    <nav id="reactor-bar" aria-label="Reactor">
      <p id="reactor-trouble" role="alert"></p>
      ${hasOverview && html`<a href="${wholeBoard}../">← Overview</a>`}
      ${key && html`<p id="reactor-filter">Only the jobs of <b>${key}</b>, newest first.</p><a href="${wholeBoard}${rest.slice(1)}">All jobs</a>`}
    </nav>
    <script>${raw(WATCH_CONTACT)}</script>`;
  return (
    page
      .replace(WEB_FONTS, "")
      // All keys share one copy of the scripts in the browser's cache.
      .replaceAll('="static/', `="${wholeBoard}static/`)
      .replace(/<base [^>]*>/, () => `${head}`)
      .replace(/<body[^>]*>/, (body) => `${body}${bar}`)
  );
}

/** Bull Board's router needs a whole path, and only the browser knows of a prefix that a proxy has stripped. */
const RESOLVE_BASE = `document.querySelector("base").href = new URL(document.baseURI).pathname;`;

/** Left to itself, Bull Board goes on showing its last jobs, or none, when it cannot fetch them. */
const WATCH_CONTACT = `{
  const [bar, trouble] = ["reactor-bar", "reactor-trouble"].map((id) => document.getElementById(id));
  new ResizeObserver(() => document.body.style.setProperty("--bar-height", bar.offsetHeight + "px")).observe(bar);

  // fetch refuses a URL with a password in it, which the page's own may have.
  const ping = location.origin + new URL("api/ping", document.baseURI).pathname;
  async function findTrouble() {
    const answer = await fetch(ping, { signal: AbortSignal.timeout(5000) });
    if (answer.status === 204) return "";
    const { error } = await answer.json();
    if (!error) throw new Error("a proxy has answered");
    return answer.status === 503 ? error + " No job runs while Redis is away." : "Reactor refuses this page. " + error;
  }

  async function watch() {
    const found = await findTrouble().catch(() => "No contact with Reactor.");
    const text = found && found + " What is below may be wrong, and will catch up by itself.";
    // A part of Bull Board that could not be fetched leaves it blank for good.
    if (trouble.textContent && !text && !document.getElementById("root").hasChildNodes()) location.reload();
    if (trouble.textContent !== text) trouble.textContent = text;
    setTimeout(watch, 2000);
  }
  watch();
}`;

// The colours and the header's sizes are Bull Board's own variables.
const STYLE = `
body { --header-offset: calc(var(--header-height) + var(--bar-height, 0px)) !important; }
#root > header { top: var(--bar-height, 0); height: var(--header-height); }
#reactor-bar { position: fixed; inset: 0 0 auto; z-index: 100; display: flex; flex-wrap: wrap; align-items: center; background: var(--secondary); color: var(--foreground); font-size: .9rem; }
#reactor-bar p { margin: 0; overflow-wrap: anywhere; }
#reactor-bar a { padding: 0 1.25rem; color: var(--primary); font-weight: 600; line-height: 44px; }
#reactor-filter { flex: 1 1 0; max-width: fit-content; padding-block: .4rem; }
#reactor-trouble + #reactor-filter { padding-left: 1.25rem; }
#reactor-trouble { width: 100%; background: #b9251c; color: #fff; font-weight: 600; text-align: center; }
#reactor-trouble:not(:empty) { padding: .75rem 1rem; }
#reactor-bar:has(#reactor-trouble:not(:empty)) ~ #root main { opacity: .45; }
/* Its toasts would repeat the bar at every poll. */
body:has(#reactor-trouble:not(:empty)) [class^="viewport-"] { display: none; }
@media (max-width: 768px) { #reactor-bar a { padding-inline: .75rem; } }
`;
