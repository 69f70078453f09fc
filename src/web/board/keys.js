// The keyboard.

import { press } from "./actions.js";
import { address, go } from "./address.js";
import { byId } from "./dom.js";
import { drawAddress } from "./drawing.js";
import { canAct } from "./source.js";

const ARROWS = new Map([
  ["ArrowLeft", [-1, 0]],
  ["ArrowRight", [1, 0]],
  ["ArrowUp", [0, -1]],
  ["ArrowDown", [0, 1]],
]);

/** Moves the focus to the nearest bead in a direction, or to the first. @param {number[]} direction */
function moveFocus([across, down]) {
  const all = byId("view", HTMLElement).querySelectorAll("a[data-bead], button.more");
  const stops = [...all].filter((stop) => stop instanceof HTMLElement).filter((stop) => stop.offsetParent !== null);
  const here = stops.find((stop) => stop === document.activeElement)?.getBoundingClientRect();
  let [best, least] = [here ? undefined : (stops.find((stop) => !stop.matches(".epic")) ?? stops[0]), Infinity];
  for (const stop of here ? stops : []) {
    const box = stop.getBoundingClientRect();
    const [dx, dy] = [box.left - (here?.left ?? 0), box.top - (here?.top ?? 0)];
    const [ahead, aside] = [dx * across + dy * down, Math.abs(dx * down + dy * across)];
    const isBeside = stop.matches(".epic") === document.activeElement?.matches(".epic");
    // Up and down keep to a column. Left and right reach the next one, wherever that is scrolled to.
    const distance = down === 0 ? ahead * 1000 + aside : ahead + Math.floor(aside / 120) * 100_000;
    if (ahead > 20 && distance < least && (down !== 0 || isBeside)) [best, least] = [stop, distance];
  }
  best?.focus();
}

/** Returns whether the key meant something. @param {KeyboardEvent} event */
function pressInField({ key, target, ctrlKey, metaKey }) {
  if (!(target instanceof HTMLElement)) return false;
  // A form with two buttons has no default, since one of them approves.
  const form = target.closest("form");
  if (key === "Enter" && (ctrlKey || metaKey) && form?.querySelectorAll("button:not([type])").length === 1) {
    form.requestSubmit();
  } else if (target.id === "search" && ["Enter", "ArrowDown"].includes(key)) {
    drawAddress().then(() => moveFocus([0, 1]));
  } else if (key === "Escape" && !target.closest("dialog")) target.blur();
  else return false;
  return true;
}

/** Returns whether the key meant something. @param {KeyboardEvent} event */
function pressOnPage({ key, target }) {
  const link = byId("views", HTMLElement).querySelector(`a[aria-keyshortcuts="${CSS.escape(key)}"]:not([hidden])`);
  const [direction, { bead }] = [ARROWS.get(key), address()];
  const isInPanel = target instanceof Element && target.closest("#details, pre, [role=log]");
  if (link instanceof HTMLElement) link.click();
  else if (key === "/") byId("search", HTMLInputElement).select();
  else if (key === "Escape" && bead !== "") go({ bead: "" });
  else if (direction && !isInPanel) moveFocus(direction);
  else if (canAct && key === "n") press("edit");
  else if (canAct && key === "e" && bead !== "") press("edit", bead);
  else return false;
  return true;
}

document.addEventListener("keydown", (event) => {
  const isInField = event.target instanceof Element && event.target.matches("input, textarea, select");
  const isPlain = !event.ctrlKey && !event.metaKey && !event.altKey && !byId("editor", HTMLDialogElement).open;
  if (!event.isComposing && (isInField ? pressInField(event) : isPlain && pressOnPage(event))) event.preventDefault();
});
