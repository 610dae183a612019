// A pipeline's last few minutes: its lag as a line, over its rows as bars.

/** @import { Trend } from "./api.js" */

import { h } from "./dom.js";
import { plural, short } from "./format.js";

const HEIGHT = 40;

/** @param {Trend} trend */
export function sparkline({ rows, lag, slot_seconds }) {
  const mostRows = Math.max(...rows);
  const mostLag = Math.max(...lag.map((changes) => changes ?? 0));
  // By logarithm, or one first load would flatten all that follows it.
  const y = (/** @type {number} */ n, /** @type {number} */ most) => HEIGHT - (HEIGHT - 2) * (Math.log1p(n) / Math.log1p(Math.max(most, 20)));

  const bars = rows.map((n, i) => (n > 0 ? `M${i + 0.15} ${HEIGHT}V${y(n, mostRows)}h.7V${HEIGHT}z` : ""));
  const line = lag.map((n, i) => (n === null ? "" : `${(lag[i - 1] ?? null) === null ? "M" : "L"}${i + 0.5} ${y(n, mostLag) - 1}h0`));
  const minutes = (rows.length * slot_seconds) / 60;
  const total = rows.reduce((sum, n) => sum + n, 0);
  const label = `In ${minutes} minutes: ${plural(total, "row")} changed, and at most ${plural(mostLag, "change")} seen waiting`;
  return h("figure.trend", {},
    h("svg", { viewBox: `0 0 ${rows.length} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": label },
      h("path.bars", { d: bars.join("") }),
      h("path.line", { d: line.join("") })),
    h("figcaption", {},
      h("span", {}, `Last ${minutes} min`),
      h("span.key-rows", {}, `${short(total)} ${total === 1 ? "row" : "rows"}`),
      h("span.key-lag", { title: "The most changes seen waiting. It is measured while a console is open." }, `peak lag ${short(mostLag)}`)));
}
