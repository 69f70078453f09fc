// Telling the person how an action went.

import { redraw } from "./address.js";
import { byId, html } from "./dom.js";
import { button } from "./parts.js";
import { act } from "./source.js";

/** @import { Child } from "./dom.js" */

const SHOWN_FOR = 8000;

/** A refusal stays until it is dismissed, or the next toast comes. @param {boolean} isRefusal @param {Child[]} children */
export function toast(isRefusal, ...children) {
  const attributes = isRefusal ? { class: "toast refusal", role: "alert" } : { class: "toast", role: "status" };
  const element = html(
    "div",
    attributes,
    ...children,
    button("dismiss", "×", { class: "icon", "aria-label": "Dismiss" }),
  );
  byId("toasts", HTMLElement).replaceChildren(element);
  if (!isRefusal) setTimeout(() => element.remove(), SHOWN_FOR);
}

/** Carries an action out and reports it. A refusal is the caller's to show. @param {{action: string} & Record<string, unknown>} action */
export async function perform(action) {
  const done = await act(action);
  const notes = done.notes.map((note) => html("small", {}, note));
  const undo = done.commit !== null && button("undo", "Undo", { class: "more", "data-id": done.commit });
  toast(false, html("p", {}, done.said, ...notes), undo);
  redraw();
  return done;
}
