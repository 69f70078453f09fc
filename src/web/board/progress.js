// How the work is going: a burn-up chart, the epics, and who holds what.

import { address, limitOf } from "./address.js";
import { noBeads } from "./columns.js";
import { byId, html, svg } from "./dom.js";
import { bar, flags, line, showMore } from "./parts.js";
import { ask, now } from "./source.js";
import { counted, day, numeral, when } from "./words.js";

/**
 * @import { Child } from "./dom.js"
 * @import { Card, Epic, Series, Stage } from "./types.js"
 */

const CHART = { height: 240, left: 48, right: 92, top: 12, bottom: 28 };

/** A round step that divides `most` into at most five. @param {number} most */
function roundStep(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most / 5, 1)));
  return power * ([1, 2, 5].find((factor) => most <= 5 * factor * power) ?? 10);
}

/** The beads made and the beads done, over time. @param {Series} made @param {Series} done @param {number} width */
function burnUp(made, done, width) {
  // An import may leave a bead with no date, and the chart ends with the last change, not with today.
  const start = made.times.find((time) => time > 0) ?? now();
  const end = Math.max(made.times.at(-1) ?? 0, done.times.at(-1) ?? 0, start + 60_000);
  const step = roundStep(made.total);
  const top = Math.max(Math.ceil(made.total / step), 1) * step;
  const [span, floor] = [width - CHART.left - CHART.right, CHART.height - CHART.bottom];
  const y = (/** @type {number} */ count) => floor - (count / top) * (floor - CHART.top);

  /** @param {Series} series @param {string} look @param {number} labelAt */
  const curve = ({ times, total }, look, labelAt) => {
    let [count, route] = [0, `M${CHART.left},${floor}`];
    for (let x = 0; x <= span; x++) {
      while (count < times.length && (x === span || times[count] <= start + ((end - start) * x) / span)) count++;
      route += `H${CHART.left + x}V${y((count / Math.max(times.length, 1)) * total).toFixed(1)}`;
    }
    const label = `${numeral(total)} ${look === "made" ? "in all" : "done"}`;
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
    svg("text", { x: CHART.left - 8, y: y(count) + 4, "text-anchor": "end" }, numeral(count)),
  ]);
  const dates = (span > 800 ? [0, 0.25, 0.5, 0.75, 1] : span > 320 || end - start >= 4 * 86_400_000 ? [0, 1] : [1]).map(
    (part) => {
      const time = start + (end - start) * part;
      const text = end - start < 4 * 86_400_000 ? when(time) : day(time);
      const anchor = part === 0 ? "start" : part === 1 ? "end" : "middle";
      return svg("text", { x: CHART.left + span * part, y: CHART.height - 8, "text-anchor": anchor }, text);
    },
  );
  const name = `Burn-up: ${done.total} of ${counted(made.total, "bead")} done`;
  return svg(
    "svg",
    { class: "chart", width, height: CHART.height, role: "img", "aria-label": name },
    ...levels,
    ...dates,
    curve(made, "made", y(made.total)),
    curve(done, "finished", Math.max(y(done.total), y(made.total) + 16)),
  );
}

/** @param {Epic} epic */
function epicRow({ card, stages }) {
  /** @type {Stage[]} */
  const order = ["done", "active", "ready", "blocked", "container", "parked"];
  const total = order.reduce((sum, stage) => sum + (stages[stage] ?? 0), 0);
  const tally = html("span", { class: "tally" }, `${stages.done ?? 0}/${total}`);
  return line(card, html("span", { class: "meter" }, bar(order.map((stage) => [stage, stages[stage] ?? 0])), tally));
}

/** @param {Card[]} cards @returns {Child[]} */
function holdings(cards) {
  /** @type {Map<string, Card[]>} */
  const held = new Map();
  for (const card of cards) held.set(card.assignee, [...(held.get(card.assignee) ?? []), card]);
  const part = (/** @type {[string, Card[]]} */ [name, own]) => {
    const first = own.slice(0, limitOf(`@${name}`) / 4);
    return html(
      "div",
      { "data-key": name },
      html("h3", {}, name === "" ? "Nobody named" : name, html("span", { class: "count" }, numeral(own.length))),
      ...first.map((card) => line(card, html("span", { class: "chips" }, ...flags(card)))),
      showMore(`@${name}`, own.length - first.length),
    );
  };
  return [...held].sort(([, one], [, other]) => other.length - one.length).map(part);
}

/** @param {string} heading @param {Child[]} content @param {string} instead */
function progressBox(heading, content, instead) {
  const isEmpty = !content.some(Boolean) && html("p", { class: "empty" }, instead);
  return html("section", { class: "box" }, html("h2", {}, heading), ...content, isEmpty);
}

/** @returns {Promise<Child[]>} */
export async function progressView() {
  const progress = await ask("progress", { search: address().q, limit: limitOf("epics") });
  const { made, done, epics, more_epics, held } = progress;
  if (made.total === 0) return [noBeads()];
  const width = Math.max(byId("view", HTMLElement).clientWidth - 76, 280);
  return [
    html(
      "div",
      { class: "progress" },
      progressBox("Burn-up", [burnUp(made, done, width)], ""),
      progressBox("Epics", [...epics.map(epicRow), showMore("epics", more_epics ? -1 : 0)], "No epics"),
      progressBox("Who holds what", holdings(held), "Nobody holds anything"),
    ),
  ];
}
