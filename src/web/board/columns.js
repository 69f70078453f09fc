// The board: a column for each stage.

import { inListOrder, STAGES } from "./data.js";
import { byId, chip, html, opener, statusChip, stepwise } from "./dom.js";

/** @typedef {import("./data.js").Bead} Bead */

/** @param {Bead} bead */
function card(bead) {
  return opener(
    bead,
    "card",
    html(
      "span",
      { class: "head" },
      html("span", { class: "id" }, bead.id),
      html("span", { class: `priority p${bead.priority}` }, `P${bead.priority}`),
    ),
    html("span", { class: "title" }, bead.title),
    bead.holds.length > 0 && html("span", { class: "why" }, bead.holds[0]),
    html(
      "span",
      { class: "chips" },
      bead.critical && chip("critical path", "critical"),
      statusChip(bead),
      bead.assignee !== "" && chip(`@${bead.assignee}`, "strong"),
      bead.type !== "task" && chip(bead.type),
      ...bead.labels.slice(0, 3).map((label) => chip(label)),
    ),
  );
}

/** @param {Bead[]} shown */
export function drawColumns(shown) {
  const columns = [...STAGES].map(([stage, name]) => {
    const own = shown.filter((bead) => bead.stage === stage).sort(inListOrder);
    return html(
      "section",
      { class: `column ${stage}`, "aria-label": name },
      html("h2", {}, name, html("span", { class: "count" }, own.length.toLocaleString("en"))),
      own.length > 0 ? stepwise(own, 50, card) : html("p", { class: "empty" }, "None"),
    );
  });
  byId("columns", HTMLElement).replaceChildren(...columns);
}
