// What this clone's runners are doing, with the log of one job.

import { shown } from "./address.js";
import { html } from "./dom.js";
import { button, chip, mention, nothing } from "./parts.js";
import { ask, canAct, known } from "./source.js";
import { counted, elapsed } from "./words.js";

/**
 * @import { Child } from "./dom.js"
 * @import { Job } from "./types.js"
 */

/** @param {Job} job */
function jobRow({ id, title, worker, phase, attempt, since }) {
  const toLog = { class: "title", "data-id": id, "aria-pressed": String(id === shown.log) };
  return html(
    "article",
    { class: "job", "data-key": id, "aria-label": title },
    html("span", { class: "pulse" }),
    html(
      "div",
      {},
      button("log", title, toLog),
      html("p", {}, mention(id), ` · ${worker}`, attempt > 1 && ` · attempt ${attempt}`),
    ),
    chip(phase, "strong"),
    html("time", {}, elapsed(Date.now() - Date.parse(since))),
    canAct && button("cancel", "Stop", { "data-id": id }),
  );
}

/** @param {string} id */
async function logBox(id) {
  const { text } = await ask("log", { id });
  // A terminal's colour codes would only be noise here.
  const [first = "", ...rest] = text?.split("\u001b") ?? [];
  const plain =
    first + rest.map((part) => part.replace(/^\[[0-9;?]*[a-zA-Z]/, "")).join("") || "Nothing is printed yet.";
  return html(
    "section",
    { class: "log", "data-key": `log ${id}` },
    html("h3", {}, "The log of ", mention(id)),
    html("div", { role: "log", tabindex: 0 }, html("pre", {}, plain)),
  );
}

/** @returns {Promise<Child[]>} */
export async function workersView() {
  const { runners } = known.pulse;
  const jobs = runners.flatMap((runner) => runner.jobs);
  shown.log ||= jobs[0]?.id ?? "";
  if (jobs.length === 0 && shown.log === "") {
    return runners.length > 0
      ? [nothing("The runner is waiting", "It starts a worker on each ready bead, except those that you have stopped.")]
      : [nothing("No runner in this clone", "Start one with git bd run --land --wait.")];
  }
  return [
    html(
      "div",
      { class: "sheet workers" },
      html("h2", {}, jobs.length > 0 ? `${counted(jobs.length, "job")} under way` : "No job under way"),
      jobs.length > 0 && html("div", { class: "box" }, ...jobs.map(jobRow)),
      await logBox(shown.log).catch(() => /** @type {const} */ (false)),
    ),
  ];
}
