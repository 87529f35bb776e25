export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --line: #e1e4e9; --text: #191d24; --soft: #515a69;
  --error: #b9251c; --warning: #875400; --active: #1b59c4; --calm: #146735;
  --charge: #1d8a49; --runtime: #2468dd; --load: #c96a0a;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1216; --card: #171b21; --line: #292f39; --text: #dde2e9; --soft: #a1aab8;
    --error: #ff8c84; --warning: #e6b450; --active: #82b2ff; --calm: #68cf8d;
    --charge: #5ccf8a; --runtime: #74a9ff; --load: #f0a84a;
  }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
h1, h2, h3, p, ul, dl, dd, figure { margin: 0; padding: 0; list-style: none; }
a { color: var(--active); }
time { font-variant-numeric: tabular-nums; white-space: nowrap; }
mark { border-radius: 2px; background: #ffe27a; color: #191d24; }
:focus-visible { outline: 2px solid var(--active); outline-offset: -2px; border-radius: 6px; }
.error { --tone: var(--error); } .warning { --tone: var(--warning); }
.active { --tone: var(--active); } .calm { --tone: var(--calm); } .plain { --tone: var(--soft); }
.soft { color: var(--soft); font-weight: 400; }
.toned { color: var(--tone); }

/* Whatever can be pressed is 44 px each way, for a thumb. */
.action, h3 a, summary, #worst, input, dialog button { min-height: 44px; min-width: 44px; }
.action, #worst { display: inline-flex; align-items: center; }
.action { justify-content: center; padding: 0 .6rem; border: 0; border-radius: 6px; background: none; color: var(--active); font: inherit; font-size: .88rem; text-decoration: none; white-space: nowrap; cursor: pointer; }
.action:hover { background: color-mix(in srgb, var(--active) 9%, transparent); }
button.action { font-weight: 600; }
@media (scripting: none) { button.action { display: none; } }

nav, main, footer { max-width: 76rem; margin: 0 auto; padding: 0 1rem; }
nav { display: flex; gap: .4rem; align-items: center; height: 3.9rem; }
nav form { min-width: 0; }
.brand { margin: 0 auto 0 -.6rem; color: inherit; font-size: 1.05rem; font-weight: 700; }
nav .action { flex: none; }
nav > :last-child, .title .action, header .head .action { margin-right: -.6rem; }
input { width: 14rem; max-width: 100%; padding: 0 .7rem; border: 1px solid var(--line); border-radius: 6px; background: var(--card); color: inherit; font: inherit; font-size: 16px; }
footer { display: flex; flex-wrap: wrap; align-items: center; padding-block: 1rem; color: var(--soft); font-size: .88rem; }
footer span { margin-right: .6rem; }

#lost { position: sticky; top: 0; z-index: 1; padding: .7rem 1rem; background: var(--error); color: var(--page); font-weight: 600; text-align: center; }
#lost:not([hidden]) ~ main { opacity: .6; filter: grayscale(1); }

header, .notice { border-left: 5px solid var(--tone); border-radius: 8px; background: color-mix(in srgb, var(--tone) 8%, var(--card)); }
header { padding: .6rem 1rem .9rem; }
header .head { min-height: 44px; align-items: center; }
h1 { color: var(--tone); font-size: clamp(1.3rem, 4.5vw, 1.75rem); line-height: 1.25; }
header dl > div { display: grid; grid-template-columns: max(3.4rem, var(--label, 0rem)) minmax(0, 1fr); align-items: baseline; margin-top: .45rem; }
header dt { color: var(--soft); font-size: .72rem; font-weight: 700; letter-spacing: .04em; text-transform: uppercase; }
header:has(#result) { --label: 4.4rem; }
header dd .action { margin: -.6rem; }
#worst { color: var(--tone); text-decoration: none; }
#worst span, header dd p { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 3; overflow: hidden; }
.notice { display: flex; gap: .5rem; justify-content: space-between; align-items: center; min-height: 44px; margin-top: .5rem; padding: .2rem .4rem .2rem 1rem; }
.notice .action { flex: none; }

.columns { display: grid; grid-template-columns: minmax(0, 1fr); column-gap: 1.25rem; }
.columns > div { display: contents; }
#automations, #providers { order: 1; } #timeline { order: 2; }
@media (min-width: 60rem) {
  .columns { grid-template-columns: minmax(0, 5fr) minmax(0, 3fr); }
  .columns > div { display: block; }
}
section { margin-top: .6rem; }
.title { display: flex; justify-content: space-between; align-items: center; min-height: 44px; }
h2 { font-size: 1rem; }
h3 { font-size: 1em; font-weight: 600; }
h3 a { display: inline-block; margin-block: -.7rem; padding-block: .7rem; text-decoration: none; }
.card { border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
.card > li { padding: .6rem .9rem; }
.card > li + li { border-top: 1px solid var(--line); }
.card > .more { padding: 0 .3rem; }
.head, .body { display: flex; justify-content: space-between; gap: 0 .75rem; }
.head { align-items: baseline; }
.head > p { flex: none; }
.head p, .text { font-size: .92rem; }
.body { flex-wrap: wrap; align-items: center; }
.text { flex: 1 1 18rem; min-width: 0; }
.actions { display: flex; margin: 0 -.6rem -.55rem auto; }
.pill { padding: .05rem .55rem; border-radius: 1rem; background: color-mix(in srgb, var(--tone) 10%, transparent); color: var(--tone); font-size: .82rem; font-weight: 600; }
.text dl div { display: flex; gap: 1rem; justify-content: space-between; }
.text dt { color: var(--soft); } .text dd { max-width: 60%; flex: none; text-align: right; }
summary { align-content: center; cursor: pointer; }
details li { padding: .15rem 0; color: var(--soft); }
#providers .text { flex-basis: 100%; }
.text > .action { margin: 0 0 -.55rem -.6rem; }
#providers .text:has(> .action) + .actions { margin-top: calc(.55rem - 44px); }
:is(#timeline, #steps) li:has(time) { display: grid; grid-template-columns: 5.4rem minmax(0, 1fr); align-items: baseline; padding-block: .45rem; font-size: .86rem; }
:is(#timeline, #steps) .text { flex-basis: 0; font-size: 1em; }
#steps time { white-space: normal; }
#timeline .actions, #timeline summary { margin-block: -.45rem; }
:is(#failed, #involved) li:has(.head) { display: flex; justify-content: space-between; align-items: center; padding-block: .1rem; }
:is(#failed, #involved) .text { display: none; }
:is(#failed, #involved) .actions { margin-bottom: 0; }

.chart { padding: .9rem; }
.chart p { margin-top: .4rem; font-size: .88rem; }
.chart svg { display: block; width: 100%; }
.chart text { fill: var(--soft); font-size: 12px; font-variant-numeric: tabular-nums; }
.chart .label { fill: var(--text); font-weight: 600; stroke: var(--card); stroke-width: 4px; paint-order: stroke; }
figure { position: relative; --series: var(--soft); }
figure.charge { --series: var(--charge); } figure.runtime { --series: var(--runtime); } figure.load { --series: var(--load); }
figcaption { position: absolute; inset: .35rem 0 auto; display: flex; flex-wrap: wrap; justify-content: space-between; height: 1.45em; overflow: hidden; font-size: .88rem; white-space: nowrap; }
figcaption span { padding: 0 .35rem; border-radius: 4px; background: var(--card); overflow: hidden; text-overflow: ellipsis; }
figcaption strong::before { content: ""; display: inline-block; width: .6em; height: .6em; margin-right: .4em; border-radius: 50%; background: var(--series); }
.plot { height: 8rem; border-bottom: 1px solid var(--line); }
.band { fill: var(--text); opacity: .045; }
.mark { stroke: var(--soft); stroke-dasharray: 2 3; opacity: .7; }
.tick { stroke: var(--soft); }
.area { fill: var(--series); opacity: .16; }
.curve { fill: none; stroke: var(--series); stroke-width: 2; stroke-linejoin: round; vector-effect: non-scaling-stroke; }
.dashed { stroke-dasharray: 6 5; }

dialog { width: 30rem; max-width: calc(100% - 2rem); padding: 1.25rem; border: 1px solid var(--line); border-radius: 10px; background: var(--card); color: inherit; }
dialog::backdrop { background: #0008; }
#answer { white-space: pre-wrap; font-weight: 600; }
#answer:not(:empty) { margin-top: .75rem; }
dialog form { display: flex; gap: .6rem; justify-content: end; margin-top: 1rem; }
dialog button { padding: 0 1.1rem; border: 1px solid var(--line); border-radius: 6px; background: none; color: inherit; font: inherit; font-weight: 600; cursor: pointer; }
#confirm { border: 0; background: var(--active); color: var(--card); }
`;
