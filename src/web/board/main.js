// The page as a whole: its views, search, theme and keys.

import { drawColumns } from "./columns.js";
import { beads, matching, tracker } from "./data.js";
import { showDetails } from "./details.js";
import { byId, counted, when } from "./dom.js";
import { drawGraph } from "./graph.js";
import { drawProgress } from "./progress.js";

const VIEWS = new Map([
  ["columns", drawColumns],
  ["graph", drawGraph],
  ["progress", drawProgress],
]);
const ARROWS = new Map([
  ["ArrowLeft", [-1, 0]],
  ["ArrowRight", [1, 0]],
  ["ArrowUp", [0, -1]],
  ["ArrowDown", [0, 1]],
]);

const search = byId("search", HTMLInputElement);
let current = "columns";

function draw(view = current) {
  current = view;
  const shown = matching(search.value);
  const total = counted(beads.length, "bead");
  const count = shown.length === beads.length ? total : `${shown.length.toLocaleString("en")} of ${total}`;
  byId("summary", HTMLElement).textContent = `${count}, as of ${when(tracker.now)}`;
  const nothing = byId("nothing", HTMLElement);
  nothing.hidden = shown.length > 0;
  nothing.textContent = beads.length > 0 ? "No bead matches." : "No beads yet. Add one with git bd create.";
  for (const name of VIEWS.keys()) {
    byId(name, HTMLElement).hidden = name !== view;
    document.querySelector(`[data-view=${name}]`)?.setAttribute("aria-pressed", String(name === view));
  }
  VIEWS.get(view)?.(shown);
}

/** Moves the focus to the nearest bead in a direction, or to the first. @param {number[]} direction */
function move([across, down]) {
  const buttons = [...byId(current, HTMLElement).querySelectorAll("button")].filter((button) => !button.hidden);
  const here = buttons.find((button) => button === document.activeElement)?.getBoundingClientRect();
  let [best, least] = [here ? undefined : buttons[0], Infinity];
  for (const button of here ? buttons : []) {
    const box = button.getBoundingClientRect();
    const [dx, dy] = [box.left - (here?.left ?? 0), box.top - (here?.top ?? 0)];
    const [ahead, aside] = [dx * across + dy * down, Math.abs(dx * down + dy * across)];
    // Up and down stay in a column. Left and right reach the next one, wherever that is scrolled to.
    const distance = down === 0 ? ahead * 1000 + aside : ahead + aside * 1000;
    if (ahead > 1 && distance < least) [best, least] = [button, distance];
  }
  best?.focus();
}

/** Returns whether the key meant something. @param {KeyboardEvent} event */
function press({ key, target }) {
  const [view, direction] = [[...VIEWS.keys()][Number(key) - 1], ARROWS.get(key)];
  if (target === search) {
    if (key !== "ArrowDown" && key !== "Enter") return false;
    move([0, 1]);
  } else if (key === "/") search.select();
  else if (view) draw(view);
  else if (direction && !(target instanceof HTMLSelectElement)) move(direction);
  else return false;
  return true;
}

document.addEventListener("keydown", (event) => {
  const isOurs = !event.ctrlKey && !event.metaKey && !event.altKey && !byId("details", HTMLDialogElement).open;
  if (isOurs && press(event)) event.preventDefault();
});
document.addEventListener("click", ({ target }) => {
  const { bead, view } = (target instanceof Element && target.closest("button")?.dataset) || {};
  if (bead) showDetails(beads[Number(bead)]);
  if (view) draw(view);
});
byId("theme", HTMLElement).addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
});
for (const id of ["search", "scope", "finished"]) byId(id, HTMLElement).addEventListener("input", () => draw());
addEventListener("resize", () => current === "progress" && draw());

document.title = `${tracker.project} beads`;
byId("project", HTMLElement).textContent = tracker.project;
draw();
