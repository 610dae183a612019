// How one pipeline stands.

/** @import { Pipeline } from "./api.js" */

import { h } from "./dom.js";
import { ago, count, duration, plural, short } from "./format.js";
import { sparkline } from "./sparkline.js";

const STATES = { ok: "Healthy", loading: "Loading", new: "Not run yet", paused: "Paused", held: "Held", failed: "Failed" };

/**
 * @typedef {object} CardOptions
 * @property {string} now
 * @property {string} colour
 * @property {boolean} selected
 * @property {boolean} drawn Its layer is on the map.
 * @property {Node[]} rollups An item for each of its rollups' layers.
 * @property {() => void} select
 * @property {() => void} toggle
 * @property {() => void} frame Moves the map to the layer.
 */

/**
 * @param {Pipeline} p
 * @param {CardOptions} o
 */
export function card(p, o) {
  const ran = p.lag !== null || p.last_batch > 0;
  return h("article.card", { "data-key": p.pipeline, "data-selected": o.selected && "", "--layer": o.colour },
    h("div.title", {},
      h("button.swatch", { onclick: o.toggle, "aria-pressed": String(o.drawn), "aria-label": `Draw ${p.pipeline}`, title: "Show or hide the layer" }),
      h("h2", {}, h("button", { onclick: o.select, "aria-pressed": String(o.selected) }, p.pipeline)),
      p.following && h("span.pill.following", { title: "Each commit is picked up at once" }, "Following"),
      h(`span.pill.${p.state}`, {}, STATES[p.state])),
    h("p.route", {}, `${p.source} → ${p.target}`),
    h("ul.notes", {}, ...notes(p, o.now)),
    ran && lag(p, o.now),
    ran && sparkline(p.trend),
    ran && quality(p),
    ran && h("footer", {},
      h("span", {}, plural(p.active_rows, "feature")),
      h("span", { "data-waiting": p.purges_pending > 0 && "" }, `${plural(p.purges_pending, "purge")} pending`),
      h("button.link", { onclick: o.frame, "aria-label": `Zoom to ${p.pipeline}` }, "Zoom to")),
    o.rollups.length > 0 && h("ul.rollups", { "aria-label": "Rollups" }, ...o.rollups));
}

/**
 * @param {Pipeline} p
 * @param {string} now
 */
function lag({ lag, last_batch_at }, now) {
  let [headline, detail] = ["Lag unknown", last_batch_at ? `last batch ${ago(last_batch_at, now)}` : "no batch yet"];
  if (lag?.changes === 0) {
    headline = "Up to date";
  } else if (lag) {
    headline = `${short(lag.changes)}${lag.capped ? "+" : ""} behind`;
    if (lag.seconds > 0) detail = `oldest change ${duration(lag.seconds * 1000)}`;
  }
  return h("p.lag", {}, h("strong", {}, headline), h("span", {}, detail));
}

/** @param {Pipeline} p */
function quality({ quality, dead_letters }) {
  const summed = `Rows in the last ${plural(quality.batches, "batch", "batches")}`;
  /** @type {[label: string, n: number, tone: string, title: string][]} */
  const counters = [
    ["Clean", quality.clean, "plain", summed],
    ["Repaired", quality.repaired, "plain", summed],
    ["Snapped", quality.snapped, "plain", summed],
    ["Dead letters", dead_letters, "bad", "Rows that are dead letters now"],
  ];
  return h("dl.counters", {}, ...counters.map(([label, n, tone, title]) =>
    h("div", { title }, h("dt", {}, label), h(`dd.${n > 0 ? tone : "zero"}`, {}, short(n)))));
}

/**
 * Lists what somebody may have to act on.
 * @param {Pipeline} p
 * @param {string} now
 */
function notes(p, now) {
  const command = (/** @type {string} */ verb) => h("code", {}, `georefresh ${verb} ${p.pipeline}`);
  const note = (/** @type {string} */ tone, /** @type {string} */ lead, /** @type {(Node | string)[]} */ ...rest) =>
    h(`li.${tone}`, {}, h("strong", {}, lead), " ", ...rest);
  return [
    p.failure && note("bad", `A run failed ${ago(p.failure.at, now)}.`, p.failure.message),
    ...p.retrying.map((retry) => note("warn", `The step ${retry.step} is being retried, and first failed ${ago(retry.since, now)}.`, retry.message)),
    ...p.holds.map((hold) => {
      const [lead, reason] = hold.type === "mass_delete"
        ? [`A delete of ${count(hold.deletes)} of ${plural(hold.layer_rows, "row")} is held.`, ""]
        : [`The gate ${hold.gate} holds a change:`, `${hold.reason}. `];
      return hold.decision
        ? note("info", lead, `${reason}The next run will ${hold.decision} it.`)
        : note("warn", lead, reason, command("approve"), command("reject"));
    }),
    ...p.new_columns.map((column) => column.approved
      ? note("info", `The column ${column.name} is new.`, "The next run adds it.")
      : note("warn", `The column ${column.name} is new, and not copied.`, command("approve"), command("reject"))),
    ...p.caches.map((cache) => cache.last_failure &&
      note("warn", `The cache ${cache.name} is ${plural(cache.purges_pending, "batch", "batches")} behind.`, cache.last_failure)),
    p.lag_unknown && note("warn", "The lag is unknown:", p.lag_unknown),
    p.state === "paused" && note("info", "No change is applied.", command("resume")),
    p.state === "loading" && p.baseline_due && note("info", "The whole source is to be read:", p.baseline_due),
    p.state === "new" && note("info", "Nothing to show yet.", command("refresh")),
  ];
}
