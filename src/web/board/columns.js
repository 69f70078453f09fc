// The board: a column for each stage below the epics that are under way, or else what a search has found.

import { address, limitOf, shown } from "./address.js";
import { html } from "./dom.js";
import {
  button,
  chip,
  flags,
  holder,
  line,
  meter,
  nothing,
  opener,
  priorityChip,
  STAGES,
  showMore,
  stageMark,
} from "./parts.js";
import { ask } from "./source.js";
import { counted, numeral } from "./words.js";

/**
 * @import { Child } from "./dom.js"
 * @import { Card, Cards, Stage } from "./types.js"
 */

/** @type {Stage[]} */
export const COLUMNS = ["ready", "active", "blocked", "parked", "done"];
const MOST_LABELS = 2;
/** @type {Cards} */
const NO_CARDS = { cards: [], total: 0 };

export function noBeads() {
  if (address().q.trim() === "") return nothing("No beads yet", "Add one with git bd create.");
  return nothing("No bead matches", "Try an id, a word, a label, a status, P1 or @name.");
}

/** What a card says of why it waits. @param {Card} card */
function cardNote({ needs: [need], holds, stage, status }) {
  // Its status has a chip already.
  const reasons = holds.filter((reason) => ![`is ${status}`, `has the status ${status}`].includes(reason));
  if (!need) return stage !== "ready" && reasons.length > 0 && html("span", { class: "note" }, reasons.join("; "));
  const held = need.holds_up_count > 0 && html("b", {}, `Holds up ${counted(need.holds_up_count, "bead")}. `);
  return html("span", { class: "note" }, held, need.reason);
}

/** @param {Card} card */
function tile(card) {
  const others = card.labels.length - MOST_LABELS;
  return opener(
    card,
    card.needs.length > 0 ? "card needy" : "card",
    html("span", { class: "head" }, html("span", { class: "id" }, card.id), holder(card)),
    html("span", { class: "title" }, card.title),
    cardNote(card),
    meter(card),
    html(
      "span",
      { class: "chips" },
      priorityChip(card),
      ...flags(card),
      card.type !== "task" && chip(card.type, card.type === "bug" ? "bug" : "strong"),
      ...card.labels.slice(0, MOST_LABELS).map((label) => chip(label)),
      others > 0 && chip(`+${others}`),
    ),
  );
}

/** @param {Stage} stage @param {Cards} list */
function column(stage, { cards, total }) {
  const look = `column ${stage}${stage === shown.column ? " chosen" : ""}${total === 0 ? " bare" : ""}`;
  return html(
    "section",
    { class: look, "data-key": stage, "data-stage": stage, "aria-label": STAGES[stage] },
    html("h2", {}, stageMark(stage), STAGES[stage], html("span", { class: "count" }, numeral(total))),
    html(
      "div",
      { class: "cards" },
      ...cards.map(tile),
      total === 0 && html("p", { class: "empty" }, "Nothing here"),
      showMore(stage, total - cards.length),
    ),
  );
}

/** @param {Cards} list */
function epicStrip({ cards, total }) {
  const entry = (/** @type {Card} */ card) =>
    opener(card, "epic", html("span", { class: "title", title: card.title }, card.title), meter(card));
  const attributes = { class: "epics", "data-key": "epics", "aria-label": "Epics under way" };
  return total > 0 && html("section", attributes, ...cards.map(entry), showMore("container", total - cards.length));
}

/** @param {string} search */
async function resultsView(search) {
  const { cards, total } = await ask("results", { search, limit: limitOf("results") });
  if (total === 0) return noBeads();
  const row = (/** @type {Card} */ card) =>
    line(card, html("span", { class: "chips" }, ...flags(card), holder(card), priorityChip(card)));
  return html(
    "section",
    { class: "sheet results", "aria-label": "Results", "data-key": "results" },
    html("h2", {}, `${counted(total, "bead")} found`),
    html("div", { class: "box" }, ...cards.map(row)),
    showMore("results", total - cards.length),
  );
}

/** @returns {Promise<Child[]>} */
export async function boardView() {
  if (address().q.trim() !== "") return [await resultsView(address().q)];
  const stages = await ask("columns", { limits: shown.limits });
  if (Object.values(stages).every(({ total }) => total === 0)) return [noBeads()];
  const tab = (/** @type {Stage} */ stage) => {
    const attributes = { class: stage, "data-id": stage, "aria-pressed": String(stage === shown.column) };
    const element = button("column", STAGES[stage], attributes);
    element.prepend(html("b", {}, numeral(stages[stage]?.total ?? 0)));
    return element;
  };
  return [
    epicStrip(stages.container ?? NO_CARDS),
    html("div", { class: "stages", "data-key": "stages" }, ...COLUMNS.map(tab)),
    html(
      "div",
      { class: "columns", "data-key": "columns" },
      ...COLUMNS.map((stage) => column(stage, stages[stage] ?? NO_CARDS)),
    ),
  ];
}
