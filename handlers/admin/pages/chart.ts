import { html } from "hono/html";
import type { ChartedOutage, Point } from "../../../domain/history/curves.ts";
import type { Outage } from "../../../domain/history/outages.ts";
import type { OutageStep } from "../../../domain/history/steps.ts";
import { describeSpan, figureOf, type GaugeReading, gaugesOf } from "../../../domain/history/wording.ts";
import { formatTime } from "../../../domain/time.ts";
import { clockText, type Html } from "./parts.ts";

// One panel for each reading, over one axis of time. Places are percentages, so it fits any width
// without scaling its text.

const [SECOND, MINUTE, HOUR, DAY] = [1_000, 60_000, 3_600_000, 86_400_000];
const TICK_GAPS = [
  ...[1, 2, 5, 10, 15, 30].flatMap((amount) => [amount * SECOND, amount * MINUTE]),
  ...[1, 2, 3, 6, 12].map((amount) => amount * HOUR),
  ...[1, 2, 7, 30, 90, 365].map((amount) => amount * DAY),
].sort((a, b) => a - b);
const MOST_TICKS = 5;
/** What a mark's label takes of a phone's width, in percent. */
const LABEL_WIDTH = 17;
const LABEL_HEIGHT = 16;
const MOST_LABEL_ROWS = 5;

type Scale = (date: number) => number;

interface Mark {
  x: number;
  label: string;
  row: number;
}

const rounded = (value: number) => Math.round(value * 100) / 100;

export function chart({ outage, span, curves }: ChartedOutage): Html {
  const [from, to] = span;
  const xOf: Scale = (date) => rounded(Math.min(100, Math.max(0, ((date - from) / (to - from)) * 100)));
  const [start, end] = [Date.parse(outage.startedAt), outage.endedAt ? Date.parse(outage.endedAt) : to];
  const marks = marksOf(outage, xOf);
  const backdrop = html`
    <rect class="band" x="${xOf(start)}%" width="${rounded(xOf(end) - xOf(start))}%" height="100%"/>
    ${marks.map(({ x }) => html`<line class="mark" x1="${x}%" x2="${x}%" y2="100%"/>`)}`;
  const panels = gaugesOf(outage).map((gauge) => {
    const sampled = curves.get(gauge.label) ?? [];
    const ends = [
      [start, gauge.start],
      [end, gauge.end],
    ].filter((point): point is Point => point[1] !== undefined);
    return panel(gauge, sampled.length > 0 ? sampled : ends, sampled.length > 0, xOf, backdrop);
  });
  const height = (Math.max(0, ...marks.map(({ row }) => row)) + 1) * LABEL_HEIGHT + 2;
  const isLost = gaugesOf(outage).some(({ label }) => !curves.get(label)?.length);
  return html`<div class="card chart">
    <svg height="${height}" aria-hidden="true">${marks.map((mark) => markLabel(mark, height))}</svg>
    ${panels.length > 0 ? panels : html`<svg class="plot" aria-hidden="true">${backdrop}</svg>`}
    <svg height="22" aria-hidden="true">${ticks(span, xOf)}</svg>
    ${panels.length === 0 && html`<p class="soft">Its providers report no numbers, so there are no curves.</p>`}
    ${isLost && html`<p class="soft">Redis has no samples for a dashed line, which only joins the first and last readings.</p>`}
  </div>`;
}

/** A label that would collide goes a row lower. Those that find no room are left to the list of steps. */
function marksOf({ steps, restoredAt }: Outage, xOf: Scale): Mark[] {
  const marks: Mark[] = [];
  const isMarked = ({ kind, time }: OutageStep) =>
    kind === "restored" ? time === restoredAt : kind !== "began";
  for (const { time, kind, stage } of steps.filter(isMarked)) {
    const [x, label] = [xOf(Date.parse(time)), stage === undefined ? kind : `stage ${stage}`];
    const near = marks.filter((mark) => labelStart(x) - labelStart(mark.x) < LABEL_WIDTH);
    const row = Math.max(-1, ...near.map((mark) => mark.row)) + 1;
    if (row < MOST_LABEL_ROWS && near.every((mark) => mark.label !== label)) marks.push({ x, label, row });
  }
  return marks;
}

/** Near the right edge, a label stands to the left of its mark. */
const labelStart = (x: number) => (x > 100 - LABEL_WIDTH ? x - LABEL_WIDTH : x);

function markLabel({ x, label, row }: Mark, height: number): Html {
  const [top, isLeft] = [row * LABEL_HEIGHT, labelStart(x) < x];
  return html`<line class="mark" x1="${x}%" x2="${x}%" y1="${top + 2}" y2="${height}"/><text class="label" x="${x}%" y="${top + 12}" dx="${isLeft ? -4 : 4}" text-anchor="${isLeft ? "end" : "start"}">${label}</text>`;
}

function panel(gauge: GaugeReading, points: Point[], isSampled: boolean, xOf: Scale, backdrop: Html): Html {
  const values = points.map(([, value]) => value);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  // A battery that recharges under no load has hours of runtime, which would flatten the outage itself.
  const ceiling =
    gauge.name === "runtime" && gauge.end ? 2 * Math.max(gauge.start ?? 0, gauge.end) : Infinity;
  const [bottom, top] = [Math.min(0, least), Math.max(0, Math.min(most, ceiling))];
  // The top of the panel is left free for its caption.
  const yOf = (value: number) => rounded(100 - ((value - bottom) / (top - bottom || 1)) * 72);
  const [first, ...rest] = points.map(([date, value]) => [xOf(date), yOf(value)]);
  // A reading stands until the next one, so the curve has steps.
  const line =
    first &&
    `M${first}${rest.map(([x, y]) => (isSampled ? `H${x}V${y}` : `L${x},${y}`)).join("")}${isSampled ? "H100" : ""}`;
  const range = first && least < most && `${figureOf(gauge, least)}–${figureOf(gauge, most)}`;
  const series = gauge.unit ? gauge.name : "other";
  return html`<figure class="${series}" data-key="${gauge.label}">
    <figcaption><span><strong>${gauge.name}</strong> ${describeSpan(gauge)}</span>${range && html`<span class="soft">range ${range}</span>`}</figcaption>
    <svg class="plot" aria-hidden="true">
      ${backdrop}
      <svg viewBox="0 0 100 100" preserveAspectRatio="none">
        ${line && isSampled && html`<path class="area" d="${line}V100H${first[0]}Z"/>`}
        ${line && html`<path class="${isSampled ? "curve" : "curve dashed"}" d="${line}"/>`}
      </svg>
    </svg>
  </figure>`;
}

function ticks([from, to]: ChartedOutage["span"], xOf: Scale): Html[] {
  const gap = TICK_GAPS.find((each) => (to - from) / each <= MOST_TICKS) ?? to - from;
  const precision = gap < MINUTE ? "second" : "minute";
  const dates = [...Array(MOST_TICKS + 1).keys()].map((index) => (Math.ceil(from / gap) + index) * gap);
  return dates
    .filter((date) => xOf(date) > 6 && xOf(date) < 94)
    .map((date) => {
      const [x, time] = [xOf(date), formatTime(date)];
      return html`<line class="tick" x1="${x}%" x2="${x}%" y2="5"/><text x="${x}%" y="18" text-anchor="middle" data-time="${time}" data-precision="${precision}" data-only="${gap < DAY ? "time" : "day"}">${gap < DAY ? clockText(time, precision) : time.slice(0, 10)}</text>`;
    });
}
