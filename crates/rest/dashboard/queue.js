// The queue, a page at a time. The server searches it.

import { ask } from "./api.js";
import { h } from "./dom.js";
import { count, span } from "./format.js";
import { actions, badge, jobLink, note, table, tabs, varied } from "./parts.js";

const STAGES = [
  ["All", ""],
  ["Running", "running"],
  ["Pending", "pending"],
  ["Ended", "ended"],
];

/** @param {JobRow} row @param {string} user @returns {[string, Child[]]} */
function line(row, user) {
  const limit = row.limit === null ? "no limit" : span(row.limit);
  return [
    row.job,
    [
      jobLink(row.job, row.label),
      row.name,
      row.user,
      row.partition,
      badge(row.state),
      row.isPending
        ? h("span", { class: "faint" }, limit)
        : h("span", {}, span(row.elapsed), h("span", { class: "faint" }, ` / ${limit}`)),
      count(row.nodes),
      count(row.cpus),
      row.reason === null ? row.nodeList : h("span", { class: "faint" }, row.reason),
      actions(row, user),
    ],
  ];
}

/** @type {Page} */
export async function queuePage({ query, user }) {
  /** @type {{ jobs: JobRow[], next: number | null }} */
  const { jobs, next } = await ask(`jobs?${query}`);
  const anew = (/** @type {Record<string, string>} */ changes) => varied("#/queue", query, { before: "", ...changes });
  const search = {
    id: "search",
    type: "search",
    value: query.get("search") ?? "",
    placeholder: "Search by id, name, user or account",
    "aria-label": "Search the queue",
    "aria-keyshortcuts": "/",
    autocomplete: "off",
  };
  const isMine = query.has("mine");
  const headings = ["Job", "Name", "User", "Partition", "State", "Time", "Nodes#", "CPUs#", "Where, or why not", ""];
  return {
    title: "Queue",
    content: [
      h(
        "div",
        { class: "bar" },
        h("h1", {}, "Queue"),
        tabs(
          "State",
          STAGES.map(([label, stage]) => [label, anew({ stage }), stage === (query.get("stage") ?? "")]),
        ),
        tabs("Owner", [
          ["Everyone's", anew({ mine: "" }), !isMine],
          ["Mine", anew({ mine: "true" }), isMine],
        ]),
        h("input", search),
      ),
      h(
        "section",
        { class: "card" },
        jobs.length > 0
          ? table(
              headings,
              jobs.map((row) => line(row, user)),
            )
          : note("No job is listed here."),
      ),
      h(
        "div",
        { class: "actions" },
        query.has("before") && h("a", { class: "button", href: anew({}), "data-key": "newest" }, "Newest"),
        next !== null &&
          h("a", { class: "button", id: "older", href: anew({ before: String(next) }), "data-key": "older" }, "Older"),
      ),
    ],
  };
}
