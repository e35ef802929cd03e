// Building and renewing the document. A string is always text: nothing here parses markup.

const SVG_TAGS = new Set(["svg", "path"]);

/**
 * An attribute whose name begins with `--` is a property of the element's style.
 * @param {string} tag
 * @param {Record<string, string | number | false>} attributes
 * @param {...Child} children
 */
export function h(tag, attributes, ...children) {
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false) continue;
    if (name.startsWith("--")) /** @type {HTMLElement} */ (element).style.setProperty(name, String(value));
    else element.setAttribute(name, String(value));
  }
  element.append(...children.filter((child) => child !== null && child !== false));
  return element;
}

/**
 * Changes as little as it can, so that the focus, a selection and what is being typed stay.
 * @param {Element} parent
 * @param {Child[]} content
 */
export function renew(parent, content) {
  const fresh = [...h("div", {}, ...content).childNodes];
  const keyOf = (/** @type {Node} */ node) => (node instanceof Element ? node.getAttribute("data-key") : null);
  const keys = new Set(fresh.map(keyOf));
  // A keyed row is never reused for another, or a click could come to mean another job.
  for (const old of [...parent.childNodes]) if (keyOf(old) !== null && !keys.has(keyOf(old))) old.remove();
  fresh.forEach((node, at) => {
    const old = parent.childNodes[at];
    if (!old || keyOf(old) !== keyOf(node)) parent.insertBefore(node, old ?? null);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (old instanceof Element && node instanceof Element) renewElement(old, node);
    else if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
  });
  while (parent.childNodes.length > fresh.length) parent.lastChild?.remove();
}

/** @param {Element} old @param {Element} fresh */
function renewElement(old, fresh) {
  if (old instanceof HTMLCanvasElement || old.hasAttribute("data-painted")) return;
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") /** @type {HTMLElement} */ (old).style.cssText = value;
    else old.setAttribute(name, value);
  }
  renew(old, [...fresh.childNodes]);
}

/** @param {string} selector */
export function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/**
 * Sizes the canvas for the screen, and clears it.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
export function easel(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  context.textBaseline = "middle";
  /** @type {Record<string, string>} */
  const colours = {};
  /** Takes up one of the style sheet's colours. */
  const dip = (/** @type {string} */ name) => {
    if (!(name in colours)) {
      canvas.style.color = `var(--${name})`;
      colours[name] = getComputedStyle(canvas).color;
    }
    context.fillStyle = context.strokeStyle = colours[name];
  };
  return { context, dip };
}
