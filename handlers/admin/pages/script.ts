import { OWN_PAGE_HEADER } from "../access.ts";

/** Puts times into the reader's own zone and manner. */
const LOCAL_TIMES = `
function localize(page) {
  for (const element of page.querySelectorAll("[data-time]")) {
    const { time, precision, only } = element.dataset;
    const date = new Date(time);
    const hasDay = only ? only === "day" : date.toDateString() !== new Date().toDateString();
    element.textContent = date.toLocaleString([], {
      ...(hasDay && { month: "short", day: "numeric" }),
      ...(only !== "day" && { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
      ...(precision === "second" && { second: "2-digit" }),
    });
  }
}
localize(document);`;

/** Fetches the page again and patches it node by node, so that scroll, focus and selected text survive. */
const REFRESH = `
const EVERY_MS = 2000, PATIENCE_MS = 8000;
const lost = document.getElementById("lost");
let heardAt = new Date();

const keyOf = (node) => node.nodeName + (node.dataset?.key ?? node.id ?? "");

function patch(old, fresh) {
  if (old.nodeName === "DETAILS") fresh.open = old.open;
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);

  const spare = new Map();
  for (const node of old.childNodes) spare.set(keyOf(node), [...(spare.get(keyOf(node)) ?? []), node]);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(keyOf(node))?.shift(), node]);
  for (const node of [...spare.values()].flat()) node.remove();

  // A node that is moved loses its selection and its focus, so the others are placed around that one.
  const inUse = getSelection().isCollapsed ? document.activeElement : getSelection().anchorNode;
  let next = null;
  for (const [kept, node] of pairs.reverse()) {
    if (kept) patch(kept, node);
    const stays = kept && (kept.nextSibling === next || kept.contains(inUse));
    if (!stays) old.insertBefore(kept ?? node, next);
    next = kept ?? node;
  }
}

async function refresh() {
  try {
    const response = await fetch(urlOf(location.href), { signal: AbortSignal.timeout(PATIENCE_MS) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    localize(page);
    patch(document.getElementById("page"), page.getElementById("page"));
    document.title = page.title;
    heardAt = new Date();
    lost.hidden = true;
  } catch {
    lost.textContent = "Lost contact with Reactor. This is how things stood at " + heardAt.toLocaleTimeString() + ". Still trying.";
    document.title = "Lost contact · Reactor";
    lost.hidden = false;
  }
}

async function loop() {
  await refresh();
  setTimeout(loop, EVERY_MS);
}
setTimeout(loop, EVERY_MS);`;

/** A button asks in the dialog, which then says what happened. */
const BUTTONS = `
const dialog = document.querySelector("dialog");
const [question, answer, dismiss, confirm] = ["question", "answer", "dismiss", "confirm"].map((id) => document.getElementById(id));

async function send({ command, body }) {
  const headers = { accept: "text/plain", "content-type": "application/json", "${OWN_PAGE_HEADER}": "1" };
  try {
    const response = await fetch(urlOf(root + "api/" + command), { method: "POST", headers, body, signal: AbortSignal.timeout(30000) });
    return response.ok ? await response.text() : (await response.json()).error;
  } catch {
    return "Reactor did not answer. It may still have done it, so look before you try again.";
  }
}

document.addEventListener("click", ({ target }) => {
  const pressed = target.closest("[data-command]");
  if (!pressed) return;
  const request = { ...pressed.dataset };
  [question.textContent, answer.textContent] = [request.asks, ""];
  [dismiss.textContent, confirm.textContent, confirm.hidden] = ["Cancel", pressed.textContent, false];
  const mine = async () => {
    dismiss.focus();
    [dismiss.textContent, answer.textContent, confirm.hidden] = ["Close", "Working…", true];
    const text = await send(request);
    // The dialog may have been closed, and be asking about another button by now.
    if (confirm.onclick === mine) answer.textContent = text;
    refresh();
  };
  confirm.onclick = mine;
  dialog.showModal();
});`;

/** Without it the pages can still be read, and need reloading. */
export const SCRIPT = `{
const { root } = document.documentElement.dataset;
// fetch refuses a URL with a password in it, which the page's own may have.
const urlOf = (link) => { const url = new URL(link, location.href); return url.origin + url.pathname + url.search; };
// Under a prefix that a proxy strips, relative links need the slash.
if (root === "./" && !location.pathname.endsWith("/")) location.replace(location.pathname + "/" + location.search);
${LOCAL_TIMES}
${REFRESH}
${BUTTONS}
}`;
