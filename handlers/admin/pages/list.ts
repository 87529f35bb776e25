import { html } from "hono/html";
import type { View } from "./layout.ts";
import { type Html, link, pill, type Tone } from "./parts.ts";

/** All of a row's words are plain text here, so that the filter finds exactly what can be seen. */
export interface Row {
  /** Keeps its place in the page from one update to the next. */
  key: string;
  /** What comes before its last slash is played down. */
  name?: string;
  href?: string;
  pill?: [Tone, string];
  time?: Html;
  lines?: (Line | false | undefined)[];
  pairs?: { name: string; value: string; tone?: Tone }[];
  /** A list that opens. */
  details?: { summary: string; items: readonly string[] };
  actions?: (Html | false | undefined)[];
}

export interface Line {
  /** In bold, before the text. */
  lead?: string;
  text?: string;
  tone?: Tone;
}

export interface List<T> {
  id: string;
  title: string;
  items: readonly T[];
  row(item: T): Row;
  /** Without it, an empty list is left out. */
  empty?: string;
  link?: Html;
  limit?: number;
}

const PAIRS_SHOWN = 8;
const DETAILS_SHOWN = 50;

const patternOf = (filter: string) =>
  new RegExp(
    `(${filter.replace(/[^\p{L}\p{N}]/gu, (sign) => `\\u{${sign.codePointAt(0)?.toString(16)}}`)})`,
    "iu",
  );

const showAll = (total: number, { filter }: View): Html =>
  link(`Show all ${total}`, `?${new URLSearchParams({ ...(filter && { q: filter }), all: "" })}`);

export function list<T>({ id, title, items, row, empty, link, limit = 30 }: List<T>, view: View): Html | "" {
  const pattern = view.filter ? patternOf(view.filter) : undefined;
  const found = pattern ? items.flatMap((item) => narrow(row(item), pattern) ?? []) : undefined;
  const { length } = found ?? items;
  if (length === 0 && !empty) return "";
  const end = view.all ? length : limit;
  const shown = found?.slice(0, end) ?? items.slice(0, end).map(row);
  const rows = shown.map((each) => html`<li data-key="${each.key}">${render(each, view, pattern)}</li>`);
  if (length === 0)
    rows.push(html`<li class="soft">${items.length === 0 ? empty : "None that the filter finds."}</li>`);
  if (shown.length < length) rows.push(html`<li class="more">${showAll(length, view)}</li>`);
  return html`<section id="${id}" aria-labelledby="${id}-title">
    <div class="title"><h2 id="${id}-title">${title} <span class="soft">${length || ""}</span></h2>${link}</div>
    <ul class="card">${rows}</ul>
  </section>`;
}

/** The row as the filter leaves it, if it has the words. Of its long lists only the entries that have them stay. */
function narrow(row: Row, pattern: RegExp): Row | undefined {
  const { name, pill, lines = [], pairs, details } = row;
  const has = (...texts: (string | undefined)[]) => texts.some((text) => text && pattern.test(text));
  const ownPairs = pairs?.filter(({ name, value }) => has(name, value)) ?? [];
  const ownItems = details?.items.filter((item) => has(item)) ?? [];
  const words = lines.flatMap((line) => (line ? [line.lead, line.text] : []));
  if (ownPairs.length + ownItems.length === 0 && !has(name, pill?.[1], details?.summary, ...words))
    return undefined;
  return {
    ...row,
    pairs: ownPairs.length > 0 ? ownPairs : pairs,
    details: details && ownItems.length > 0 ? { ...details, items: ownItems } : details,
  };
}

function render(row: Row, view: View, pattern?: RegExp): Html {
  const { name, href, time, lines = [], pairs, details, actions = [] } = row;
  const mark = (text = "") =>
    html`${pattern ? text.split(pattern).map((part, index) => (index % 2 ? html`<mark>${part}</mark>` : part)) : text}`;
  function some<T>(items: readonly T[], limit: number, each: (item: T) => Html) {
    const shown = view.all ? items : items.slice(0, limit);
    return { shown: shown.map(each), more: shown.length < items.length && showAll(items.length, view) };
  }

  const cut = !name || href || pattern?.test(name) ? 0 : name.lastIndexOf("/") + 1;
  const heading = name && html`<span class="soft">${name.slice(0, cut)}</span>${mark(name.slice(cut))}`;
  const text = lines.map(
    (line) =>
      line &&
      (line.lead || line.text) &&
      html`<p class="toned ${line.tone}">${line.lead && html`<strong>${mark(line.lead)}</strong>${line.text && " · "}`}${mark(line.text)}</p>`,
  );
  const table =
    pairs &&
    some(
      pairs,
      PAIRS_SHOWN,
      ({ name, value, tone }) =>
        html`<div data-key="${name}"><dt>${mark(name)}</dt><dd class="toned ${tone}"><bdi>${mark(value)}</bdi></dd></div>`,
    );
  const inner = details && some(details.items, DETAILS_SHOWN, (item) => html`<li>${mark(item)}</li>`);
  const isOpen = pattern && details?.items.some((item) => pattern.test(item));
  return html`
    ${heading ? html`<div class="head"><h3>${href ? html`<a href="${href}">${heading}</a>` : heading}</h3><p>${time} ${row.pill && pill(row.pill[0], mark(row.pill[1]))}</p></div>` : time}
    <div class="body">
      <div class="text">
        ${text}
        ${table && table.shown.length > 0 && html`<dl>${table.shown}</dl>${table.more}`}
        ${inner && html`<details${isOpen && " open"}><summary>${mark(details.summary)}</summary><ul>${inner.shown}</ul>${inner.more}</details>`}
      </div>
      ${actions.some(Boolean) && html`<div class="actions">${actions}</div>`}
    </div>`;
}
