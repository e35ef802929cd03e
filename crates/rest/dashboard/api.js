// The way to the server. The session is in this origin's storage and goes in a header, so no other site can use it.

const SESSION = "sluice-session";

export class SignedOut extends Error {}

/**
 * @template T
 * @param {string} path
 * @param {string} [method]
 * @param {Record<string, string>} [headers]
 * @returns {Promise<T>}
 */
export async function ask(path, method = "GET", headers = { "X-Sluice-Session": localStorage.getItem(SESSION) ?? "" }) {
  const response = await fetch(`api/${path}`, { method, headers, credentials: "same-origin" });
  if (response.ok) return response.json();
  const why = await response.text();
  throw response.status === 401 ? new SignedOut(why) : new Error(why);
}

/** @param {string} ticket */
export async function signIn(ticket) {
  /** @type {{ session: string }} */
  const { session } = await ask("session", "POST", { "X-Sluice-Ticket": ticket });
  localStorage.setItem(SESSION, session);
}

export async function signOut() {
  await ask("session", "DELETE").finally(() => localStorage.removeItem(SESSION));
}
