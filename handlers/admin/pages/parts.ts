import { html } from "hono/html";
import type { Command } from "../../../domain/operator/requests.ts";
import type { Mood } from "../../../domain/operator/wording.ts";

export type Html = ReturnType<typeof html>;
export type Tone = Mood | "plain";

export const pill = (tone: Tone, text: Html | string): Html =>
  html`<span class="pill ${tone}">${text}</span>`;

/** How much of a time is shown. The script adds the day to any that is not today's. */
export type Precision = "minute" | "second";

/** In UTC. The script puts whatever has `data-time` into the reader's own zone. */
export const clockText = (time: string, precision: Precision): string =>
  `${time.slice(11, precision === "second" ? 19 : 16)}Z`;

export const clock = (time: string, precision: Precision = "minute"): Html =>
  html`<time datetime="${time}" title="${time}" data-time="${time}" data-precision="${precision}">${time.slice(0, 10)} ${clockText(time, precision)}</time>`;

/** `about` tells a screen reader which of a list's many such links it is. */
export const link = (text: string, href: string, about?: string): Html =>
  html`<a class="action" href="${href}"${about && html` aria-label="${text}: ${about}"`}>${text}</a>`;

export interface Button {
  text: string;
  about?: string;
  /** The question that it asks first. */
  asks: string;
  command: Command;
  body: object;
}

/** The script asks, then posts the body to the command's route. */
export const button = ({ text, about, asks, command, body }: Button): Html =>
  html`<button class="action" data-key="${text}" data-asks="${asks}" data-command="${command}" data-body="${JSON.stringify(body)}"${about && html` aria-label="${text}: ${about}"`}>${text}</button>`;
