// What several pages show.

import { h } from "./dom.js";
import { capitalised } from "./format.js";

/** @type {[RegExp, string][]} */
const TONES = [
  [/^(FAILED|TIMEOUT|OUT_OF_MEMORY|NODE_FAIL|BOOT_FAIL|DEADLINE|DOWN)/, "bad"],
  [/^(COMPLETED|UP|IDLE)$/, "good"],
  [/^(RUNNING|COMPLETING|CONFIGURING|MIXED|ALLOCATED)$/, "busy"],
  [/^CANCELLED$/, ""],
];

/** @param {string} state */
export function badge(state) {
  const tone = TONES.find(([pattern]) => pattern.test(state))?.[1] ?? "fair";
  return h("span", { class: `badge ${tone}` }, capitalised(state.toLowerCase().replaceAll("_", " ")));
}

/** @param {string} title @param {Child} aside @param {...Child} content */
export const card = (title, aside, ...content) =>
  h("section", { class: "card", "data-key": title }, h("div", { class: "bar" }, h("h2", {}, title), aside), ...content);

/** @param {string} text */
export const note = (text) => h("p", { class: "faint" }, text);

/** @param {number} part @param {string} colour @param {number} [from] */
export function meter(part, colour, from = 0) {
  const fill = h("span", {
    "--part": `${Math.min(part, 1) * 100}%`,
    "--from": `${from * 100}%`,
    "--colour": `var(--${colour})`,
  });
  return h("span", { class: "meter", "aria-hidden": "true" }, fill);
}

/** @param {number} part @param {string} colour @param {string} text */
export const gauge = (part, colour, text) => h("span", { class: "gauge" }, meter(part, colour), text);

/** @param {[label: string, colour: string][]} items */
export const legend = (items) =>
  h("ul", { class: "legend" }, ...items.map(([label, colour]) => h("li", { "--colour": `var(--${colour})` }, label)));

/** @param {string} label @param {[text: string, href: string, isCurrent: boolean][]} items */
export const tabs = (label, items) =>
  h(
    "div",
    { class: "tabs", role: "group", "aria-label": label },
    ...items.map(([text, href, isCurrent]) => h("a", { href, "aria-current": isCurrent && "true" }, text)),
  );

/**
 * A heading that ends in `#` is of numbers.
 * @param {string[]} headings
 * @param {[key: string, cells: Child[]][]} rows
 */
export function table(headings, rows) {
  const kind = (/** @type {number} */ at) => ({ class: headings[at].endsWith("#") && "number" });
  const head = headings.map((heading, at) => h("th", { scope: "col", ...kind(at) }, heading.replace(/#$/, "")));
  const body = rows.map(([key, cells]) =>
    h("tr", { "data-key": key }, ...cells.map((cell, at) => h("td", kind(at), cell))),
  );
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, h("tr", {}, ...head)), h("tbody", {}, ...body)));
}

/** @param {string} job */
export const jobPlace = (job) => `#/job/${encodeURIComponent(job)}`;

/** @param {string} job @param {string} [label] */
export const jobLink = (job, label = job) => h("a", { href: jobPlace(job) }, label);

/** @param {{ summary: string, details: string[] }} why @param {string[]} [more] */
export const sentences = ({ summary, details }, more = []) => [
  h("p", { class: "summary" }, summary),
  details.length + more.length > 0 &&
    h("ul", { class: "details" }, ...[...details, ...more].map((line) => h("li", {}, line))),
];

/** @param {JobRow} row @param {string} user */
export function actions(row, user) {
  const button = (/** @type {string} */ action) =>
    h(
      "button",
      {
        type: "button",
        class: action === "cancel" && "danger",
        "data-action": action,
        "data-job": row.job,
        "aria-label": `${capitalised(action)} job ${row.label}`,
      },
      capitalised(action),
    );
  const offered =
    row.user !== user || row.hasEnded ? [] : row.isPending ? [row.isHeld ? "release" : "hold", "cancel"] : ["cancel"];
  return h("div", { class: "actions" }, ...offered.map(button));
}

/** @param {string} path @param {URLSearchParams} query @param {Record<string, string>} changes */
export function varied(path, query, changes) {
  const entries = Object.entries({ ...Object.fromEntries(query), ...changes }).filter(([, value]) => value);
  return entries.length > 0 ? `${path}?${new URLSearchParams(entries)}` : path;
}
