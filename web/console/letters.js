// The list of a pipeline's dead letters.

/** @import { Letter, Pipeline } from "./api.js" */

import { h } from "./dom.js";
import { ago, count, fullTime, keyText } from "./format.js";

/**
 * @param {Pipeline} p
 * @param {Letter[]} letters
 * @param {string} now
 * @param {(letter: Letter) => void} visit
 */
export function letterList(p, letters, now, visit) {
  const item = (/** @type {Letter} */ letter) =>
    h("li", { "data-key": letter.key === null ? letter.reason : keyText(letter) },
      h("div", {},
        h("code", {}, keyText(letter)),
        h("time", { title: fullTime(letter.failed_at) }, ago(letter.failed_at, now)),
        letter.geometry
          ? h("button.link", { onclick: () => visit(letter), "aria-label": `Show ${keyText(letter)} on the map` }, "Show on map")
          : h("span.unplaced", { title: "It has no shape that can be placed, and the target has no earlier one" }, "Not on the map")),
      h("p", {}, letter.reason));
  return [
    h("h2", {}, "Dead letters", h("span", {}, count(p.dead_letters))),
    p.dead_letters === 0 ? h("p.empty", {}, "No dead letters.") : h("ul", {}, ...letters.map(item)),
    p.dead_letters > letters.length &&
      h("p.more", {}, `${count(p.dead_letters - letters.length)} more: `, h("code", {}, `georefresh dlq list ${p.pipeline}`)),
  ];
}
