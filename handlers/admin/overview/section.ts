import { html } from "hono/html";
import type { QueueName } from "../../../infra/queues/queues.ts";
import { BOARD_PATH } from "../board.ts";

export type Html = ReturnType<typeof html>;

/** What the address asks for: `?q=` and `?all`. */
export interface View {
  filter: string;
  all: boolean;
}

export interface Section<T> {
  id: string;
  title: string;
  items: readonly T[];
  /** Names a row, so that it keeps its place in the page from one update to the next. */
  keyOf(item: T): string;
  row(item: T): Html;
  /** Without it, an empty section is left out. */
  empty?: string;
  link?: Html;
  limit?: number;
}

export const queueLink = (queue: QueueName, text: string, status = "completed"): Html =>
  html`<a href="${BOARD_PATH}/queue/${queue}?status=${status}">${text}</a>`;

/** Looks at values only, so that a word such as "state" does not find every row by its field's name. */
export function mentions(item: unknown, { filter }: View): boolean {
  const has = (value: unknown): boolean =>
    typeof value === "object" && value !== null
      ? Object.values(value).some(has)
      : typeof value === "string" && value.toLowerCase().includes(filter.toLowerCase());
  return filter === "" || has(item);
}

export const showAllLink = (total: number, { filter }: View): Html =>
  html`<a href="?${new URLSearchParams({ ...(filter && { q: filter }), all: "" }).toString()}">Show all ${total}</a>`;

export function section<T>(
  { id, title, items, keyOf, row, empty, link, limit = 30 }: Section<T>,
  view: View,
): Html | "" {
  const found = items.filter((item) => mentions(item, view));
  if (found.length === 0 && !empty) return "";
  const shown = view.all ? found : found.slice(0, limit);
  const rows = shown.map((item) => html`<li data-key="${keyOf(item)}">${row(item)}</li>`);
  if (found.length === 0)
    rows.push(html`<li class="soft">${items.length === 0 ? empty : "None that the filter finds."}</li>`);
  if (shown.length < found.length) rows.push(html`<li>${showAllLink(found.length, view)}</li>`);
  return html`<section id="${id}">
    <h2>${title}<span class="soft">${found.length > 0 ? found.length : ""}</span>${link}</h2>
    <ul class="card">${rows}</ul>
  </section>`;
}
