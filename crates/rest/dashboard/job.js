// One job: why it is as it is, its steps, and what it uses.

import { ask } from "./api.js";
import { ceiling, chart } from "./chart.js";
import { h } from "./dom.js";
import {
  capitalised,
  count,
  counted,
  megabytes,
  moment,
  perCent,
  ratio,
  rounded,
  shellWord,
  size,
  span,
} from "./format.js";
import { actions, badge, card, gauge, meter, note, sentences, table } from "./parts.js";

const MOST_READINGS = 1200;

/** What the open job's steps have used, since its page was opened. No series is stored anywhere else. */
let watched = {
  run: "",
  /** @type {{ time: number, cpuSeconds: Map<string, number>, cpus: number, bytes: number }[]} */
  readings: [],
};

/** @param {Screening} nodes */
function screening({ partition, component, total, rejected, passed, needed }) {
  const rows = [...rejected, { description: `with room for it now; it needs ${count(needed)}`, count: passed }];
  const heading = `Of ${counted(total, "node")} in ${partition}${component === null ? "" : `, for component ${component}`}`;
  return table(
    [heading, ""],
    rows.map((row, at) => [
      row.description,
      [
        gauge(
          ratio(row.count, total),
          at === rejected.length ? "good" : "off",
          `${count(row.count)} ${row.description}`,
        ),
        "",
      ],
    ]),
  );
}

/** @param {Why} why @param {number} now @param {boolean} isAlone */
function explanation(why, now, isAlone) {
  const more = why.places.map((it) => `It is number ${count(it.position)} of ${count(it.of)} in ${it.partition}.`);
  if (why.expected_start !== null)
    more.push(`It is expected to start in ${span(why.expected_start - now)}, on ${moment(why.expected_start)}.`);
  const changes = why.changes.map(({ description, commands }) =>
    h(
      "div",
      { class: "change" },
      h("p", {}, `${capitalised(description)} it starts now:`),
      ...commands.map((words) => h("code", {}, words.map(shellWord).join(" "))),
    ),
  );
  const title = isAlone ? "Why" : `${why.job}${why.count > 1 ? `, one of ${count(why.count)} like it` : ""}`;
  return card(
    title,
    !isAlone && badge(why.state),
    ...sentences(why, more),
    ...changes,
    why.search === "cut_short" && note("There was no time to try every change."),
    why.search === "needless" && note("It is about to start as it is."),
    ...why.nodes.map(screening),
  );
}

/** @param {JobRow} row */
function facts(row) {
  const pairs = [
    ["User", row.user],
    ["Account", row.account],
    ["Partition", row.partition],
    ["Size", `${counted(row.nodes, "node")}, ${counted(row.cpus, "CPU")}, ${megabytes(row.memory)}`],
    ["Nodes", row.nodeList],
    ["Time limit", row.limit === null ? "None" : span(row.limit)],
    ["Submitted", moment(row.submitted)],
    ["Started", !row.isPending && row.start !== null && row.nodeList && moment(row.start)],
  ];
  const items = pairs.flatMap(([label, value]) => (value ? [h("dt", {}, label), h("dd", {}, value)] : []));
  return card("Job", null, h("dl", { class: "facts" }, ...items));
}

