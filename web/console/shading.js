// Colours a rollup's areas by one of its measures.

/** @import { ExpressionSpecification, Map as MapLibre } from "maplibre-gl" */

import { RAMP } from "./palette.js";

/** @typedef {[low: number, high: number]} Range */

const MEASURE_EVERY_MS = 300;

/** The scale follows the tiles that the map holds, so that no server has to scan the rollup for it. */
export class Shading {
  /** @type {Range | undefined} */
  range;
  #measure = "";
  #timer = 0;
  #map;
  #source;
  #areas;
  #changed;
  #loads;

  /**
   * @param {MapLibre} map
   * @param {string} source
   * @param {string} areas The style layer to colour.
   * @param {() => void} changed Is called when the range has changed.
   */
  constructor(map, source, areas, changed) {
    this.#map = map;
    this.#source = source;
    this.#areas = areas;
    this.#changed = changed;
    this.#loads = [map.on("sourcedata", (event) => event.sourceId === source && this.#soon()), map.on("moveend", () => this.#soon())];
  }

  /** @param {string} measure */
  by(measure) {
    if (measure === this.#measure) return;
    this.#measure = measure;
    this.range = undefined;
    this.#fit();
  }

  stop() {
    clearTimeout(this.#timer);
    for (const subscription of this.#loads) subscription.unsubscribe();
  }

  #soon() {
    this.#timer ||= setTimeout(() => {
      this.#timer = 0;
      this.#fit();
    }, MEASURE_EVERY_MS);
  }

  #fit() {
    let [low, high] = [Infinity, -Infinity];
    for (const { properties } of this.#map.querySourceFeatures(this.#source, { sourceLayer: this.#source })) {
      const value = properties[this.#measure];
      if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
    }
    if (low > high) return;
    /** @type {Range} */
    const range = [rounded(low, Math.floor), rounded(high, Math.ceil)];
    if (String(range) === String(this.range)) return;
    this.range = range;
    this.#map.setPaintProperty(this.#areas, "fill-color", colours(this.#measure, range));
    this.#changed();
  }
}

/**
 * Keeps one digit, so that the scale does not shift with every change.
 * @param {number} value
 * @param {(n: number) => number} round
 */
function rounded(value, round) {
  const unit = 10 ** Math.floor(Math.log10(Math.abs(value)));
  return value && Number((round(value / unit) * unit).toPrecision(1));
}

/**
 * Over a wide range, a few groups tend to have most of the total. On the scale of the cube root, the others still differ.
 * @param {string} measure
 * @param {Range} range
 * @returns {ExpressionSpecification}
 */
function colours(measure, [low, high]) {
  /** @type {ExpressionSpecification} */
  const share = ["^", ["/", ["max", 0, ["-", ["get", measure], low]], high - low || 1], high > 20 * Math.abs(low) ? 1 / 3 : 1];
  const stops = RAMP.flatMap((colour, i) => [i / (RAMP.length - 1), colour]);
  return ["case", ["==", ["typeof", ["get", measure]], "number"], ["interpolate", ["linear"], share, ...stops], "transparent"];
}
