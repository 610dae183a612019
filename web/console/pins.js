// Dead letters on the map: each one's shape, and a pin with its reason.

/** @import { Geometry, Position } from "geojson" */
/** @import { GeoJSONSource, Map as MapLibre } from "maplibre-gl" */
/** @import { Letter, Letters } from "./api.js" */

import { LngLatBounds, Marker } from "maplibre-gl";

import { h } from "./dom.js";
import { keyText } from "./format.js";
import { DEAD } from "./palette.js";

// No pipeline's name has a space.
const SOURCE = "dead letters";
// More reasons than this would cover the map. The others show under the pointer.
const LABELLED = 3;
// About the room that a pin needs with its reason above it.
const LABEL_PX = { width: 240, height: 110 };

export class Pins {
  /** @type {Map<Letter, Marker>} */
  #markers = new Map();
  /** @type {Letters[]} */
  #shown = [];
  /** @type {Letter | undefined} */
  #visited;
  #map;

  /** @param {MapLibre} map */
  constructor(map) {
    this.#map = map;
    map.addSource(SOURCE, { type: "geojson", data: { type: "FeatureCollection", features: [] } });
    map.addLayer({ id: "dead areas", source: SOURCE, type: "fill", filter: ["==", "$type", "Polygon"], paint: { "fill-color": DEAD, "fill-opacity": 0.3 } });
    map.addLayer({ id: "dead outlines", source: SOURCE, type: "line", paint: { "line-color": DEAD, "line-width": 1.5 } });
    map.on("moveend", () => this.#label());
  }

  /** @param {[pipeline: string, Letters][]} all */
  show(all) {
    if (all.length === this.#shown.length && all.every(([, letters], i) => letters === this.#shown[i])) return;
    this.#shown = all.map(([, letters]) => letters);
    const placed = all
      .flatMap(([pipeline, { letters }]) => letters.flatMap((letter) => (letter.geometry ? { pipeline, letter, geometry: letter.geometry } : [])))
      .sort((a, b) => Date.parse(b.letter.failed_at) - Date.parse(a.letter.failed_at));

    for (const marker of this.#markers.values()) marker.remove();
    this.#markers = new Map(placed.map(({ pipeline, letter, geometry }) => {
      const element = h("div.pin", {},
        h("div.reason", {},
          h("strong", {}, `${pipeline} ${keyText(letter)}`),
          h("span", {}, gist(letter.reason)),
          letter.last_good && h("small", {}, "Drawn at its last good shape")));
      return [letter, new Marker({ element }).setLngLat(boundsOf(geometry).getCenter()).addTo(this.#map)];
    }));
    this.#label();
    const source = /** @type {GeoJSONSource} */ (this.#map.getSource(SOURCE));
    source.setData({ type: "FeatureCollection", features: placed.map(({ geometry }) => ({ type: "Feature", properties: {}, geometry })) });
  }

  /** @param {Letter} letter */
  visit(letter) {
    if (!letter.geometry) return;
    this.#visited = letter;
    this.#map.fitBounds(boundsOf(letter.geometry), { padding: 80, maxZoom: 14, maxDuration: 1500 });
  }

  /** Shows the reasons that have room: first that of the letter that was asked for, and then the latest. */
  #label() {
    const { clientWidth, clientHeight } = this.#map.getContainer();
    /** @type {{x: number, y: number}[]} */
    const taken = [];
    const inOrder = [...this.#markers].sort(([a], [b]) => Number(b === this.#visited) - Number(a === this.#visited));
    for (const [, marker] of inOrder) {
      const { x, y } = this.#map.project(marker.getLngLat());
      const fits = x > LABEL_PX.width / 2 && x < clientWidth - LABEL_PX.width / 2 && y > LABEL_PX.height && y < clientHeight;
      const free = taken.every((other) => Math.abs(other.x - x) > LABEL_PX.width || Math.abs(other.y - y) > LABEL_PX.height);
      if (marker.getElement().classList.toggle("labelled", fits && free && taken.length < LABELLED)) taken.push({ x, y });
    }
  }
}

/**
 * Cuts long coordinates short, to leave room for the words. The list has the whole reason.
 * @param {string} reason
 */
const gist = (reason) => reason.replace(/(\d\.\d{2})\d{3,}/g, "$1");

/** @param {Geometry} geometry */
function boundsOf(geometry) {
  return positionsOf(geometry).reduce((bounds, [lng = 0, lat = 0]) => bounds.extend([lng, lat]), new LngLatBounds());
}

/**
 * @param {Geometry} geometry
 * @returns {Position[]}
 */
function positionsOf(geometry) {
  switch (geometry.type) {
    case "GeometryCollection":
      return geometry.geometries.flatMap(positionsOf);
    case "Point":
      return geometry.coordinates.length > 0 ? [geometry.coordinates] : [];
    case "MultiPoint":
    case "LineString":
      return geometry.coordinates.filter((position) => position.length > 0);
    case "MultiLineString":
    case "Polygon":
      return geometry.coordinates.flat();
    case "MultiPolygon":
      return geometry.coordinates.flat(2);
  }
}
