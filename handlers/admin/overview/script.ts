/**
 * Fetches the page again and patches it node by node, so that scroll, focus and selected text survive.
 * Rows are matched by `data-key`. Without it the page still works, and needs reloading.
 */
export const SCRIPT = `
const EVERY_MS = 2000, PATIENCE_MS = 8000;
const lost = document.getElementById("lost");
let heardAt = new Date();

const keyOf = (node) => node.nodeName + (node.dataset?.key ?? node.id ?? "");

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);

  const spare = new Map();
  for (const node of old.childNodes) spare.set(keyOf(node), [...(spare.get(keyOf(node)) ?? []), node]);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(keyOf(node))?.shift(), node]);
  for (const node of [...spare.values()].flat()) node.remove();

  // A node that is moved loses its selection, so the others are placed around that one.
  const selected = getSelection().anchorNode;
  let next = null;
  for (const [kept, node] of pairs.reverse()) {
    if (kept) patch(kept, node);
    const stays = kept && (kept.nextSibling === next || kept.contains(selected));
    if (!stays) old.insertBefore(kept ?? node, next);
    next = kept ?? node;
  }
}

async function refresh() {
  try {
    const url = location.origin + location.pathname + location.search;
    const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    patch(document.getElementById("overview"), page.getElementById("overview"));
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
setTimeout(loop, EVERY_MS);
`;