/** @param {JobRow} row @param {NonNullable<JobData["live"]>} live @param {number} now */
function liveUsage(row, live, now) {
  if (watched.run !== `${row.job} ${row.start}`) watched = { run: `${row.job} ${row.start}`, readings: [] };
  const last = watched.readings.at(-1);
  const cpuSeconds = new Map(live.steps.map(([number, seconds]) => [number, seconds]));
  const more = live.steps.reduce(
    (sum, [number, seconds]) => sum + Math.max(0, seconds - (last?.cpuSeconds.get(number) ?? 0)),
    0,
  );
  const bytes = live.steps.reduce((sum, [, , peak]) => sum + (peak ?? 0), 0);
  // The first reading is the mean since the start.
  const reading = { time: now, cpuSeconds, bytes, cpus: ratio(more, last ? now - last.time : row.elapsed) };
  if (!last || now - last.time >= 1) watched.readings = [...watched.readings.slice(1 - MOST_READINGS), reading];

  const times = watched.readings.map(({ time }) => time);
  const [cpus, memory] = [watched.readings.map((it) => it.cpus), watched.readings.map((it) => it.bytes)];
  const since = live.isPartial ? "Of the nodes that were asked and answered" : "Since this page was opened";
  return h(
    "div",
    { class: "columns", "data-key": "live" },
    card(
      "Busy CPUs",
      note(since),
      chart(times, [{ label: "CPUs", colour: "cpus", values: cpus }], Math.max(row.cpus, 1), rounded),
    ),
    card(
      "Peak memory",
      note(since),
      chart(
        times,
        [{ label: "Memory", colour: "memory", values: memory }],
        row.memory * 2 ** 20 || ceiling(bytes),
        size,
      ),
    ),
  );
}

/** @param {NonNullable<JobData["efficiency"]>} efficiency */
function usage({ cpus, memory, gpus, time, options }) {
  /** @type {[string, Use, string, (amount: number) => string][]} */
  const uses = [
    ["CPUs", cpus, "cpus", rounded],
    ["Memory", memory, "memory", size],
    ["GPUs", gpus, "gpus", rounded],
    ["Time", time, "pending", span],
  ];
  const items = uses.flatMap(([label, { used, requested }, colour, words]) =>
    used === null || requested === null
      ? []
      : [
          h("dt", {}, label),
          h(
            "dd",
            {},
            gauge(
              ratio(used, requested),
              colour,
              `${words(used)} of ${words(requested)}, ${perCent(ratio(used, requested))}`,
            ),
          ),
        ],
  );
  return card(
    "Used of what it asked for",
    null,
    h("dl", { class: "facts" }, ...items),
    options !== "" && h("p", {}, "Next time, try ", h("code", {}, options)),
  );
}

/** @param {JobData} data */
function steps({ steps, stepCount, now }) {
  const first = Math.min(...steps.map(({ start }) => start));
  const length = Math.max(1, ...steps.map(({ end }) => (end ?? now) - first));
  /** @type {(step: Step) => [string, Child[]]} */
  const line = (step) => {
    const seconds = (step.end ?? now) - step.start;
    const busy = ratio(step.cpuSeconds ?? 0, Math.max(seconds, 1) * step.cpus);
    const from = Math.min((step.start - first) / length, 0.98);
    return [
      step.number,
      [
        step.number,
        step.name,
        badge(step.state),
        step.nodes,
        count(step.tasks),
        h("span", { class: "gauge" }, meter(Math.max(seconds / length, 0.02), "off", from), span(seconds)),
        step.cpuSeconds !== null && gauge(busy, "cpus", `${perCent(busy)} of ${count(step.cpus)}`),
        step.peakBytes !== null && gauge(ratio(step.peakBytes, step.memory * 2 ** 20), "memory", size(step.peakBytes)),
      ],
    ];
  };
  return card(
    "Steps",
    stepCount > steps.length && note(`The last ${count(steps.length)} of ${count(stepCount)}`),
    table(["Step", "Name", "State", "Nodes", "Tasks#", "When", "CPUs", "Peak memory"], steps.map(line)),
  );
}

/** @type {Page} */
export async function jobPage({ subject, user }) {
  /** @type {JobData} */
  const data = await ask(`jobs/${encodeURIComponent(subject)}`);
  const { why, row, live, efficiency, now } = data;
  const isAlone = why.length === 1;
  return {
    title: `Job ${subject}`,
    content: [
      h(
        "div",
        { class: "bar" },
        h("h1", {}, `${row?.label ?? subject} · ${why[0].name}`),
        isAlone && badge(why[0].state),
        row ? actions(row, user) : h("span", {}),
      ),
      h(
        "div",
        { class: "columns" },
        ...why.map((it) => explanation(it, now, isAlone)),
        row && facts(row),
        efficiency && usage(efficiency),
      ),
      row && live && liveUsage(row, live, now),
      data.steps.length > 0 && steps(data),
    ],
  };
}
