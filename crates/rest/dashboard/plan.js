// The backfill plan.

import { ask } from "./api.js";
import { h } from "./dom.js";
import { count, moment, span } from "./format.js";
import { card, jobLink, legend, note, table, tabs } from "./parts.js";
import { paintTimeline, timeline } from "./timeline.js";

const LENGTHS = [2, 8, 24, 72, 168];
const MOST_LISTED = 25;

/** @param {Plan} plan */
function bookings({ bars, now }) {
  const booked = bars
    .filter(({ kind }) => kind === "booked")
    .sort((a, b) => a.start - b.start)
    .slice(0, MOST_LISTED);
  /** @type {(bar: Bar, at: number) => [string, Child[]]} */
  const line = (bar, at) => [
    `${at} ${bar.job}`,
    [
      jobLink(bar.job ?? ""),
      bar.name,
      bar.user,
      count(bar.rows.reduce((sum, [first, last]) => sum + last - first + 1, 0)),
      span(bar.start - now),
      moment(bar.start),
      span(bar.end - bar.start),
    ],
  ];
  const headings = ["Job", "Name", "User", "Nodes#", "Starts in", "At", "For up to"];
  return card(
    "Next to start",
    null,
    booked.length > 0 ? table(headings, booked.map(line)) : note("No job is booked in this time."),
  );
}

/** @type {Page} */
export async function planPage({ query }) {
  const hours = LENGTHS.find((it) => String(it) === query.get("hours")) ?? 8;
  /** @type {Plan} */
  const plan = await ask(`plan?hours=${hours}`);
  const key = legend([
    ["Running", "running"],
    ["Booked", "booked"],
    ["Reserved", "reserved"],
  ]);
  return {
    title: "Plan",
    content: [
      h(
        "div",
        { class: "bar" },
        h("h1", {}, "Plan"),
        tabs(
          "How far ahead",
          LENGTHS.map((it) => [span(it * 3600), `#/plan?hours=${it}`, it === hours]),
        ),
      ),
      card(
        "If every job uses all of its time",
        key,
        ...timeline(),
        plan.leftOut > 0 && note(`The ${count(plan.leftOut)} smallest jobs are not drawn.`),
      ),
      bookings(plan),
    ],
    paint: () => paintTimeline(plan, hours),
  };
}
