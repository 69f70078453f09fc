// Where the graph's beads go. Work flows from left to right, and an epic comes after its children.

/**
 * @import { Card } from "./types.js"
 * @typedef {{card: Card, before: Spot[], later: Spot[], layer: number, row: number}} Spot
 */

/** The sets of beads that edges join. @param {Card[]} cards In drawing order. */
export function groupsOf(cards) {
  /** @type {Map<string, Spot>} */
  const spots = new Map();
  for (const card of cards) {
    const before = card.after.flatMap((id) => spots.get(id) ?? []);
    const layer = before.reduce((most, spot) => Math.max(most, spot.layer + 1), 0);
    const spot = { card, before, later: [], layer, row: 0 };
    for (const earlier of before) earlier.later.push(spot);
    spots.set(card.id, spot);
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
export function assignRows(group) {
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
