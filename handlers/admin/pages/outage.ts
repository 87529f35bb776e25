import { html } from "hono/html";
import type { ChartedOutage } from "../../../domain/history/curves.ts";
import type { Outage } from "../../../domain/history/outages.ts";
import { describeGain, describeResult, describeSeconds } from "../../../domain/history/wording.ts";
import { formatDuration } from "../../../domain/time.ts";
import { listSome } from "../../../domain/wording.ts";
import { jobsLink } from "../board/links.ts";
import { chart } from "./chart.ts";
import { layout, type View } from "./layout.ts";
import { list } from "./list.ts";
import { clock, type Html, link, pill } from "./parts.ts";

/** What happened, did everything come back, and what did shedding buy? */
export function outagePage(charted: ChartedOutage, view: View): Html {
  const { outage } = charted;
  const { cause, drill, state, startedAt, endedAt, lengthSeconds, failed, failedCount, automations } = outage;
  const mood = failedCount > 0 ? "error" : state === "over" ? "calm" : "active";
  const precision = lengthSeconds < 600 ? "second" : "minute";
  const gain = describeGain(outage);
  const failures = {
    id: "failed",
    title: failedCount > failed.length ? `Some of the ${failedCount} that failed` : "Failed",
    items: failed,
    row: (ref: string) => ({
      key: ref,
      name: ref,
      actions: [link("Look up", `${view.root}?${new URLSearchParams({ q: ref })}`, ref)],
    }),
    limit: 10,
  };
  const involved = {
    id: "involved",
    title: "Automations",
    items: automations,
    row: (id: string) => ({
      key: id,
      name: id,
      actions: [link("Jobs", view.root + jobsLink("statuses", id), id)],
    }),
    limit: 5,
  };
  const body = html`
    <header class="${mood}">
      <div class="head"><h1>${cause}</h1><p>${drill && pill("warning", "drill")} ${pill(mood, state)}</p></div>
      <dl>
        <div><dt>When</dt><dd><p>${endedAt ? html`${clock(startedAt, precision)} to ${clock(endedAt, precision)}` : html`since ${clock(startedAt)}`}, <strong>${describeSeconds(lengthSeconds)}</strong></p></dd></div>
        <div id="result"><dt>Result</dt><dd><p>${describeResult(outage)}</p></dd></div>
        ${gain && html`<div id="gain"><dt>Bought</dt><dd><p><strong>${gain}</strong></p></dd></div>`}
      </dl>
    </header>
    <div id="columns" class="columns">
      <div>
        <section id="chart" aria-labelledby="chart-title"><div class="title"><h2 id="chart-title">Readings</h2></div>${chart(charted)}</section>
        ${list(failures, view)}
      </div>
      <div>${steps(outage, view)}${list(involved, view)}</div>
    </div>`;
  return layout(`Outage: ${cause}`, view, body);
}

function steps({ steps: items, startedAt, automations: all }: Outage, view: View) {
  const row = ({ time, text, automations }: Outage["steps"][number]) => {
    const after = Date.parse(time) - Date.parse(startedAt);
    const about = [after > 0 && `after ${formatDuration(after)}`, all.length > 1 && listSome(automations, 1)];
    return {
      key: `${time} ${text}`,
      time: html`<span class="soft">${clock(time, "second")}</span>`,
      lines: [{ lead: text }, { text: about.filter(Boolean).join(" · "), tone: "plain" as const }],
    };
  };
  return list({ id: "steps", title: "Steps", items, row }, view);
}
