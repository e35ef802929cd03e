// Amounts over time.

import { h } from "./dom.js";
import { clock } from "./format.js";

/**
 * Each value holds until the next.
 * @param {number[]} times
 * @param {{ label: string, colour: string, values: number[] }[]} lines
 * @param {number} top
 * @param {(value: number) => string} words
 */
export function chart(times, lines, top, words) {
  const last = times[times.length - 1];
  const first = Math.min(times[0], last - 1);
  const x = (/** @type {number} */ time) => (((time - first) / (last - first)) * 1000).toFixed(1);
  const y = (/** @type {number} */ value) => (100 - Math.min(value / top, 1) * 100).toFixed(1);
  const paths = lines.flatMap(({ colour, values }) => {
    const d = `M0 ${y(values[0])}${values.map((value, at) => `H${x(times[at])}V${y(value)}`).join("")}`;
    const paint = { "--colour": `var(--${colour})` };
    return [h("path", { class: "area", d: `${d}V100H0Z`, ...paint }), h("path", { d, ...paint })];
  });
  const latest = lines.map(({ label, values }) => `${label} ${words(values[values.length - 1])}`).join(", ");
  const picture = { viewBox: "0 0 1000 100", preserveAspectRatio: "none", role: "img", "aria-label": `Now: ${latest}` };
  return h(
    "div",
    { class: "chart" },
    h("div", { class: "scale" }, ...[top, top / 2, 0].map((value) => h("span", {}, words(value)))),
    h("svg", picture, h("path", { class: "grid", d: "M0 0H1000M0 50H1000M0 100H1000" }), ...paths),
    h(
      "div",
      { class: "times" },
      ...[first, (first + last) / 2, last].map((time) => h("span", {}, clock(time, last - first < 600))),
    ),
  );
}

/**
 * A round number that is at least this, and that halves evenly.
 * @param {number} value
 */
export function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return ([2, 4, 6, 8].find((step) => step * unit >= value) ?? 10) * unit;
}
