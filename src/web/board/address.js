// What the page shows. The address holds all that is worth a link or the Back button.

/** @typedef {{view: string, q: string, bead: string, epic: string, finished: string}} Address */

/** How many items a list has at first, and how many more each time. */
export const STEP = 40;

/** What is not in the address. */
export const shown = {
  /** How long each list has grown. @type {Record<string, number>} */
  limits: {},
  /** The one column that a phone has room for. */
  column: "ready",
  /** The bead whose log is open. */
  log: "",
};

/** @param {string} list */
export function limitOf(list) {
  return shown.limits[list] ?? STEP;
}

/** @returns {Address} */
export function address() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const part = (/** @type {string} */ name) => parts.get(name) ?? "";
  return { view: part("view"), q: part("q"), bead: part("bead"), epic: part("epic"), finished: part("finished") };
}

/** @param {Partial<Address>} changes */
export function linkTo(changes) {
  const parts = Object.entries({ ...address(), ...changes }).filter(([, value]) => value !== "");
  return `#${new URLSearchParams(parts)}`;
}

/** With `replace`, Back skips the present address. @param {Partial<Address>} changes */
export function go(changes, replace = false) {
  if (replace) location.replace(linkTo(changes));
  else location.assign(linkTo(changes));
}

/** Has the page drawn again. */
export function redraw() {
  dispatchEvent(new Event("redraw"));
}
