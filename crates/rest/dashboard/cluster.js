// The cluster: what is in use now and has been, the nodes, and the partitions.

import { ask } from "./api.js";
import { ceiling, chart } from "./chart.js";
import { h } from "./dom.js";
import { count, counted, megabytes, perCent, ratio } from "./format.js";
import { nodeMap, paintNodeMap } from "./node-map.js";
import { badge, card, gauge, legend, meter, note, table, tabs, varied } from "./parts.js";

const RESOURCES = [
  { at: 0, label: "CPUs", colour: "cpus", words: count },
  { at: 1, label: "Memory", colour: "memory", words: megabytes },
  { at: 2, label: "GPUs", colour: "gpus", words: count },
];

/** @param {Load} load @param {number} at */
const partOf = (load, at) => ratio(load.allocated[at], load.configured[at]);

/** @param {string} label @param {string} figure @param {...Child} rest */
const tile = (label, figure, ...rest) =>
  h("section", { class: "card" }, h("h2", {}, label), h("p", { class: "figure" }, figure), ...rest);

/** @param {Sample} present @param {typeof RESOURCES} resources */
function figures(present, resources) {
  const ofResource = (/** @type {typeof RESOURCES[0]} */ { at, label, colour, words }) =>
    tile(
      label,
      perCent(partOf(present, at)),
      meter(partOf(present, at), colour),
      note(`${words(present.allocated[at])} of ${words(present.configured[at])} allocated`),
    );
  return h(
    "div",
    { class: "figures" },
    ...resources.map(ofResource),
    tile("Running", count(present.running), h("a", { href: "#/queue?stage=running" }, "Show these jobs")),
    tile("Pending", count(present.pending), h("a", { href: "#/queue?stage=pending" }, "Show these jobs")),
  );
}

/** @param {Sample[]} samples @param {typeof RESOURCES} resources */
function history(samples, resources) {
  const times = samples.map(({ time }) => time);
  const used = resources.map(({ at, label, colour }) => ({
    label,
    colour,
    values: samples.map((it) => partOf(it, at)),
  }));
  const jobs = [
    { label: "Running", colour: "allocated", values: samples.map((it) => it.running) },
    { label: "Pending", colour: "pending", values: samples.map((it) => it.pending) },
  ];
  const key = (/** @type {typeof jobs} */ lines) => legend(lines.map(({ label, colour }) => [label, colour]));
  return h(
    "div",
    { class: "columns" },
    used.length > 0 && card("Utilisation", key(used), chart(times, used, 1, perCent)),
    card("Jobs", key(jobs), chart(times, jobs, ceiling(Math.max(...jobs.flatMap((it) => it.values))), count)),
  );
}

/** @param {Overview["partitions"]} all @param {typeof RESOURCES} resources */
function partitions(all, resources) {
  const headings = ["Name", "State", "Nodes#", ...resources.map(({ label }) => label), "Running#", "Pending#"];
  return card(
    "Partitions",
    null,
    table(
      headings,
      all.map((it) => [
        it.name,
        [
          h("a", { href: varied("#/queue", new URLSearchParams(), { search: it.name }) }, it.name),
          badge(it.state),
          count(it.nodes),
          ...resources.map(
            ({ at, colour }) => it.configured[at] > 0 && gauge(partOf(it, at), colour, perCent(partOf(it, at))),
          ),
          count(it.running),
          count(it.pending),
        ],
      ]),
    ),
  );
}

/** @param {NodeLoad[]} nodes */
function conditions(nodes) {
  const counts = ["allocated", "mixed", "idle", "drain", "down", "off"].map((word) => ({
    word,
    amount: nodes.filter(([, condition]) => condition === word).length,
  }));
  return legend(
    counts.filter(({ amount }) => amount > 0).map(({ word, amount }) => [`${count(amount)} ${word}`, word]),
  );
}

/** @type {Page} */
export async function clusterPage({ query }) {
  /** @type {Overview} */
  const { present, past, nodes, partitions: all } = await ask("overview");
  const resources = RESOURCES.filter(({ at }) => present.configured[at] > 0);
  const mapped = resources.find(({ colour }) => colour === query.get("map")) ?? RESOURCES[0];
  const choice = tabs(
    "What the map shows",
    resources.map((it) => [it.label, varied("#/", query, { map: it.colour }), it === mapped]),
  );
  const heading = h("div", { class: "bar" }, h("h2", {}, counted(nodes.length, "node")), conditions(nodes), choice);
  return {
    title: "Cluster",
    content: [
      h("h1", { class: "unseen" }, "Cluster"),
      figures(present, resources),
      nodes.length > 0 && h("section", { class: "card", "data-key": "map" }, heading, ...nodeMap()),
      history([...past, present], resources),
      all.length > 0 && partitions(all, resources),
    ],
    paint: () => nodes.length > 0 && paintNodeMap(nodes, mapped.at, mapped.colour),
  };
}
