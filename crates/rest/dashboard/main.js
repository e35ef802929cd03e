// Signing in, finding the page, keeping it live, and what the user does.

import { accountsPage } from "./accounts.js";
import { ask, SignedOut, signIn, signOut } from "./api.js";
import { clusterPage } from "./cluster.js";
import { find, h, renew } from "./dom.js";
import { jobPage } from "./job.js";
import { nodePage } from "./node.js";
import { note, varied } from "./parts.js";
import { planPage } from "./plan.js";
import { queuePage } from "./queue.js";

/** @type {Map<string, Page>} */
const PAGES = new Map([
  ["", clusterPage],
  ["queue", queuePage],
  ["job", jobPage],
  ["node", nodePage],
  ["plan", planPage],
  ["accounts", accountsPage],
]);
/** In milliseconds. A page that was slow to come waits longer, so that no viewer keeps the controller busy. */
const [SHORTEST_PAUSE, PAUSE_PER_WAIT, LONGEST_PAUSE] = [2000, 10, 60_000];
const TYPING_PAUSE = 150;
const THEME = "sluice-theme";

const main = find("main");
let user = "";
/** Only the latest load may show what it has got. */
let loads = 0;
let timer = 0;
/** The page in the document, and whether the notice is of its failure to renew. */
let shown = { path: "", paint: /** @type {View["paint"]} */ (undefined), isStale: false };

function place() {
  const [path, query] = location.hash.split(/\?(.*)/s);
  const [, page = "", subject = ""] = path.split("/");
  return { path: path || "#/", page, subject, query: new URLSearchParams(query) };
}

/** @param {unknown} error */
const wordsFor = (error) =>
  error instanceof TypeError ? "The server cannot be reached." : /** @type {Error} */ (error).message;

/** @param {string} path @param {View} view */
function show(path, { title, content, paint }) {
  const isOther = path !== shown.path;
  if (isOther) main.replaceChildren();
  renew(main, content);
  if (isOther && shown.path !== "") main.focus({ preventScroll: true });
  if (isOther) scrollTo(0, 0);
  if (isOther || shown.isStale) find("#notice").textContent = "";
  document.title = `${title} · Sluice`;
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.getAttribute("href") === path ? "page" : null;
  shown = { path, paint, isStale: false };
  paint?.();
}

/** @param {string} title @param {...Child} lines */
const message = (title, ...lines) => ({
  title,
  content: [h("section", { class: "card welcome" }, h("h1", {}, title), ...lines)],
});

/** @param {string} why */
function showSignIn(why) {
  loads += 1;
  clearTimeout(timer);
  user = find("#user").textContent = "";
  find("#sign-out").hidden = true;
  const how = h(
    "p",
    {},
    "Run ",
    h("code", {}, "sluice dashboard"),
    " on the cluster, and open the link that it prints.",
  );
  show("sign-in", message("Sign in", note(why), how));
}

async function identify() {
  const [, ticket] = location.hash.match(/^#ticket=(\w+)/) ?? [];
  if (ticket) {
    history.replaceState(null, "", "#/");
    // A link that is opened twice finds the session of the first time.
    await signIn(ticket).catch((spent) => ask("session").catch(() => Promise.reject(spent)));
  }
  if (user !== "" && !ticket) return;
  /** @type {{ user: string, cluster: string }} */
  const session = await ask("session");
  user = find("#user").textContent = session.user;
  find("#cluster").textContent = session.cluster;
  find("#sign-out").hidden = false;
}

async function load() {
  clearTimeout(timer);
  const [own, began] = [++loads, performance.now()];
  try {
    await identify();
    const { path, page, subject, query } = place();
    const view = await PAGES.get(page)?.({ subject: decodeURIComponent(subject), query, user });
    if (own === loads) show(path, view ?? message("No such page"));
  } catch (error) {
    if (own !== loads) return;
    if (error instanceof SignedOut) return showSignIn(error.message);
    if (shown.path === place().path) {
      find("#notice").textContent = `This page is out of date. ${wordsFor(error)}`;
      shown.isStale = true;
    } else show("failure", message("Nothing to show", note(wordsFor(error))));
  }
  const pause = Math.min(LONGEST_PAUSE, Math.max(SHORTEST_PAUSE, (performance.now() - began) * PAUSE_PER_WAIT));
  if (own === loads && !document.hidden) timer = setTimeout(load, pause);
}

/** @param {string} question @returns {Promise<boolean>} */
function confirmed(question) {
  const dialog = /** @type {HTMLDialogElement} */ (find("dialog"));
  find("#question").textContent = question;
  dialog.returnValue = "no";
  for (const button of dialog.querySelectorAll("button")) button.onclick = () => dialog.close(button.value);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }),
  );
}

main.addEventListener("click", async ({ target }) => {
  const { action, job } = /** @type {HTMLElement} */ (target).dataset;
  if (!action || !job || (action === "cancel" && !(await confirmed(`Cancel job ${job}? This cannot be undone.`))))
    return;
  const failure = await ask(`jobs/${encodeURIComponent(job)}/${action}`, "POST").then(() => "", wordsFor);
  await load();
  find("#notice").textContent = failure && `Cannot ${action} job ${job}: ${failure}`;
});

main.addEventListener("input", ({ target }) => {
  const { path, query } = place();
  history.replaceState(
    null,
    "",
    varied(path, query, { search: /** @type {HTMLInputElement} */ (target).value, before: "" }),
  );
  loads += 1;
  clearTimeout(timer);
  timer = setTimeout(load, TYPING_PAUSE);
});

addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key !== "/" || !search || event.target === search) return;
  event.preventDefault();
  search.focus();
});

const darkness = matchMedia("(prefers-color-scheme: dark)");
const isDark = () => (localStorage.getItem(THEME) ?? (darkness.matches ? "dark" : "light")) === "dark";

function applyTheme() {
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  find("#theme").textContent = isDark() ? "Light" : "Dark";
  shown.paint?.();
}

find("#theme").onclick = () => {
  localStorage.setItem(THEME, isDark() ? "light" : "dark");
  applyTheme();
};
find("#skip").onclick = () => main.focus();
find("#sign-out").onclick = () => signOut().finally(() => showSignIn("You have signed out."));
darkness.addEventListener("change", applyTheme);
addEventListener("resize", () => shown.paint?.());
addEventListener("hashchange", async () => {
  await load();
  const search = document.getElementById("search");
  if (search instanceof HTMLInputElement && search !== document.activeElement) search.value = search.defaultValue;
});
document.addEventListener("visibilitychange", () => document.hidden || user === "" || load());
applyTheme();
load();
