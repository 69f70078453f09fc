// The dependency graph. Work flows from left to right, and an epic comes after its children.

import { beads, epics } from "./data.js";
import { byId, counted, html, opener, svg } from "./dom.js";

/**
 * @typedef {import("./data.js").Bead} Bead
 * @typedef {{bead: Bead, before: Spot[], later: Spot[], layer: number, row: number}} Spot
 */

const NODE = { width: 208, height: 58 };
const PITCH = { across: 256, down: 70 };
/** More beads than this are left for a narrower scope or a search. */
const MOST_NODES = 600;

const scope = byId("scope", HTMLSelectElement);
const finished = byId("finished", HTMLInputElement);
scope.append(
  html("option", { value: "" }, "All work"),
  ...epics.map(({ epic }, index) => html("option", { value: index }, `${epic.id}: ${epic.title.slice(0, 60)}`)),
);
finished.checked = !beads.some((bead) => bead.stage !== "done");

/** The sets of beads that edges join. @param {Set<Bead>} chosen */
function groupsOf(chosen) {
  /** @type {Map<Bead, Spot>} */
  const spots = new Map();
  for (const bead of beads.filter((bead) => chosen.has(bead))) {
    const before = bead.after.flatMap((index) => spots.get(beads[index]) ?? []);
    const layer = before.reduce((most, spot) => Math.max(most, spot.layer + 1), 0);
    const spot = { bead, before, later: [], layer, row: 0 };
    for (const earlier of before) earlier.later.push(spot);
    spots.set(bead, spot);
  }
  // What waits for nothing moves up to just before its first dependent, which shortens its edges.
  for (const spot of spots.values()) {
    if (spot.before.length === 0 && spot.later.length > 0) {
      spot.layer = spot.later.reduce((least, next) => Math.min(least, next.layer), Infinity) - 1;
    }
  }
  const [groups, seen] = [/** @type {Spot[][]} */ ([]), new Set()];
  for (const first of spots.values()) {
    if (seen.has(first)) continue;
    const group = new Set([first]);
    for (const spot of group) {
      seen.add(spot);
      for (const other of [...spot.before, ...spot.later]) group.add(other);
    }
    groups.push([...group]);
  }
  return groups;
}

/** Gives each spot a row near those of its neighbours, sweeping right, left and right again. @param {Spot[]} group */
function assignRows(group) {
  /** @type {Spot[][]} */
  const layers = [];
  for (const spot of group) {
    layers[spot.layer] ??= [];
    spot.row = layers[spot.layer].push(spot) - 1;
  }
  const filled = layers.filter(Boolean);
  for (const side of /** @type {const} */ (["before", "later", "before"])) {
    for (const layer of side === "before" ? filled : [...filled].reverse()) {
      /** @param {Spot} spot */
      const wish = (spot) => (spot[side].length > 0 ? Math.min(...spot[side].map(({ row }) => row)) : spot.row);
      const wishes = layer.map((spot) => ({ spot, row: wish(spot) })).sort((one, other) => one.row - other.row);
      let next = 0;
      for (const { spot, row } of wishes) {
        spot.row = side === "before" ? Math.max(next, row) : next;
        next = spot.row + 1;
      }
    }
  }
}

/** @param {Bead} bead @param {Set<Bead>} found */
function node(bead, found) {
  const look = `node${bead.critical ? " critical" : ""}${found.has(bead) ? "" : " faded"}`;
  const holder = bead.assignee === "" ? "" : `@${bead.assignee}`;
  const button = opener(
    bead,
    look,
    html("span", { class: "head" }, html("span", { class: "id" }, bead.id), html("span", { class: "id" }, holder)),
    html("span", { class: "title" }, bead.title),
  );
  button.title = bead.title;
  return button;
}

/** @param {Spot} from @param {Spot} to */
function arrow(from, to) {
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
  const isChild = from.bead.edges.some((edge) => edge.kind === "parent-child" && edge.id === to.bead.id);
  const look = from.bead.critical && to.bead.critical ? "critical" : isChild ? "child" : "";
  return svg("path", { class: look, d: `M${x1},${y1} ${route} m-6,-4 l6,4 l-6,4` });
}

/** @param {Spot[]} group @param {Set<Bead>} found */
function figure(group, found) {
  assignRows(group);
  const width = Math.max(...group.map(({ layer }) => layer)) * PITCH.across + NODE.width;
  const height = Math.max(...group.map(({ row }) => row)) * PITCH.down + NODE.height;
  const arrows = group.flatMap((to) => to.before.map((from) => arrow(from, to)));
  const nodes = group
    .sort((one, other) => one.layer - other.layer || one.row - other.row)
    .map(({ bead, layer, row }) => {
      const button = node(bead, found);
      button.style.translate = `${layer * PITCH.across}px ${row * PITCH.down}px`;
      return button;
    });
  return html("div", { class: "figure" }, svg("svg", { width, height, "aria-hidden": "true" }, ...arrows), ...nodes);
}

/** The critical path comes first, then groups by their unfinished work. @param {Spot[]} group */
function weight(group) {
  return group.reduce((sum, { bead }) => sum + (bead.critical ? 1e6 : bead.stage === "done" ? 1 : 1e3), 0);
}

/** Draws each group that has a match, with the beads that do not match faded. @param {Bead[]} matches */
export function drawGraph(matches) {
  const [found, chosen] = [new Set(matches), epics[Number.parseInt(scope.value, 10)]];
  const inScope = chosen ? [chosen.epic, ...chosen.below] : beads;
  const groups = groupsOf(new Set(inScope.filter((bead) => finished.checked || bead.stage !== "done")))
    .filter((group) => group.some(({ bead }) => found.has(bead)))
    .sort((one, other) => Number(other.length > 1) - Number(one.length > 1) || weight(other) - weight(one));

  const [figures, loose] = [/** @type {HTMLElement[]} */ ([]), /** @type {HTMLElement[]} */ ([])];
  let [drawn, left] = [0, 0];
  for (const group of groups) {
    // Of a group that is too large by itself, the unfinished and matching beads come first.
    const rank = (/** @type {Spot} */ { bead }) =>
      Number(found.has(bead)) * 4 + Number(bead.critical) * 2 + Number(bead.stage !== "done");
    const kept = group.sort((one, other) => rank(other) - rank(one)).slice(0, drawn === 0 ? MOST_NODES : undefined);
    if (drawn + kept.length > MOST_NODES) {
      left += group.length;
      continue;
    }
    drawn += kept.length;
    left += group.length - kept.length;
    for (const part of groupsOf(new Set(kept.map(({ bead }) => bead)))) {
      if (part.length > 1) figures.push(figure(part, found));
      else loose.push(node(part[0].bead, found));
    }
  }
  const rest = left > 0 ? `; choose an epic or search to see the other ${left.toLocaleString("en")}` : "";
  byId("graph-note", HTMLElement).textContent = counted(drawn, "bead") + rest;
  const alone = html("section", {}, html("h2", {}, "On their own"), html("div", { class: "loose" }, ...loose));
  byId("drawing", HTMLElement).replaceChildren(...figures, ...(loose.length > 0 ? [alone] : []));
}
