// The table of a pipeline's recent batches.

/** @import { Batch, Pipeline } from "./api.js" */

import { h } from "./dom.js";
import { ago, count, duration, fullTime } from "./format.js";

const COLUMNS = ["Batch", "Applied", "Inserted", "Updated", "Deleted", "Repaired", "Dead", "Tiles", "Took"];
// These kinds of batch end in a purge of the whole layer, whose tiles are not counted.
const WHOLE_LAYER = ["load", "purge"];

/**
 * @param {Pipeline} p
 * @param {string} now
 */
export function batchTable(p, now) {
  return [
    h("h2", {}, "Recent batches", h("span", {}, p.pipeline)),
    p.batches.length === 0
      ? h("p.empty", {}, "No batch yet. The first refresh makes one.")
      : h("table", { "data-key": p.pipeline },
          h("thead", {}, h("tr", {}, ...COLUMNS.map((name) => h("th", { scope: "col" }, name)))),
          h("tbody", {}, ...p.batches.map((batch) => row(batch, now)))),
  ];
}

/**
 * @param {Batch} b
 * @param {string} now
 */
function row(b, now) {
  const number = `#${b.batch}`;
  const cell = (/** @type {number} */ n, tone = "plain") => h(`td.${n > 0 ? tone : "zero"}`, {}, n > 0 ? count(n) : "–");
  return h("tr", { "data-key": b.batch },
    h("th", { scope: "row" },
      b.url
        ? h("a", { href: b.url, target: "_blank", rel: "noreferrer", title: `Open ${b.batch_key} in Temporal` }, number)
        : h("span", { title: b.batch_key }, number),
      b.kind !== "refresh" && h("small", {}, b.kind),
      ...b.warnings.map((warning) => h("small.warn", { title: warning.reason }, warning.gate)),
      b.smoke_test === "failed" && h("small.bad", { title: b.smoke_failure }, "smoke test failed")),
    h("td", { title: fullTime(b.applied_at) }, ago(b.applied_at, now)),
    cell(b.inserted), cell(b.updated), cell(b.deleted), cell(b.repaired), cell(b.rows_failed, "bad"),
    WHOLE_LAYER.includes(b.kind) ? h("td.purged", {}, "all") : cell(b.dirty_tiles, "purged"),
    h("td", {}, duration(b.duration_ms)));
}
