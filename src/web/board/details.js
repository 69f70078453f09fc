// The panel for one bead.

import { linkTo } from "./address.js";
import { COLUMNS } from "./columns.js";
import { html } from "./dom.js";
import { needBox } from "./inbox.js";
import {
  age,
  button,
  chip,
  draftField,
  flags,
  holder,
  line,
  meter,
  priorityChip,
  prose,
  STAGES,
  stageMark,
} from "./parts.js";
import { ask, canAct, messageOf, now } from "./source.js";
import { day, numeral, when } from "./words.js";

/**
 * @import { Child } from "./dom.js"
 * @import { Answers, Card, Details, Relatives } from "./types.js"
 */

const RELATIONS = { waits_for: "Waits for", holds_up: "Holds up", part_of: "Is part of", related: "Relates to" };

/** @param {Card} card @param {Details} details */
function facts(card, { role, estimate, author, updated, lease, updates }) {
  /** @type {[string, Child][]} */
  const rows = [
    ["Assignee", holder(card)],
    ["Lease", lease !== null && `${lease < now() ? "Expired" : "Until"} ${when(lease)}`],
    ["Role", role],
    ["Due", card.due !== null && day(card.due)],
    ["Estimate", estimate !== null && `${numeral(estimate)} min`],
    ["Children", card.tally !== null && meter(card)],
    ...updates,
    ["Created", card.created > 0 && `${when(card.created)}${author && ` by ${author}`}`],
    card.closed === null ? ["Updated", updated > 0 && when(updated)] : ["Closed", when(card.closed)],
  ];
  const given = rows.filter(([, value]) => value);
  return html("dl", {}, ...given.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

/** @param {string} heading @param {Child[]} children */
function panelPart(heading, ...children) {
  return html("section", { "data-key": heading, "aria-label": heading }, html("h3", {}, heading), ...children);
}

/** @param {Answers["bead"]} bead @param {Relatives} group */
function relativeList({ card, cards }, { heading, outgoing, ids, total }) {
  const row = (/** @type {string} */ id) => {
    const [other, [from, to]] = [cards.find((one) => one.id === id), outgoing ? [card.id, id] : [id, card.id]];
    const removal = { class: "icon", "data-id": from, "data-with": to, "aria-label": `Remove the edge with ${id}` };
    return html(
      "li",
      { "data-key": id },
      other ? line(other) : html("span", { class: "line id" }, id),
      canAct && button("unlink", "×", removal),
    );
  };
  const rest = total > ids.length && html("p", { class: "empty" }, `And ${numeral(total - ids.length)} more`);
  return panelPart(heading, html("ul", { class: "relatives" }, ...ids.map(row)), rest);
}

/** @param {string} id @param {string} action @param {string} name @param {Child[]} fields */
function panelForm(id, action, name, ...fields) {
  return html(
    "form",
    { class: "settle", "data-key": action },
    html("input", { type: "hidden", name: "id", value: id }),
    ...fields,
    html("button", { class: "button", value: action }, name),
  );
}

/** @param {string} id */
function edgeForm(id) {
  const options = Object.entries(RELATIONS).map(([value, name]) => html("option", { value }, name));
  return panelForm(
    id,
    "link",
    "Add edge",
    html("select", { name: "relation", "aria-label": "Kind of edge" }, ...options),
    html("input", { name: "other", placeholder: "A bead's id", "aria-label": "The other bead", required: true }),
  );
}

/** @param {Card} card @param {Details} details */
function commentList(card, { comments }) {
  const entry = (/** @type {Details["comments"][number]} */ { author, time, text }) =>
    html("article", { class: "comment" }, html("header", {}, html("b", {}, author), age(time)), prose(text));
  const field = { placeholder: "Add a comment", "aria-label": "Comment", required: true };
  const form = canAct && panelForm(card.id, "comment", "Comment", draftField(`comment ${card.id}`, field));
  return (comments.length > 0 || canAct) && panelPart("Comments", ...comments.map(entry), form);
}

/** What dragging does, for a keyboard or a phone. @param {Card} card */
function mover({ id, stage }) {
  const others = COLUMNS.filter((other) => other !== stage && !(stage === "container" && other === "ready"));
  return html(
    "div",
    { class: "mover", role: "group", "aria-label": "Move to", "data-key": "mover" },
    "Move to",
    ...others.map((to) => button("move", STAGES[to], { "data-id": id, "data-with": to })),
  );
}

/** @param {Answers["bead"]} bead @returns {Child[]} */
function panelBody(bead) {
  const { card, details } = bead;
  const holds = card.holds
    .filter((reason) => reason !== "waits for an answer")
    .map((reason) => html("li", {}, `It ${reason}`));
  return [
    html("h2", { id: "details-title", class: "title" }, card.title),
    html(
      "div",
      { class: "chips" },
      html("span", { class: "chip strong" }, stageMark(card.stage), STAGES[card.stage]),
      priorityChip(card),
      ...flags(card),
      chip(card.type, card.type === "bug" ? "bug" : "strong"),
      ...card.labels.map((label) => chip(label)),
    ),
    ...card.needs.map((need) => needBox(need, false)),
    holds.length > 0 && html("ul", { class: "holds" }, ...holds),
    facts(card, details),
    canAct && mover(card),
    ...details.texts.map(([heading, text]) => panelPart(heading, prose(text))),
    ...details.relatives.map((group) => relativeList(bead, group)),
    canAct && edgeForm(card.id),
    commentList(card, details),
  ];
}

/** @param {string} id @returns {Promise<Child[]>} */
export async function detailsView(id) {
  const bead = await ask("bead", { id }).catch(messageOf);
  const isFound = typeof bead !== "string";
  const isEpic = isFound && bead.card.tally !== null;
  const toGraph = linkTo({ view: "graph", bead: "", q: isEpic ? "" : id, epic: isEpic ? id : "" });
  return [
    html(
      "header",
      {},
      html("span", { class: "id" }, isFound ? bead.card.id : id),
      isFound && html("a", { class: "button", href: toGraph }, "In the graph"),
      isFound && canAct && button("edit", "Edit", { "data-id": id, "aria-keyshortcuts": "e" }),
      button("leave", "×", { class: "icon", "data-key": "leave", "aria-label": "Close the panel" }),
    ),
    html(
      "div",
      { class: "body", "data-key": id },
      ...(isFound ? panelBody(bead) : [html("p", { role: "alert" }, bead)]),
    ),
  ];
}
