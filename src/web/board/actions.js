// What the page's buttons, forms and dragging do.

import { go, limitOf, redraw, STEP, shown } from "./address.js";
import { byId, html } from "./dom.js";
import { openEditor, typedIn } from "./editor.js";
import { toggleDiff } from "./inbox.js";
import { drafts } from "./parts.js";
import { canAct, messageOf } from "./source.js";
import { perform, toast } from "./toasts.js";

/** @param {Partial<typeof shown>} changes */
function show(changes) {
  Object.assign(shown, changes);
  redraw();
}

/** By a button's `data-do`. Each gets its `data-id` and `data-with`. @type {Record<string, (id: string, other: string) => unknown>} */
const BUTTONS = {
  more: (list) => show({ limits: { ...shown.limits, [list]: limitOf(list) + STEP } }),
  column: (column) => show({ column }),
  log: (log) => show({ log }),
  diff: toggleDiff,
  leave: () => go({ bead: "" }),
  dismiss: () => byId("toasts", HTMLElement).replaceChildren(),
  discard: () => byId("editor", HTMLDialogElement).close(),
  edit: openEditor,
  undo: (commit) => perform({ action: "undo", commit: commit || null }),
  cancel: (id) => perform({ action: "cancel", id }),
  move: (id, to) => perform({ action: "move", id, to }),
  unlink: (id, other) => perform({ action: "unlink", id, other }),
};

/** Shows a refusal with its reason. @param {() => unknown} task */
async function attempt(task) {
  try {
    await task();
  } catch (error) {
    toast(true, html("p", {}, messageOf(error)));
  }
}

/** @param {string} name */
export function press(name, id = "", other = "") {
  return attempt(() => BUTTONS[name](id, other));
}

/** What is being acted on, and takes no second click. @type {WeakSet<Element>} */
const busy = new WeakSet();

/** @param {HTMLElement} element @param {() => unknown} task */
async function once(element, task) {
  if (busy.has(element)) return;
  busy.add(element);
  element.setAttribute("aria-busy", "true");
  await attempt(task);
  element.removeAttribute("aria-busy");
  busy.delete(element);
}

/** @param {EventTarget | null} target @param {string} selector */
function around(target, selector) {
  const found = target instanceof Element ? target.closest(selector) : null;
  return found instanceof HTMLElement ? found : null;
}

document.addEventListener("click", ({ target }) => {
  const pressed = around(target, "[data-do]");
  const { do: name = "", id = "", with: other = "" } = pressed?.dataset ?? {};
  if (pressed) once(pressed, () => BUTTONS[name](id, other));
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  if (!(form instanceof HTMLFormElement)) return;
  const action = (event.submitter ?? form.querySelector("button"))?.getAttribute("value") ?? "";
  const { seen } = form.dataset;
  const typed = typedIn(form);
  once(form, async () => {
    await perform({ ...typed, action, seen: seen === undefined ? null : [typed.id, seen] }).finally(redraw);
    drafts.delete(form.querySelector("textarea")?.dataset.key ?? "");
    form.querySelector("textarea")?.replaceChildren();
    form.reset();
  });
});

document.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLTextAreaElement && target.dataset.key) drafts.set(target.dataset.key, target.value);
});

/** The card that is being dragged. @type {HTMLElement | null} */
let dragged = null;

/** Marks the column that would take the dragged card, and returns it. @param {EventTarget | null} target */
function dropColumn(target) {
  const column = around(target, "[data-stage]");
  const taker = dragged && !column?.contains(dragged) ? column : null;
  for (const other of document.querySelectorAll("[data-stage]")) other.classList.toggle("target", other === taker);
  return taker;
}

document.addEventListener("dragstart", ({ target }) => {
  dragged = canAct ? around(target, ".card") : null;
});
document.addEventListener("dragover", (event) => {
  if (dropColumn(event.target)) event.preventDefault();
});
document.addEventListener("drop", (event) => {
  const column = dropColumn(event.target);
  if (!column) return;
  event.preventDefault();
  press("move", dragged?.dataset.bead, column.dataset.stage);
});
document.addEventListener("dragend", () => {
  dragged = null;
  dropColumn(null);
});
