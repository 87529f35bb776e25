import { html } from "hono/html";
import type { History } from "../../../domain/history/outages.ts";
import { outagePath } from "../../../domain/history/wording.ts";
import { type Briefing, briefingOf } from "../../../domain/operator/briefing.ts";
import type { Snapshot } from "../../../domain/operator/snapshot.ts";
import { ago, DRY_RUN_NOTICE, describeOverride } from "../../../domain/operator/wording.ts";
import { listSome } from "../../../domain/wording.ts";
import { boardLink } from "../board/links.ts";
import { layout, type View } from "./layout.ts";
import { type List, list } from "./list.ts";
import { button, clock, type Html, link } from "./parts.ts";
import * as rows from "./rows.ts";

/** Of each answer, so that all four fit the first screen of a phone. The lists below have the rest. */
const LINES_IN_BRIEFING = 2;

export function overviewPage(snapshot: Snapshot, { outages }: History, view: View): Html {
  const briefing = briefingOf(snapshot);
  const listOf = <T>(
    row: (item: T, snapshot: Snapshot) => ReturnType<List<T>["row"]>,
    rest: Omit<List<T>, "row">,
  ) => list({ ...rest, row: (item) => row(item, snapshot) }, view);
  const body = html`
    ${header(briefing, snapshot)}
    <div id="notices">${notices(snapshot, view)}</div>
    <div id="columns" class="columns">
      <div>
        ${listOf(rows.problemRow, { id: "problems", title: "Needs attention", items: snapshot.problems, link: link("Failed jobs", boardLink("targets", "failed")), limit: 10 })}
        ${listOf(rows.targetRow, { id: "targets", title: "Targets", items: snapshot.targets, link: link("Decisions", boardLink("targets", "completed")), empty: "Nothing is held." })}
        ${listOf(rows.automationRow, { id: "automations", title: "Automations", items: snapshot.automations, empty: "There are none yet. Apply one with kubectl." })}
      </div>
      <div>
        ${listOf(rows.outageRow, { id: "outages", title: "Outages", items: outages, limit: 3 })}
        ${listOf(rows.providerRow, { id: "providers", title: "Providers", items: snapshot.providers, empty: "Nothing has reported yet." })}
        ${listOf(rows.timelineRow, { id: "timeline", title: "Recent changes", items: snapshot.timeline, empty: "None yet.", limit: 12 })}
      </div>
    </div>`;
  return layout(`${briefing.trouble} ${briefing.amounts}`, view, body);
}

function header(
  { mood, trouble, why, battery, next, amounts, names }: Briefing,
  { problems, time }: Snapshot,
): Html {
  const few = (lines: Html[], list: string) => [
    ...lines.slice(0, LINES_IN_BRIEFING).map((line) => html`<p>${line}</p>`),
    lines.length > LINES_IN_BRIEFING && link(`and ${lines.length - LINES_IN_BRIEFING} more`, list),
  ];
  const reasons = why.map(
    ({ text, since, hasEnded }) =>
      html`<strong>${text}</strong>${since && html`<span class="soft">${hasEnded ? ". It began at" : ", since"} ${clock(since)} (${ago(since, time)})</span>`}`,
  );
  const steps = next.map(
    ({ automations, text }) => html`<span class="soft">${listSome(automations, 1)}:</span> ${text}`,
  );
  const since = why.findLast((reason) => reason.since)?.since;
  const [worst] = problems;
  return html`<header class="${mood}">
    <div class="head"><h1 aria-live="polite">${trouble}</h1>${since && link("This outage", outagePath(since))}</div>
    ${worst && html`<a id="worst" href="#problems"><span>${listSome(worst.subjects, 1)}: ${worst.message}</span></a>`}
    <dl>
      ${why.length > 0 && html`<div id="why"><dt>Why</dt><dd>${few(reasons, "#automations")}${battery.slice(0, 1).map((text) => html`<p>${text}</p>`)}</dd></div>`}
      ${next.length > 0 && html`<div id="next"><dt>Next</dt><dd>${few(steps, "#automations")}</dd></div>`}
      <div id="held"><dt>Now</dt><dd><p><strong>${amounts}</strong></p><p class="soft">${names}</p></dd></div>
    </dl>
  </header>`;
}

function notices({ overrides, automations, dryRun, time }: Snapshot, { filter }: View): Html[] {
  const notice = (texts: (Html | string)[], action?: Html) =>
    html`<div class="notice warning"><div>${texts.map((text) => html`<p>${text}</p>`)}</div>${action}</div>`;
  const drills = overrides.map((override) => describeOverride(override, time));
  // Status remembers a drill whose overrides Redis has lost.
  if (drills.length === 0 && automations.some(({ drill }) => drill)) drills.push("A drill is under way.");
  const endDrill = button({
    text: "End drill",
    asks: "End every override now? What is really reported then applies again.",
    command: "state/clear",
    body: {},
  });
  return [
    ...(drills.length > 0 ? [notice(drills, endDrill)] : []),
    ...(dryRun ? [notice([DRY_RUN_NOTICE])] : []),
    ...(filter
      ? [notice([html`The lists show only what has “<bdi>${filter}</bdi>”.`], link("Show everything", "?"))]
      : []),
  ];
}
