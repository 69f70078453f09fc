// One bead in full, in a panel over the page.

import { beads, edgesTo, STAGES } from "./data.js";
import { byId, chip, html, line, statusChip, stepwise, when } from "./dom.js";

/** @typedef {import("./data.js").Bead} Bead */

/** What the far end of each kind of edge is called, from its source and from its target. */
const RELATIONS = new Map([
  ["parent-child", ["Part of", "Children"]],
  ["blocks", ["Waits for", "Holds"]],
  ["conditional-blocks", ["Runs only if this fails", "On failure"]],
  ["waits-for", ["Waits for the children of", "Its children hold"]],
]);

const panel = byId("details", HTMLDialogElement);
// A click on the backdrop reaches the dialog itself.
panel.addEventListener("click", (event) => event.target === panel && panel.close());

/** @param {Bead} bead */
function relatives(bead) {
  /** A target outside the page is only an id. @type {Map<string, (Bead | string)[]>} */
  const lists = new Map();
  /** @param {string} heading @param {Bead | string} other */
  const add = (heading, other) => lists.get(heading)?.push(other) ?? lists.set(heading, [other]);
  for (const { kind, id, to } of bead.edges)
    add(RELATIONS.get(kind)?.[0] ?? `Links: ${kind}`, to === null ? id : beads[to]);
  for (const { kind, from } of edgesTo(bead)) add(RELATIONS.get(kind)?.[1] ?? `Linked from: ${kind}`, from);
  return [...lists].flatMap(([heading, others]) => [
    html("h3", {}, heading),
    stepwise(others, 15, (other) => (typeof other === "string" ? html("span", { class: "id" }, other) : line(other))),
  ]);
}

/** @param {Bead} bead */
function facts(bead) {
  const rows = [
    ["Assignee", bead.assignee],
    ["Lease until", bead.lease === null ? "" : when(bead.lease)],
    ["Created", when(bead.created)],
    ["Closed", bead.closed === null ? "" : when(bead.closed)],
    ...bead.holds.map((reason) => ["Held", reason]),
    ...(bead.closed === null ? bead.updates : []),
  ].filter(([, value]) => value !== "");
  return html("dl", {}, ...rows.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

/** @param {Bead} bead */
export function showDetails(bead) {
  const close = html("button", { type: "button", class: "close", "aria-label": "Close" }, "✕");
  close.addEventListener("click", () => panel.close());
  const article = html(
    "article",
    { class: bead.stage, tabindex: -1 },
    html("div", { class: "head" }, html("span", { class: "id" }, bead.id), close),
    html("h2", { id: "details-title" }, bead.title),
    html(
      "div",
      { class: "chips" },
      chip(STAGES.get(bead.stage) ?? "", "stage"),
      bead.critical && chip("critical path", "critical"),
      statusChip(bead),
      ...[`P${bead.priority}`, bead.type].map((text) => chip(text, "strong")),
      ...bead.labels.map((label) => chip(label)),
    ),
    facts(bead),
    ...relatives(bead),
    ...bead.texts.flatMap(([heading, text]) => [html("h3", {}, heading), html("p", { class: "prose" }, text)]),

    ...bead.comments.flatMap(({ author, time, text }) => [
      html("h3", {}, `${author}, ${when(time)}`),
      html("p", { class: "prose" }, text),
    ]),
  );
  panel.replaceChildren(article);
  if (!panel.open) panel.showModal();
  article.focus();
}
