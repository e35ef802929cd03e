// One node.

import { ask } from "./api.js";
import { h } from "./dom.js";
import { badge, card, sentences } from "./parts.js";

/** @type {Page} */
export async function nodePage({ subject }) {
  /** @type {{ node: string, state: string, summary: string, details: string[] }} */
  const why = await ask(`nodes/${encodeURIComponent(subject)}`);
  const heading = h(
    "div",
    { class: "bar" },
    h("h1", {}, why.node),
    badge(why.state),
    h("a", { href: "#/" }, "All nodes"),
  );
  return { title: `Node ${subject}`, content: [heading, card("Why", null, ...sentences(why))] };
}
