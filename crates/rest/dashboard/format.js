// Amounts and times as words.

/** @param {number} amount */
export const count = (amount) => amount.toLocaleString("en");

/** @param {number} amount @param {string} noun */
export const counted = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {number} part @param {number} whole */
export const ratio = (part, whole) => (whole > 0 ? part / whole : 0);

/** @param {number} part */
export const perCent = (part) => `${Math.round(part * 100)}%`;

/** @param {number} amount */
export const rounded = (amount) => String(amount < 10 ? Math.round(amount * 10) / 10 : Math.round(amount));

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(5, Math.max(0, Math.floor(Math.log2(bytes) / 10)));
  return `${rounded(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

/** @param {number} amount */
export const megabytes = (amount) => size(amount * 2 ** 20);

/** @param {number} seconds */
export function span(seconds) {
  if (seconds < 60) return `${Math.max(0, Math.floor(seconds))} s`;
  const minutes = Math.round(seconds / 60);
  const parts = [
    [Math.floor(minutes / 1440), "d"],
    [Math.floor(minutes / 60) % 24, "h"],
    [minutes % 60, "min"],
  ];
  const first = parts.findIndex(([amount]) => amount);
  return parts
    .slice(first, first + 2)
    .filter(([amount]) => amount)
    .map((part) => part.join(" "))
    .join(" ");
}

/** @param {number} time @param {boolean} [hasSeconds] */
export const clock = (time, hasSeconds = false) =>
  new Date(time * 1000).toLocaleTimeString("en-GB", { timeStyle: hasSeconds ? "medium" : "short" });

/** @param {number} time */
export const day = (time) => new Date(time * 1000).toLocaleDateString("en-GB", { day: "numeric", month: "short" });

/** @param {number} time */
export const moment = (time) => `${day(time)}, ${clock(time)}`;

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} word */
export const shellWord = (word) => (/^[\w+=:/.,@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
