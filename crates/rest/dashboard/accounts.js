// Accounts and fair-share, as `sshare` has them.

import { ask } from "./api.js";
import { h } from "./dom.js";
import { count, perCent, ratio } from "./format.js";
import { gauge, note, table } from "./parts.js";

const MOST_ROWS = 500;

/** @param {Association} it @returns {[string, Child[]]} */
function line(it) {
  const name = (it.user ?? it.account) + (it.partition === null ? "" : ` in ${it.partition}`);
  const share = ratio(it.shares ?? 0, it.sharesOfLevel);
  return [
    `${it.account} ${it.user} ${it.partition}`,
    [
      h("span", { class: it.user === null ? "indent account" : "indent", "--depth": it.depth }, name),
      it.user !== null && it.account,
      it.depth > 0 && (it.shares === null ? "Its parent's" : gauge(share, "off", perCent(share))),
      it.depth > 0 && gauge(it.usage, "cpus", perCent(it.usage)),
      it.factor !== null && gauge(it.factor, "memory", it.factor.toFixed(2)),
      count(it.running),
      count(it.pending),
      count(it.cpus) + (it.cpuLimit === null ? "" : ` of ${count(it.cpuLimit)}`),
    ],
  ];
}

/** @type {Page} */
export async function accountsPage({ query }) {
  /** @type {Association[]} */
  const all = await ask("accounts");
  const word = (query.get("search") ?? "").trim().toLowerCase();
  const found = all.filter((it) => `${it.account} ${it.user ?? ""}`.toLowerCase().includes(word));
  const headings = [
    "Account or user",
    "In",
    "Share among its peers",
    "Usage of the cluster",
    "Fair-share",
    "Running#",
    "Pending#",
    "CPUs#",
  ];
  const search = {
    id: "search",
    type: "search",
    value: word,
    placeholder: "Search by account or user",
    "aria-label": "Search the accounts",
  };
  return {
    title: "Accounts",
    content: [
      h("div", { class: "bar" }, h("h1", {}, "Accounts"), h("input", search)),
      h(
        "section",
        { class: "card" },
        found.length > 0 && table(headings, found.slice(0, MOST_ROWS).map(line)),
        found.length > MOST_ROWS &&
          note(`These are the first ${MOST_ROWS} of ${count(found.length)}. Search for the others.`),
        found.length === 0 &&
          note(
            all.length > 0
              ? "Nothing has that name."
              : "There are no accounts to show. They need slurmdbd: `sluice up --accounting`.",
          ),
      ),
    ],
  };
}
