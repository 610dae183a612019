// Numbers, times and keys, as people read them.

/** @import { Letter } from "./api.js" */

export const count = new Intl.NumberFormat("en").format;

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

/** @param {number} n */
export const short = (n) => (n < 100_000 ? count(n) : compact(n));

/**
 * @param {number} n
 * @param {string} one
 */
export const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 9950) return `${(ms / 1000).toFixed(1)} s`;
  return span(ms / 1000);
}

/**
 * @param {string} time
 * @param {string} now By the server's clock, since the browser's may be wrong.
 */
export function ago(time, now) {
  const seconds = (Date.parse(now) - Date.parse(time)) / 1000;
  return seconds < 1.5 ? "just now" : `${span(seconds)} ago`;
}

/** @param {number} seconds */
function span(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86_400)} days`;
}

/** @param {string} time */
export const fullTime = (time) => new Date(time).toLocaleString();

/** @param {Letter} letter */
export const keyText = ({ key }) => [key].flat().map((part) => part ?? "NULL").join(", ");
