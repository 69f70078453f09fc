// Starting the page: its search, its theme and its first drawing.

import { address, go } from "./address.js";
import { byId } from "./dom.js";
import { currentView, drawAddress, drawAll, keepUp } from "./drawing.js";
import { ask, canAct, isLive, known, page } from "./source.js";

/** A browser may keep no storage for a file, and then the theme lasts until the next load. @param {string} [chosen] */
function keepTheme(chosen) {
  try {
    if (chosen) localStorage.setItem("theme", chosen);
    return localStorage.getItem("theme") ?? "";
  } catch {
    return chosen ?? "";
  }
}

const root = document.documentElement;
root.dataset.theme = keepTheme();
byId("theme", HTMLElement).addEventListener("click", () => {
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = keepTheme(isDark ? "light" : "dark");
});

document.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLSelectElement && target.id === "scope") go({ epic: target.value });
  if (!(target instanceof HTMLInputElement)) return;
  if (target.id === "finished") go({ finished: target.checked ? "1" : "" });
  if (target.id === "search") {
    const view = ["inbox", "workers"].includes(currentView()) ? "board" : currentView();
    // Back undoes a whole search, not each of its letters.
    go({ view, q: target.value, bead: "" }, address().q !== "");
  }
});
addEventListener("hashchange", drawAddress);
addEventListener("redraw", drawAll);
addEventListener("resize", () => currentView() === "progress" && drawAddress());

byId("project", HTMLElement).textContent = page.project;
for (const element of document.querySelectorAll("[data-acts]")) element.toggleAttribute("hidden", !canAct);

const [firstSummary, firstPulse] = await Promise.allSettled([ask("summary"), isLive ? ask("pulse") : known.pulse]);
if (firstSummary.status === "fulfilled") known.summary = firstSummary.value;
if (firstPulse.status === "fulfilled") known.pulse = firstPulse.value;
// With no address to follow, the page opens on what needs the person, if anything does.
if (location.hash === "") history.replaceState(null, "", `#view=${known.summary?.needs ? "inbox" : "board"}`);
drawAddress();
if (isLive) keepUp();
