// The plan as a picture: time runs to the right, and each node has a row.

import { easel, find, h } from "./dom.js";
import { clock, day, moment } from "./format.js";
import { jobPlace } from "./parts.js";

const HEIGHT = 520;
const TALLEST_ROW = 56;
const [LEFT, TOP] = [72, 22];
/** In lower rows, the jobs that share a node are not told apart. */
const LOWEST_SHARED_ROW = 6;

/** @typedef {{ bar: Bar, x: number, y: number, width: number, height: number }} Box */

export const timeline = () => [
  h("canvas", { id: "timeline", role: "img", "aria-label": "The plan. The table below lists its bookings." }),
  h("p", { id: "timeline-caption", class: "caption", "data-painted": "" }, "Point at a bar."),
];

/**
 * The plan counts a node's CPUs and names none, so a bar takes the first gap in its row.
 * @param {{ bar: Bar, from: number }[]} placed @param {Bar} bar
 */
function gapFor(placed, bar) {
  const beside = placed
    .filter((it) => it.bar.start < bar.end - 1 && bar.start < it.bar.end - 1)
    .sort((a, b) => a.from - b.from);
  const from = beside.reduce(
    (from, it) => (it.from < from + bar.share - 0.001 ? Math.max(from, it.from + it.bar.share) : from),
    0,
  );
  return Math.min(from, 1 - bar.share);
}

/** @param {Plan} plan @param {(time: number) => number} x @param {number} row The height of one. */
function layOut(plan, x, row) {
  /** @type {Box[]} */
  const boxes = [];
  /** @type {{ bar: Bar, from: number }[][]} */
  const shared = plan.nodes.map(() => []);
  const order = (/** @type {Bar} */ bar) => (bar.kind === "reserved" ? -Infinity : bar.start);
  for (const bar of [...plan.bars].sort((a, b) => order(a) - order(b) || 0)) {
    const add = (/** @type {number} */ from, /** @type {number} */ rows) =>
      boxes.push({ bar, x: x(bar.start), width: x(bar.end) - x(bar.start), y: TOP + from * row, height: rows * row });
    for (const [first, last] of bar.rows) {
      if (bar.share >= 1 || row < LOWEST_SHARED_ROW) add(first, last - first + 1);
      else
        for (let node = first; node <= last; node++) {
          const from = gapFor(shared[node], bar);
          shared[node].push({ bar, from });
          add(node + from, bar.share);
        }
    }
  }
  return boxes;
}

/** @param {Bar} bar */
const label = (bar) => (bar.job === null ? `Reservation ${bar.name}` : `${bar.job} ${bar.name}`);

/** @param {Plan} plan @param {number} hours */
export function paintTimeline(plan, hours) {
  const canvas = /** @type {HTMLCanvasElement} */ (find("#timeline"));
  const [row, right, seconds] = [Math.min(TALLEST_ROW, HEIGHT / plan.nodes.length), canvas.clientWidth, hours * 3600];
  const { context, dip } = easel(canvas, TOP + row * plan.nodes.length);
  const x = (/** @type {number} */ time) =>
    LEFT + Math.max(0, Math.min(1, (time - plan.now) / seconds)) * (right - LEFT);

  dip("page");
  context.fillRect(LEFT, TOP, right, HEIGHT);
  const step = [600, 1800, 3600, 10_800, 21_600, 43_200, 86_400].find((it) => (it / seconds) * right > 90) ?? 604_800;
  const zone = new Date().getTimezoneOffset() * 60;
  for (let time = Math.ceil((plan.now - zone) / step) * step + zone; x(time) < right - 40; time += step) {
    dip("line");
    context.fillRect(Math.round(x(time)), TOP - 16, 1, HEIGHT + 16);
    dip("faint");
    context.fillText(clock(time) === "00:00" ? day(time) : clock(time), x(time) + 5, TOP - 10);
  }
  for (let node = 0; node < plan.nodes.length; node += Math.ceil(24 / row)) {
    context.fillText(plan.nodes[node], 0, TOP + node * row + Math.max(row / 2, 6), LEFT - 8);
  }

  const boxes = layOut(plan, x, row);
  for (const { bar, x, y, width, height } of boxes) {
    const gap = height > 4 ? 1 : 0;
    dip(bar.kind);
    context.beginPath();
    context.roundRect(x, y, Math.max(width - 1, 1), Math.max(height - gap, 0.3), 3 * gap);
    context.fill();
    if (width < 30 || height < 12) continue;
    context.save();
    context.clip();
    dip("text");
    if (bar.kind === "running") context.fillStyle = "#fff";
    context.fillText(label(bar), x + 5, y + Math.min(height / 2, 11));
    context.restore();
  }

  const under = (/** @type {MouseEvent} */ { offsetX, offsetY }) =>
    boxes.findLast(
      ({ x, y, width, height }) => offsetX >= x && offsetX <= x + width && offsetY >= y && offsetY <= y + height,
    )?.bar;
  canvas.onmousemove = (event) => {
    const bar = under(event);
    const owner = bar?.user ? ` of ${bar.user}` : "";
    find("#timeline-caption").textContent = bar
      ? `${label(bar)}${owner}: ${moment(bar.start)} to ${moment(bar.end)}`
      : "Point at a bar.";
    canvas.style.cursor = bar?.job ? "pointer" : "";
  };
  canvas.onclick = (event) => {
    const job = under(event)?.job;
    if (job) location.hash = jobPlace(job);
  };
}
