// The map of nodes: a tile for each, filled as far as it is allocated. The arrow keys move over it.

import { easel, find, h } from "./dom.js";
import { count, megabytes, ratio } from "./format.js";

/** The tiles take about so many pixels together. */
const AREA = 190_000;
const LARGEST_TILE = 46;
const SMALLEST_TILE = 5;

let chosen = -1;

export const nodeMap = () => [
  h("canvas", {
    id: "map",
    tabindex: 0,
    role: "application",
    "aria-label": "Nodes. The arrow keys choose one, and Enter opens it.",
  }),
  h("p", { id: "map-caption", class: "caption", "aria-live": "polite", "data-painted": "" }),
];

/** @param {NodeLoad} node */
function describe([name, condition, used, all]) {
  const gpus = all[2] > 0 ? `, ${used[2]} of ${all[2]} GPUs` : "";
  return `${name} is ${condition}: ${count(used[0])} of ${count(all[0])} CPUs, ${megabytes(used[1])} of ${megabytes(all[1])}${gpus}`;
}

/** @param {NodeLoad[]} nodes @param {number} resource Its place in `Amounts`. @param {string} colour */
export function paintNodeMap(nodes, resource, colour) {
  const canvas = /** @type {HTMLCanvasElement} */ (find("#map"));
  const wanted = Math.max(SMALLEST_TILE, Math.min(LARGEST_TILE, Math.floor(Math.sqrt(AREA / nodes.length))));
  const columns = Math.max(1, Math.floor(canvas.clientWidth / wanted));
  const pitch = Math.floor(canvas.clientWidth / columns);
  const side = pitch - Math.max(1, Math.round(pitch / 9));
  const { context, dip } = easel(canvas, Math.ceil(nodes.length / columns) * pitch);
  nodes.forEach(([, condition, used, all], at) => {
    const [x, y] = [(at % columns) * pitch, Math.floor(at / columns) * pitch];
    const fill = (/** @type {string} */ name, /** @type {number} */ part) => {
      dip(name);
      context.beginPath();
      context.roundRect(x, y + side * (1 - part), side, side * part, side > 10 ? side / 7 : 0);
      context.fill();
    };
    const isAtWork = ["idle", "mixed", "allocated"].includes(condition);
    context.globalAlpha = all[resource] > 0 ? 1 : 0.3;
    fill(isAtWork ? "idle" : condition, 1);
    const part = Math.min(1, ratio(used[resource], all[resource]));
    if (isAtWork && part > 0) fill(resource === 0 && part < 1 ? "mixed" : colour, Math.max(part, 0.15));
  });
  context.globalAlpha = 1;
  if (nodes[chosen]) {
    dip("text");
    context.lineWidth = 2;
    context.strokeRect((chosen % columns) * pitch + 1, Math.floor(chosen / columns) * pitch + 1, side - 2, side - 2);
  }
  const [caption, text] = [
    find("#map-caption"),
    nodes[chosen] ? describe(nodes[chosen]) : "Point at a node, or use the arrow keys.",
  ];
  if (caption.textContent !== text) caption.textContent = text;

  const choose = (/** @type {number} */ at) => {
    if (at === chosen) return;
    chosen = at;
    paintNodeMap(nodes, resource, colour);
  };
  const under = (/** @type {MouseEvent} */ { offsetX, offsetY }) =>
    offsetX < columns * pitch ? Math.floor(offsetY / pitch) * columns + Math.floor(offsetX / pitch) : -1;
  const open = (/** @type {number} */ at) => {
    if (nodes[at]) location.hash = `#/node/${encodeURIComponent(nodes[at][0])}`;
  };
  canvas.onmousemove = (event) => choose(under(event));
  canvas.onmouseleave = canvas.onblur = () => choose(-1);
  canvas.onclick = (event) => open(under(event));
  canvas.onfocus = () => choose(Math.max(chosen, 0));
  canvas.onkeydown = (event) => {
    const step = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -columns,
      ArrowDown: columns,
      Home: -Infinity,
      End: Infinity,
    }[event.key];
    if (event.key === "Enter") open(chosen);
    if (step === undefined) return;
    event.preventDefault();
    choose(Math.max(0, Math.min(nodes.length - 1, chosen + step)));
  };
}
