// What waits for a person, and the means to settle it.

import { limitOf, linkTo, redraw } from "./address.js";
import { html } from "./dom.js";
import { age, button, chip, draftField, mention, NEEDS, nothing, prose, showMore } from "./parts.js";
import { ask, canAct, isLive, messageOf } from "./source.js";
import { counted } from "./words.js";

/**
 * @import { Child } from "./dom.js"
 * @import { Need } from "./types.js"
 */

/** For each kind of item, the prompt of its text field if it has one, and its actions with their names. */
const SETTLERS = {
  question: { prompt: "Your answer", actions: { answer: "Answer" } },
  proposal: { prompt: "Reason, if you reject it", actions: { approve: "Approve", reject: "Reject" } },
  review: { prompt: "What to change, if you send it back", actions: { approve: "Approve", reject: "Send back" } },
  gate: { prompt: "", actions: { approve: "Open the gate" } },
  human: { prompt: "What you did (optional)", actions: { close: "Mark as done" } },
  failure: { prompt: "", actions: { reopen: "Try again", abandon: "Give up" } },
  conflict: { prompt: "", actions: { keep: "Keep it", swap: "Use the other" } },
  expired_lease: { prompt: "", actions: { release: "Release" } },
};

/** The diffs that are open, by their reviews' reasons, which name the commit. @type {Map<string, string>} */
const diffs = new Map();

/** @param {string} id @param {string} reason */
export async function toggleDiff(id, reason) {
  if (!diffs.delete(reason)) {
    const whole = ask("diff", { id }).then(({ text, cut }) => (cut ? `${text}\n… git diff shows the rest.` : text));
    diffs.set(reason, await whole.catch(messageOf));
  }
  redraw();
}

/** @param {string} text */
function diffLines(text) {
  const lines = [];
  let isInHead = false;
  for (const row of text.trimEnd().split("\n")) {
    isInHead = row.startsWith("diff --git ") || (isInHead && !row.startsWith("@@"));
    if (row.startsWith("diff --git ")) lines.push(html("span", { class: "file" }, row.replace(/^.*? "?b\//, "")));
    else if (isInHead && /^(index|---|\+\+\+) /.test(row)) continue;
    else lines.push(html("span", { class: { "+": "added", "-": "removed", " ": "" }[row[0]] ?? "hunk" }, row));
  }
  return html("pre", { class: "diff", tabindex: 0, "aria-label": "The changes" }, html("code", {}, ...lines));
}

/** @param {Need} need */
function settler({ kind, id, reason, commands }) {
  if (!canAct) return html("p", { class: "commands" }, ...commands.map((command) => html("code", {}, command)));
  const { prompt, actions } = SETTLERS[kind];
  return html(
    "form",
    { class: "settle", "data-seen": reason },
    html("input", { type: "hidden", name: "id", value: id }),
    prompt !== "" && draftField(`${kind} ${id}`, { placeholder: prompt, "aria-label": prompt }),
    ...Object.entries(actions).map(([value, name], at) =>
      html("button", { class: at === 0 ? "button primary" : "button", value }, name),
    ),
  );
}

/** @param {Need} need */
function heldUp({ kind, holds_up, holds_up_count }) {
  const others = holds_up_count - holds_up.length;
  const names = holds_up.flatMap((id, at) => [at > 0 && ", ", mention(id)]);
  const rest = others > 0 && ` and ${counted(others, "other")}`;
  const warning =
    (kind === "failure" && ". If you give up, what waits for it can start.") ||
    (kind === "proposal" && ". If you reject it, its children close, and what waits for it can start.");
  return holds_up_count > 0 && html("p", { class: "held" }, "Holds up ", ...names, rest, warning);
}

/** @param {string} name @param {string} value */
function conflictSide(name, value) {
  return html("div", {}, html("h4", {}, name), html("pre", {}, value));
}

/** @param {Need} need @param {Child} heading */
export function needBox(need, heading) {
  const { kind, id, reason, kept, lost } = need;
  const diff = diffs.get(reason);
  const toggle = { class: "more", "data-id": id, "data-with": reason, "aria-expanded": String(diff !== undefined) };
  return html(
    "article",
    { class: `item ${kind}`, "data-key": `${kind} ${id}`, "aria-label": `${NEEDS[kind]}: ${need.title}` },
    html("header", {}, chip(NEEDS[kind], `need ${kind}`), heading, age(Date.parse(need.since))),
    prose(need.text ?? [reason]),
    kept !== undefined &&
      html("div", { class: "sides" }, conflictSide("Kept", kept), conflictSide("Other", lost ?? "")),
    heldUp(need),
    kind === "review" && isLive && button("diff", `${diff === undefined ? "Show" : "Hide"} the changes`, toggle),
    diff !== undefined && diffLines(diff),
    settler(need),
  );
}

/** @returns {Promise<Child[]>} */
export async function inboxView() {
  const { items, total } = await ask("inbox", { limit: limitOf("inbox") });
  if (total === 0) {
    return [nothing("Nothing needs you", "Questions, reviews, proposals, gates and failures will gather here.")];
  }
  const heading = (/** @type {Need} */ { issue_id, title }) => {
    const name = html("span", { class: "title" }, title);
    if (issue_id === null) return name;
    const link = { href: linkTo({ bead: issue_id }), "data-bead": issue_id };
    return html("a", link, name, html("span", { class: "id" }, issue_id));
  };
  return [
    html(
      "div",
      { class: "sheet inbox" },
      html("h2", {}, `${counted(total, "thing")} ${total === 1 ? "needs" : "need"} you`),
      ...items.map((need) => needBox(need, heading(need))),
      showMore("inbox", total - items.length),
    ),
  ];
}
