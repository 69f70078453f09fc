// Drawing the page for its address, and keeping it up to date.

import { address, linkTo } from "./address.js";
import { boardView } from "./columns.js";
import { detailsView } from "./details.js";
import { byId, morph } from "./dom.js";
import { graphView } from "./graph.js";
import { inboxView } from "./inbox.js";
import { nothing } from "./parts.js";
import { progressView } from "./progress.js";
import { ask, isLive, known, messageOf, page } from "./source.js";
import { counted, numeral, when } from "./words.js";
import { workersView } from "./workers.js";

/** @import { Child } from "./dom.js" */

const PULSE_EVERY = 400;

/** @type {Map<string, () => Promise<Child[]>>} */
export const VIEWS = new Map([
  ["inbox", inboxView],
  ["board", boardView],
  ["graph", graphView],
  ["progress", progressView],
]);
if (isLive) VIEWS.set("workers", workersView);

export function currentView() {
  return VIEWS.has(address().view) ? address().view : "board";
}

/** Runs a task, but never twice at once: calls that come meanwhile become one more run. @param {() => Promise<void>} task */
function oneAtATime(task) {
  let [last, isQueued] = [Promise.resolve(), false];
  const run = () => {
    isQueued = false;
    return task();
  };
  return () => {
    if (!isQueued) last = last.then(run, run);
    isQueued = true;
    return last;
  };
}

function drawFrame() {
  const { summary, pulse } = known;
  const counts = new Map([
    ["inbox", summary?.needs],
    ["workers", pulse.runners.flatMap(({ jobs }) => jobs).length],
  ]);
  for (const link of byId("views", HTMLElement).querySelectorAll("a")) {
    const view = link.dataset.view ?? "";
    link.hidden = !VIEWS.has(view);
    link.href = linkTo({ view, bead: "", ...(counts.has(view) && { q: "" }) });
    link.setAttribute("aria-current", view === currentView() ? "page" : "false");
    link.querySelector(".badge")?.replaceChildren(counts.get(view) ? numeral(counts.get(view) ?? 0) : "");
  }
  if (!summary) return;
  const state = !isLive ? `as of ${when(summary.now)}` : page.readonly ? "live, read-only" : `live, as ${page.actor}`;
  byId("summary", HTMLElement).textContent = `${counted(summary.total, "bead")}, ${state}`;
  document.title = `${summary.needs > 0 ? `(${summary.needs}) ` : ""}${page.project} beads`;
}

const drawSummary = oneAtATime(async () => {
  known.summary = await ask("summary").catch(() => known.summary);
  drawFrame();
});

const drawView = oneAtATime(async () => {
  const [name, main] = [currentView(), byId("view", HTMLElement)];
  const children = await VIEWS.get(name)?.().catch((error) => [nothing("This cannot be shown", messageOf(error))]);
  if (name !== currentView()) return;
  if (main.className !== name) main.replaceChildren();
  main.className = name;
  morph(main, children ?? []);
  for (const link of main.querySelectorAll("[data-bead]")) {
    link.classList.toggle("open", link.getAttribute("data-bead") === address().bead);
  }
});

const drawDetails = oneAtATime(async () => {
  const [{ bead }, panel] = [address(), byId("details", HTMLElement)];
  const children = bead === "" ? [] : await detailsView(bead);
  if (bead !== address().bead) return;
  const [last, hadFocus] = [panel.dataset.bead ?? "", panel.contains(document.activeElement)];
  morph(panel, children);
  panel.hidden = bead === "";
  panel.dataset.bead = bead;
  if (bead !== "" && bead !== last) panel.focus();
  if (bead === "" && hadFocus) {
    const opened = byId("view", HTMLElement).querySelector(`[data-bead="${CSS.escape(last)}"]`);
    if (opened instanceof HTMLElement) opened.focus();
  }
});

/** Draws what the address names. */
export async function drawAddress() {
  const search = byId("search", HTMLInputElement);
  if (search.value !== address().q) search.value = address().q;
  drawFrame();
  await Promise.all([drawView(), drawDetails()]);
}

export async function drawAll() {
  await Promise.all([drawAddress(), drawSummary()]);
}

/** Draws the page again whenever the tracker has changed. It asks nothing while nobody can see the page. */
export async function keepUp() {
  const banner = byId("trouble", HTMLElement);
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, PULSE_EVERY));
    if (document.hidden) continue;
    const [before, pulse] = [known.pulse.version, await ask("pulse").catch(messageOf)];
    banner.textContent = typeof pulse === "string" ? pulse : pulse.trouble && `Not in sync: ${pulse.trouble}`;
    if (typeof pulse === "string") continue;
    known.pulse = pulse;
    drawFrame();
    if (pulse.version !== before) drawAll();
    else if (currentView() === "workers") drawView();
  }
}
