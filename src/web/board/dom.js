// Making elements. Strings only ever become text nodes and attribute values, so tracker text cannot be markup.

/**
 * @typedef {Record<string, string | number | boolean>} Attributes False leaves one out.
 * @typedef {Node | string | false} Child False is left out.
 */

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {Child[]} children */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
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

/** @param {Node} node */
function identity(node) {
  return `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;
}

/** @param {Node} old @param {Node} fresh */
function update(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === old.getAttribute(name)) continue;
    // The security policy allows a style only by this route.
    if (name === "style" && old instanceof HTMLElement) old.style.cssText = value ?? "";
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
    if (name === "checked" && old instanceof HTMLInputElement) old.checked = value !== null;
    if (name === "selected" && old instanceof HTMLOptionElement) old.selected = value !== null;
  }
  morph(old, [...fresh.childNodes]);
}

/**
 * Gives an element these children. It keeps the nodes that stay, and with them the focus, the scrolling, a selection
 * and what has been typed. A node with a `data-key` is matched by that, and any other by its place.
 * @param {Element} parent @param {Child[]} children
 */
export function morph(parent, children) {
  const fresh = children.flatMap((child) =>
    child === false ? [] : typeof child === "string" ? new Text(child) : child,
  );
  /** @type {Map<string, Node[]>} */
  const spare = new Map();
  for (const old of [...parent.childNodes].reverse()) {
    if (!spare.get(identity(old))?.push(old)) spare.set(identity(old), [old]);
  }
  const kept = fresh.map((node) => spare.get(identity(node))?.pop());
  for (const old of [...spare.values()].flat()) parent.removeChild(old);
  let next = parent.firstChild;
  for (const [at, node] of fresh.entries()) {
    const old = kept[at];
    if (old) update(old, node);
    if (old && old === next) next = next.nextSibling;
    else parent.insertBefore(old ?? node, next);
  }
}
