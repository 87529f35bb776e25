export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --line: #e1e4e9; --text: #191d24; --soft: #586171;
  --error: #b9251c; --warning: #875400; --active: #1b59c4; --calm: #17703a;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1216; --card: #171b21; --line: #292f39; --text: #dde2e9; --soft: #96a0af;
    --error: #ff8c84; --warning: #e6b450; --active: #82b2ff; --calm: #68cf8d;
  }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
h1, h2, h3, p, ul, dl, dd { margin: 0; padding: 0; list-style: none; }
a { color: var(--active); }
time { font-variant-numeric: tabular-nums; white-space: nowrap; }
.error { --tone: var(--error); } .warning { --tone: var(--warning); }
.active { --tone: var(--active); } .calm { --tone: var(--calm); } .plain { --tone: var(--soft); }
.soft { color: var(--soft); font-weight: 400; }
.toned { color: var(--tone); }

nav, main, footer { max-width: 76rem; margin: 0 auto; padding: 0 1rem; }
nav { display: flex; gap: 1rem; align-items: center; height: 3.25rem; white-space: nowrap; }
nav strong { margin-right: auto; font-size: 1.05rem; }
nav form { min-width: 0; }
input { width: 14rem; max-width: 100%; padding: .3rem .6rem; border: 1px solid var(--line); border-radius: 6px; background: var(--card); color: inherit; font: inherit; font-size: 16px; }
footer { display: flex; flex-wrap: wrap; gap: .25rem .9rem; padding-block: 1.5rem; color: var(--soft); font-size: .85rem; }

#lost { position: sticky; top: 0; z-index: 1; padding: .7rem 1rem; background: var(--error); color: var(--page); font-weight: 600; text-align: center; }
#lost:not([hidden]) ~ main { opacity: .6; filter: grayscale(1); }

header, .notice { border-left: 5px solid var(--tone); border-radius: 8px; background: color-mix(in srgb, var(--tone) 11%, var(--card)); }
header { padding: 1rem 1.15rem; }
h1 { color: var(--tone); font-size: clamp(1.3rem, 4.5vw, 1.75rem); line-height: 1.25; }
header p { margin-top: .25rem; }
.notice { margin-top: .5rem; padding: .55rem 1.15rem; }

.columns { display: grid; grid-template-columns: minmax(0, 1fr); column-gap: 1.25rem; }
.columns > div { display: contents; }
#automations { order: 1; } #timeline { order: 2; }
@media (min-width: 60rem) {
  .columns { grid-template-columns: minmax(0, 5fr) minmax(0, 3fr); }
  .columns > div { display: block; }
}
section { margin-top: 1.35rem; }
h2 { display: flex; gap: .5rem; align-items: baseline; margin-bottom: .45rem; font-size: 1rem; }
h2 a { margin-left: auto; font-size: .85rem; font-weight: 400; }
h3 { font-size: 1em; font-weight: 600; }
.card { border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
.card > li { padding: .6rem .9rem; }
.card > li + li { border-top: 1px solid var(--line); }
.card p { font-size: .92rem; }
.head { display: flex; gap: .15rem .75rem; flex-wrap: wrap; justify-content: space-between; align-items: baseline; }
.pill { padding: .05rem .55rem; border-radius: 1rem; background: color-mix(in srgb, var(--tone) 13%, transparent); color: var(--tone); font-size: .82rem; font-weight: 600; }
dl div { display: flex; gap: 1rem; justify-content: space-between; font-size: .92rem; }
dt { color: var(--soft); } dd { max-width: 60%; flex: none; text-align: right; }
#timeline li:has(time) { display: grid; grid-template-columns: 5.8rem minmax(0, 1fr); padding-block: .4rem; font-size: .86rem; }
`;
