// The dependency graph.

import { address } from "./address.js";
import { COLUMNS, noBeads } from "./columns.js";
import { html, svg } from "./dom.js";
import { assignRows, groupsOf } from "./layout.js";
import { holder, opener, STAGES, stageMark } from "./parts.js";
import { ask } from "./source.js";
import { counted, numeral } from "./words.js";

/**
 * @import { Child } from "./dom.js"
 * @import { Spot } from "./layout.js"
 * @import { Answers, Card } from "./types.js"
 * @typedef {{path: string[], found: Set<string> | null}} Emphasis
 */

const NODE = { width: 216, height: 64 };
const PITCH = { across: 264, down: 78 };
/** More beads than this are left for a narrower scope or a search. */
const MOST_NODES = 600;

/** @param {Card} card @param {Emphasis} emphasis */
function graphNode(card, { path, found }) {
  const looks = [
    "node",
    path.includes(card.id) && "critical",
    found?.has(card.id) === false && "faded",
    card.needs.length > 0 && "needy",
  ];
  const link = opener(
    card,
    looks.filter(Boolean).join(" "),
    html("span", { class: "head" }, stageMark(card.stage), html("span", { class: "id" }, card.id), holder(card)),
    html("span", { class: "title" }, card.title),
  );
  link.title = card.title;
  return link;
}

/** @param {Spot} from @param {Spot} to @param {string[]} path */
function arrow(from, to, path) {
  const [x1, y1] = [from.layer * PITCH.across + NODE.width, from.row * PITCH.down + NODE.height / 2];
  const [x2, y2] = [to.layer * PITCH.across - 2, to.row * PITCH.down + NODE.height / 2];
  const bend = (PITCH.across - NODE.width) / 2;
  // An edge that skips layers runs in the gap between two rows, so that it crosses no bead.
  const gap = y1 + (to.row < from.row ? -1 : 1) * (PITCH.down / 2);
  const [left, right] = [x1 + 2 * bend, x2 - 2 * bend];
  const route =
    to.layer > from.layer + 1
      ? `C${x1 + bend},${y1} ${x1 + bend},${gap} ${left},${gap} H${right} C${x2 - bend},${gap} ${x2 - bend},${y2} ${x2},${y2}`
      : `C${x1 + bend},${y1} ${x2 - bend},${y2} ${x2},${y2}`;
  const step = path.indexOf(from.card.id);
  const isCritical = step >= 0 && path[step + 1] === to.card.id;
  const look = isCritical ? "critical" : from.card.parents.includes(to.card.id) ? "child" : "";
  return svg("path", { class: look, d: `M${x1},${y1} ${route} m-6,-4 l6,4 l-6,4` });
}

/** @param {Spot[]} group @param {Emphasis} emphasis */
function figure(group, emphasis) {
  assignRows(group);
  const width = Math.max(...group.map(({ layer }) => layer)) * PITCH.across + NODE.width;
  const height = Math.max(...group.map(({ row }) => row)) * PITCH.down + NODE.height;
  const arrows = group.flatMap((to) => to.before.map((from) => arrow(from, to, emphasis.path)));
  const nodes = group
    .sort((one, other) => one.layer - other.layer || one.row - other.row)
    .map(({ card, layer, row }) => {
      const link = graphNode(card, emphasis);
      link.style.translate = `${layer * PITCH.across}px ${row * PITCH.down}px`;
      return link;
    });
  return html("div", { class: "figure" }, svg("svg", { width, height, "aria-hidden": "true" }, ...arrows), ...nodes);
}

/** The groups that there is room for: first those with matches, the critical path and unfinished work. @param {Card[]} cards @param {Emphasis} emphasis */
function chosenGroups(cards, { path, found }) {
  const weight = (/** @type {Spot} */ { card }) =>
    (found?.has(card.id) ? 1e9 : 0) + (path.includes(card.id) ? 1e6 : card.stage === "done" ? 1 : 1e3);
  const total = (/** @type {Spot[]} */ group) => group.reduce((sum, spot) => sum + weight(spot), 0);
  const kept = new Set();
  for (const group of groupsOf(cards).sort((one, other) => total(other) - total(one))) {
    if (kept.size > 0 && kept.size + group.length > MOST_NODES) continue;
    for (const { card } of group.sort((one, other) => weight(other) - weight(one)).slice(0, MOST_NODES)) kept.add(card);
  }
  return groupsOf(cards.filter((card) => kept.has(card))).sort((one, other) => total(other) - total(one));
}

/** @param {Answers["graph"]} graph @param {number} drawn */
function graphTools({ epics, total }, drawn) {
  const { epic, finished } = address();
  const options = [["", "All work"], ...epics].map(([id, title]) =>
    html("option", { value: id, selected: id === epic }, id === "" ? title : `${id}: ${title.slice(0, 60)}`),
  );
  const rest = total > drawn ? `; choose an epic or search to see the other ${numeral(total - drawn)}` : "";
  return html(
    "div",
    { class: "tools", "data-key": "tools" },
    html("select", { id: "scope", "aria-label": "Epic" }, ...options),
    html(
      "label",
      {},
      html("input", { id: "finished", type: "checkbox", checked: finished !== "" }),
      "With finished beads",
    ),
    html("p", { id: "graph-note", role: "status" }, counted(drawn, "bead") + rest),
    html(
      "ul",
      { class: "legend" },
      ...COLUMNS.map((stage) => html("li", {}, stageMark(stage), STAGES[stage])),
      html("li", { class: "critical" }, "Critical path"),
      html("li", { class: "child" }, "Child of"),
    ),
  );
}

/** @returns {Promise<Child[]>} */
export async function graphView() {
  const { q, epic, finished } = address();
  const graph = await ask("graph", { search: q, epic, finished: finished !== "" });
  const emphasis = { path: graph.critical, found: graph.found && new Set(graph.found) };
  const groups = chosenGroups(graph.cards, emphasis);
  const figures = groups.filter((group) => group.length > 1).map((group) => figure(group, emphasis));
  const loose = groups.filter((group) => group.length === 1).map(([{ card }]) => graphNode(card, emphasis));
  const alone = html("section", {}, html("h2", {}, "On their own"), html("div", { class: "loose" }, ...loose));
  const drawing = { id: "drawing", "data-key": `${q} ${epic} ${finished}` };
  return [
    graphTools(graph, groups.flat().length),
    groups.length === 0 ? noBeads() : html("div", drawing, ...figures, loose.length > 0 && alone),
  ];
}
