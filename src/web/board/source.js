// Where the page gets its answers: from its server, or from the tracker that it holds.

import { FileBoard } from "./snapshot.js";

/** @import { Answers, Snapshot, Terms } from "./types.js" */

/** @type {{project: string, snapshot?: Snapshot, actor?: string, readonly?: boolean}} */
export const page = JSON.parse(document.getElementById("data")?.textContent ?? "");
export const isLive = !page.snapshot;
export const canAct = isLive && !page.readonly;

const file = page.snapshot && new FileBoard(page.snapshot);

/** What was last heard of the tracker as a whole, and of the runners. */
export const known = {
  /** @type {Answers["summary"] | undefined} */
  summary: undefined,
  /** @type {Answers["pulse"]} */
  pulse: { version: "", runners: [], trouble: null },
};

/** A file shows the tracker as it was when it was written. */
export function now() {
  return page.snapshot?.now ?? Date.now();
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** Fails with a message for the person. @param {string} path @param {object} body */
async function post(path, body) {
  const response = await fetch(path, { method: "POST", body: JSON.stringify(body) }).catch(() => undefined);
  const answer = await response?.json().catch(() => undefined);
  if (!answer) throw new Error("The server does not answer. Run git bd serve again, and open its new address.");
  if (!response?.ok) throw new Error(`${answer.error.replace(/\.$/, "")}. ${answer.hint}`.trim());
  return answer;
}

/** @template {keyof Answers} Q @param {Q} question @param {Terms} terms @returns {Promise<Answers[Q]>} */
export async function ask(question, terms = {}) {
  return file ? Reflect.get(file, question).call(file, terms) : post("ask", { ask: question, ...terms });
}

/** @param {object} action @returns {Promise<{said: string, created: string | null, commit: string | null, notes: string[]}>} */
export function act(action) {
  return post("act", action);
}
