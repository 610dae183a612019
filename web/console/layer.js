// One layer's tiles on the map, kept live.

/** @import { ExpressionSpecification, LayerSpecification, Map as MapLibre } from "maplibre-gl" */
/** @import { Options } from "../live/georefresh-live.js" */
/** @import { Flashes } from "./flashes.js" */

import { live } from "../live/georefresh-live.js";
import { Shading } from "./shading.js";

/** @typedef {{name: string, minzoom: number, maxzoom: number, colour: string, shaded?: boolean}} Look */

/**
 * Adds the unseen layers that keep every layer's points above all lines, and lines above all areas.
 * @param {MapLibre} map
 */
export function addStrata(map) {
  for (const type of ["fill", "line", "circle"]) map.addLayer({ id: `above ${type}`, type: "background", layout: { visibility: "none" } });
}

export class Layer {
  #map;
  #live;
  #unwatch;
  /** @type {Shading | undefined} */
  shading;

  /**
   * @param {MapLibre} map
   * @param {Look} look
   * @param {Flashes} flashes
   * @param {Options & {onState: () => void}} options
   */
  constructor(map, look, flashes, options) {
    const { name, minzoom, maxzoom } = look;
    const server = new URL(".", location.href);
    // Not by its TileJSON, whose URLs may be those of a CDN that the page's policy does not allow.
    map.addSource(name, { type: "vector", tiles: [`${server}tiles/${name}/{z}/{x}/{y}.mvt`], minzoom, maxzoom });
    this.#live = live(map, name, options);
    const layers = styleOf(look);
    for (const layer of layers) map.addLayer(layer, `above ${layer.type}`);
    this.styleLayers = layers.map((layer) => layer.id);
    this.#unwatch = flashes.watch(server, look);
    if (look.shaded) this.shading = new Shading(map, name, `${name} areas`, options.onState);
    this.#map = map;
    this.name = name;
  }

  get state() {
    return this.#live.state;
  }

  remove() {
    this.#unwatch();
    this.shading?.stop();
    this.#live.stop();
    for (const id of this.styleLayers) this.#map.removeLayer(id);
    this.#map.removeSource(this.name);
  }
}

/**
 * @param {Look} look
 * @returns {LayerSpecification[]}
 */
function styleOf({ name, colour, shaded }) {
  /** @param {string} shape @param {string} part */
  const of = (shape, part) => ({
    id: `${name} ${part}`,
    source: name,
    "source-layer": name,
    filter: /** @type {ExpressionSpecification} */ (["in", ["geometry-type"], ["literal", [shape, `Multi${shape}`]]]),
  });
  /** @type {(far: number, near: number) => ExpressionSpecification} */
  const byZoom = (far, near) => ["interpolate", ["linear"], ["zoom"], 1, far, 10, near];
  return [
    { ...of("Polygon", "areas"), type: "fill", paint: { "fill-color": shaded ? "transparent" : colour, "fill-opacity": shaded ? 0.85 : 0.14, "fill-antialias": false } },
    { ...of("Polygon", "outlines"), type: "line", paint: { "line-color": colour, "line-opacity": byZoom(0.3, 0.9), "line-width": byZoom(0.4, 1.2) } },
    { ...of("LineString", "lines"), type: "line", paint: { "line-color": colour, "line-width": byZoom(0.8, 2) } },
    {
      ...of("Point", "points"),
      type: "circle",
      paint: { "circle-color": colour, "circle-opacity": 0.9, "circle-radius": byZoom(2, 5.5), "circle-stroke-color": "#0a0f16", "circle-stroke-width": 0.75 },
    },
  ];
}
