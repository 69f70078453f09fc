// Making elements. Strings only ever become text nodes and attribute values, so tracker text cannot be markup.

import { beads } from "./data.js";

/**
 * @typedef {import("./data.js").Bead} Bead
 * @typedef {Record<string, string | number>} Attributes
 * @typedef {Node | string | false} Child False is left out.
 */

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {Child[]} children */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) {
    if (child !== false) element.append(child);
  }
  return element;
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @template {Element} E @param {string} id @param {new () => E} kind */
export function byId(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`The page has no ${id}`);
  return element;
}

const indexes = new Map(beads.map((bead, index) => [bead, index]));

/** A button that opens a bead. @param {Bead} bead @param {string} look @param {Child[]} children */
export function opener(bead, look, ...children) {
  const attributes = { type: "button", class: `${look} ${bead.stage}`, "data-bead": indexes.get(bead) ?? 0 };
  return html("button", attributes, ...children);
}

/** A bead on one line. @param {Bead} bead */
export function line(bead) {
  return opener(bead, "line", html("span", { class: "id" }, bead.id), html("span", { class: "title" }, bead.title));
}

/** @param {string} text */
export function chip(text, look = "") {
  return html("span", { class: `chip ${look}` }, text);
}

/** A status that says more than the bead's stage does. @param {Bead} bead */
export function statusChip(bead) {
  return !["open", "in_progress", "closed"].includes(bead.status) && chip(bead.status, "strong");
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} time */
export function when(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/**
 * A list that draws `step` items at a time, which keeps a page of thousands quick.
 * @template T @param {T[]} items @param {number} step @param {(item: T) => Node} draw
 */
export function stepwise(items, step, draw) {
  const list = html("ul", {});
  const more = html("button", { type: "button", class: "more" });
  const grow = () => {
    const added = items
      .slice(list.children.length, list.children.length + step)
      .map((item) => html("li", {}, draw(item)));
    list.append(...added);
    more.textContent = `Show more (${(items.length - list.children.length).toLocaleString("en")} left)`;
    more.hidden = list.children.length === items.length;
    return added[0];
  };
  grow();
  more.addEventListener("click", () => grow()?.querySelector("button")?.focus());
  return html("div", { class: "list" }, list, more);
}
