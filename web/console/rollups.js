// The layers of a pipeline's rollups, on its card.

/** @import { Rollup } from "./api.js" */
/** @import { Range } from "./shading.js" */

import { h } from "./dom.js";
import { RAMP, ROLLUP } from "./palette.js";

const figure = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

/**
 * @typedef {object} RollupOptions
 * @property {boolean} drawn It is on the map.
 * @property {string} measure What it is shaded by, or "".
 * @property {Range | undefined} range Of the shades.
 * @property {() => void} toggle
 * @property {(measure: string) => void} shade
 */

/**
 * @param {Rollup} r
 * @param {RollupOptions} o
 */
export function rollupItem(r, o) {
  return h("li", { "data-key": r.layer, "--ramp": RAMP.join(), "--layer": ROLLUP },
    h("div.title", {},
      h("button.swatch", { onclick: o.toggle, "aria-pressed": String(o.drawn), "aria-label": `Draw ${r.layer}`, title: "Show or hide the layer" }),
      h("h3", { title: r.table }, r.layer)),
    r.measures.length > 0 && h("div.measures", { role: "group", "aria-label": `Shade ${r.layer} by` }, ...r.measures.map((measure) =>
      h("button.pill", { onclick: () => o.shade(measure), "aria-pressed": String(measure === o.measure) }, measure))),
    o.range && h("p.scale", {}, h("span", {}, figure(o.range[0])), h("i"), h("span", {}, figure(o.range[1]))));
}
