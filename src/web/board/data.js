// The tracker as the page got it, and what follows from that.

/**
 * @typedef {"ready" | "active" | "blocked" | "parked" | "done"} Stage
 * @typedef {{kind: string, id: string, to: number | null}} Edge
 * @typedef {{author: string, time: number, text: string}} Remark
 *
 * @typedef {object} Bead Times are in milliseconds. Other beads are named by their index.
 * @property {string} id
 * @property {string} title
 * @property {string} status
 * @property {Stage} stage
 * @property {string} type
 * @property {number} priority
 * @property {string} assignee
 * @property {string[]} labels
 * @property {number} created
 * @property {number | null} closed
 * @property {number | null} lease When the claim runs out.
 * @property {boolean} critical
 * @property {number[]} after What comes directly before it in the graph; always earlier in the list.
 * @property {Edge[]} edges
 * @property {string[]} holds Why it waits, in words.
 * @property {[string, string][]} updates The latest progress, questions and output, each after its name.
 * @property {[string, string][]} texts Its long texts, each after its heading.
 * @property {Remark[]} comments
 */

/** @type {{project: string, now: number, beads: Bead[]}} */
export const tracker = JSON.parse(document.getElementById("data")?.textContent ?? "");
export const beads = tracker.beads;

/** @type {Map<Stage, string>} */
export const STAGES = new Map([
  ["ready", "Ready"],
  ["active", "In progress"],
  ["blocked", "Blocked"],
  ["parked", "Other"],
  ["done", "Done"],
]);

/** The edges that point at each bead. @type {Map<Bead, {kind: string, from: Bead}[]>} */
const incoming = new Map(beads.map((bead) => [bead, []]));
for (const from of beads) {
  for (const { kind, to } of from.edges) {
    if (to !== null) incoming.get(beads[to])?.push({ kind, from });
  }
}

/** @param {Bead} bead */
export function edgesTo(bead) {
  return incoming.get(bead) ?? [];
}

/** Everything below a bead, to any depth. @param {Bead} root */
export function descendants(root) {
  const found = new Set([root]);
  for (const bead of found) {
    for (const { kind, from } of edgesTo(bead)) {
      if (kind === "parent-child") found.add(from);
    }
  }
  found.delete(root);
  return [...found];
}

/** The epics that have children, unfinished ones first. */
export const epics = beads
  .filter((bead) => ["epic", "molecule"].includes(bead.type))
  .map((epic) => ({ epic, below: descendants(epic) }))
  .filter(({ below }) => below.length > 0)
  .sort((one, other) => inListOrder(one.epic, other.epic));

/** Unfinished beads by priority and then newest first; then finished ones, latest first. @param {Bead} one @param {Bead} other */
export function inListOrder(one, other) {
  if (one.closed !== null || other.closed !== null) return (other.closed ?? Infinity) - (one.closed ?? Infinity);
  return one.priority - other.priority || other.created - one.created;
}

/** @type {Map<Bead, string>} */
const searchable = new Map();

/** The beads that hold every word of a search, anywhere in their text. @param {string} search */
export function matching(search) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length > 0 && searchable.size === 0) {
    for (const bead of beads) {
      const texts = [...bead.texts.map(([, text]) => text), ...bead.comments.map(({ text }) => text)];
      const fields = [bead.id, bead.title, bead.type, `@${bead.assignee}`, ...bead.labels, ...texts];
      searchable.set(bead, fields.join("\n").toLowerCase());
    }
  }
  return beads.filter((bead) => words.every((word) => searchable.get(bead)?.includes(word)));
}
