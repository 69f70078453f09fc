// How the work is going: a burn-up chart, the epics, and who holds what.

import { epics, inListOrder, STAGES, tracker } from "./data.js";
import { byId, counted, html, line, opener, stepwise, svg, when } from "./dom.js";

/** @typedef {import("./data.js").Bead} Bead */

const CHART = { height: 240, left: 52, right: 104, top: 12, bottom: 28 };

/** A round step that divides `most` into at most five. @param {number} most */
function roundStep(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most / 5, 1)));
  return power * ([1, 2, 5].find((factor) => most <= 5 * factor * power) ?? 10);
}

/** The beads made and the beads done, over time. @param {Bead[]} shown @param {number} width */
function burnUp(shown, width) {
  const sorted = (/** @type {number[]} */ times) => times.sort((one, other) => one - other);
  const made = sorted(shown.map((bead) => bead.created));
  const done = sorted(shown.flatMap((bead) => (bead.closed === null ? [] : Math.max(bead.closed, bead.created))));
  // An import may leave a bead with no date, and the chart ends with the last change, not with today.
  const start = made.find((time) => time > 0) ?? tracker.now;
  const end = Math.max(made.at(-1) ?? 0, done.at(-1) ?? 0, start + 60_000);
  const step = roundStep(made.length);
  const top = Math.max(Math.ceil(made.length / step), 1) * step;
  const [span, floor] = [width - CHART.left - CHART.right, CHART.height - CHART.bottom];
  const y = (/** @type {number} */ count) => floor - (count / top) * (floor - CHART.top);

  /** @param {number[]} times @param {string} look @param {number} labelAt */
  const curve = (times, look, labelAt) => {
    let [count, route] = [0, `M${CHART.left},${floor}`];
    for (let x = 0; x <= span; x++) {
      while (count < times.length && (x === span || times[count] <= start + ((end - start) * x) / span)) count++;
      route += `H${CHART.left + x}V${y(count).toFixed(1)}`;
    }
    const label = `${times.length.toLocaleString("en")} ${look === "made" ? "in all" : "done"}`;
    return svg(
      "g",
      { class: look },
      svg("path", { class: "area", d: `${route}V${floor}Z` }),
      svg("path", { class: "stroke", d: route }),
      svg("text", { x: CHART.left + span + 8, y: labelAt + 4 }, label),
    );
  };
  const levels = Array.from({ length: top / step + 1 }, (_, level) => level * step).flatMap((count) => [
    svg("path", { class: "grid", d: `M${CHART.left},${y(count)}h${span}` }),
    svg("text", { x: CHART.left - 8, y: y(count) + 4, "text-anchor": "end" }, count.toLocaleString("en")),
  ]);
  const dates = (span > 800 ? [0, 0.25, 0.5, 0.75, 1] : span > 320 ? [0, 1] : [1]).map((part) => {
    const time = start + (end - start) * part;
    const text =
      end - start < 4 * 86_400_000 ? when(time) : new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
    const anchor = part === 0 ? "start" : part === 1 ? "end" : "middle";
    return svg("text", { x: CHART.left + span * part, y: CHART.height - 8, "text-anchor": anchor }, text);
  });
  const name = `Burn-up: ${done.length} of ${counted(made.length, "bead")} done`;
  return svg(
    "svg",
    { class: "chart", width, height: CHART.height, role: "img", "aria-label": name },
    ...levels,
    ...dates,
    curve(made, "made", y(made.length)),
    curve(done, "finished", Math.max(y(done.length), y(made.length) + 16)),
  );
}

/** @param {{epic: Bead, below: Bead[]}} entry */
function epicRow({ epic, below }) {
  const count = (/** @type {string} */ stage) => below.filter((bead) => bead.stage === stage).length;
  const parts = /** @type {const} */ (["done", "active", "ready", "blocked", "parked"]).map((stage) => {
    const part = html("span", { class: stage, title: `${STAGES.get(stage)}: ${count(stage)}` });
    part.style.flexGrow = String(count(stage));
    return part;
  });
  return opener(
    epic,
    "line",
    html("span", { class: "id" }, epic.id),
    html("span", { class: "title" }, epic.title),
    html("span", { class: "bar" }, ...parts),
    html("span", { class: "tally" }, `${count("done")}/${below.length}`),
  );
}

/** @param {Bead[]} shown */
function holders(shown) {
  /** @type {Map<string, Bead[]>} */
  const held = new Map();
  for (const bead of shown.filter(
    (bead) => bead.stage === "active" || (bead.assignee !== "" && bead.stage !== "done"),
  )) {
    held.set(bead.assignee, [...(held.get(bead.assignee) ?? []), bead]);
  }
  return [...held]
    .sort(([, one], [, other]) => other.length - one.length)
    .flatMap(([name, own]) => [
      html("h3", {}, name === "" ? "Nobody named" : name, html("span", { class: "count" }, String(own.length))),
      stepwise(
        own.sort(
          (one, other) => Number(other.stage === "active") - Number(one.stage === "active") || inListOrder(one, other),
        ),
        8,
        line,
      ),
    ]);
}

/** @param {Bead[]} shown */
export function drawProgress(shown) {
  const [view, found] = [byId("progress", HTMLElement), new Set(shown)];
  const touched = epics.filter(({ epic, below }) => found.has(epic) || below.some((bead) => found.has(bead)));
  /** @param {string} heading @param {Node[]} content @param {string} instead */
  const panel = (heading, content, instead) =>
    html(
      "section",
      {},
      html("h2", {}, heading),
      ...content,
      content.length === 0 && html("p", { class: "empty" }, instead),
    );
  view.replaceChildren(
    panel("Burn-up", shown.length > 0 ? [burnUp(shown, Math.max(view.clientWidth - 66, 320))] : [], "No beads"),
    panel("Epics", touched.length > 0 ? [stepwise(touched, 20, epicRow)] : [], "No epics"),
    panel("Who holds what", holders(shown), "Nobody holds anything"),
  );
}
