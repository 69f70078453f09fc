// The small parts that every view is made of.

import { linkTo } from "./address.js";
import { html } from "./dom.js";
import { now } from "./source.js";
import { ago, day, numeral, when } from "./words.js";

/**
 * @import { Attributes, Child } from "./dom.js"
 * @import { Card, Need, Prose, Stage } from "./types.js"
 */

/** @type {Record<Stage, string>} */
export const STAGES = {
  ready: "Ready",
  active: "In progress",
  blocked: "Blocked",
  parked: "Parked",
  container: "Under way",
  done: "Done",
};

/** @type {Record<Need["kind"], string>} */
export const NEEDS = {
  question: "Question",
  proposal: "Proposal",
  review: "Review",
  gate: "Gate",
  human: "For you",
  failure: "Failed",
  conflict: "Conflict",
  expired_lease: "Lease expired",
};

/** @param {string} text */
export function chip(text, look = "") {
  return html("span", { class: `chip ${look}` }, text);
}

/** A button for one of the actions of `actions.js`. @param {string} action @param {string} text @param {Attributes} more */
export function button(action, text, more = {}) {
  return html("button", { type: "button", class: "button", "data-do": action, ...more }, text);
}

/** What has been typed and not sent, by the key of its field. @type {Map<string, string>} */
export const drafts = new Map();

/** A field whose text is there again when the person comes back. @param {string} key @param {Attributes} more */
export function draftField(key, more) {
  return html("textarea", { name: "text", rows: 1, "data-key": key, ...more }, drafts.get(key) ?? "");
}

/** @param {string} list @param {number} left How many are left, or -1 if that is not known. */
export function showMore(list, left) {
  const text = left < 0 ? "Show more" : `Show more (${numeral(left)} left)`;
  return left !== 0 && button("more", text, { class: "more", "data-id": list });
}

/** @param {string} heading @param {string} advice */
export function nothing(heading, advice) {
  return html("div", { class: "nothing", role: "status" }, html("h2", {}, heading), html("p", {}, advice));
}

/** @param {number} time */
export function age(time) {
  return html("time", { title: when(time) }, ago(now() - time));
}

/** @param {string} id */
export function mention(id) {
  return html("a", { class: "mention", href: linkTo({ bead: id }) }, id);
}

/** A link that opens a bead. @param {Card} card @param {string} look @param {Child[]} children */
export function opener(card, look, ...children) {
  const attributes = { class: `${look} ${card.stage}`, href: linkTo({ bead: card.id }) };
  return html("a", { ...attributes, "data-key": card.id, "data-bead": card.id }, ...children);
}

/** @param {Stage} stage */
export function stageMark(stage) {
  return html("span", { class: `mark ${stage}`, role: "img", title: STAGES[stage], "aria-label": STAGES[stage] });
}

/** @param {Card} card */
export function priorityChip(card) {
  return chip(`P${card.priority}`, `priority p${card.priority}`);
}

/** What sets a bead apart from others at its stage. @param {Card} card @returns {Child[]} */
export function flags(card) {
  const isPlain = ["open", "in_progress", "closed", card.stage].includes(card.status);
  const isSaid = card.needs.some(({ kind }) => kind === "failure" || kind === "proposal");
  const due = card.stage === "done" ? null : card.due;
  return [
    ...card.needs.map(({ kind }) => chip(NEEDS[kind], `need ${kind}`)),
    !isPlain && !isSaid && chip(card.status, "strong"),
    due !== null && chip(`Due ${day(due)}`, due < now() ? "late" : ""),
  ];
}

/** Someone whose lease has run out holds nothing. @param {Card} card */
export function holder(card) {
  if (card.assignee === "") return false;
  const hasLapsed = card.needs.some(({ kind }) => kind === "expired_lease");
  return html(hasLapsed ? "del" : "span", { class: "holder" }, `@${card.assignee}`);
}

/** A bar of shares, each with its class. @param {[string, number][]} shares */
export function bar(shares) {
  const parts = shares.map(([look, share]) => {
    const part = html("span", { class: look });
    part.style.flexGrow = String(share);
    return part;
  });
  return html("span", { class: "bar" }, ...parts);
}

/** How far a bead's children have got, or its worker. @param {Card} card */
export function meter({ tally, progress }) {
  const [part, whole] = tally ?? [progress, 100];
  if (part === null) return false;
  const shares = bar([
    [tally ? "done" : "active", part],
    ["rest", whole - part],
  ]);
  return html("span", { class: "meter" }, shares, html("span", { class: "tally" }, tally?.join("/") ?? `${part}%`));
}

/** A bead on one line. @param {Card} card @param {Child[]} extras */
export function line(card, ...extras) {
  const [id, title] = [html("span", { class: "id" }, card.id), html("span", { class: "title" }, card.title)];
  return opener(card, "line", stageMark(card.stage), id, title, ...extras);
}

/** The server has chosen the tags, and has let through only safe addresses. @param {Prose} node @returns {Child} */
function proseNode(node) {
  if (typeof node === "string") return node;
  if ("bead" in node) return mention(node.bead);
  const link = node.href && { href: node.href, target: "_blank", rel: "noopener noreferrer" };
  return html(node.tag, { ...link, start: node.start ?? false }, ...(node.children ?? []).map(proseNode));
}

/** @param {Prose[]} nodes */
export function prose(nodes) {
  return html("div", { class: "prose" }, ...nodes.map(proseNode));
}
