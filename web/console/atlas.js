// The map: the layers of every pipeline and its rollups, and all that is drawn on top.

/** @import { Letter, Letters, Pipeline, Rollup } from "./api.js" */
/** @import { Look } from "./layer.js" */

import { LngLatBounds, Map as MapLibre, NavigationControl, ScaleControl } from "maplibre-gl";

import { byId, h, show } from "./dom.js";
import { Flashes } from "./flashes.js";
import { drawGraticule } from "./graticule.js";
import { inspect } from "./inspect.js";
import { addStrata, Layer } from "./layer.js";
import { colourOf, ROLLUP } from "./palette.js";
import { Pins } from "./pins.js";
import { get } from "./poll.js";

const FAULT_SHOWN_MS = 6000;

export class Atlas {
  /** @type {Map<string, Layer>} */
  #layers = new Map();
  #flashes;
  #pins;
  #changed;
  #framed;
  #fault = "";
  #faultTimer = 0;

  /** @param {() => void} changed Is called when the page is to be drawn again. */
  static async open(changed) {
    const framed = location.hash !== "";
    const map = new MapLibre({
      container: "map",
      style: { version: 8, sources: {}, layers: [] },
      hash: true,
      attributionControl: false,
      // The graticule and the flashes are drawn for a map that lies flat, north up.
      maxPitch: 0,
      dragRotate: false,
      locale: { "Map.Title": "Map. Arrow keys pan, plus and minus zoom, and Enter shows the feature in the middle." },
    });
    map.touchZoomRotate.disableRotation();
    map.keyboard.disableRotation();
    map.addControl(new NavigationControl({ showCompass: false })).addControl(new ScaleControl(), "bottom-right");
    await map.once("style.load");
    return new Atlas(map, framed, changed);
  }

  /**
   * @param {MapLibre} map
   * @param {boolean} framed The address says where the map is to start.
   * @param {() => void} changed
   */
  constructor(map, framed, changed) {
    this.map = map;
    this.#framed = framed;
    // Later, since a layer reports its state while it is still being added.
    this.#changed = () => queueMicrotask(changed);
    addStrata(map);
    this.#flashes = new Flashes(map);
    this.#pins = new Pins(map);
    drawGraticule(map, /** @type {HTMLCanvasElement} */ (byId("graticule")));
    inspect(map, () => [...this.#layers.values()].flatMap((layer) => layer.styleLayers));
    map.on("error", ({ error }) => this.#report(error));
  }

  states() {
    return [...this.#layers.values()].map((layer) => layer.state);
  }

  /**
   * Returns the range of a rollup's shades, once its tiles have come.
   * @param {string} name
   */
  rangeOf(name) {
    return this.#named(name)?.shading?.range;
  }

  /** @param {string} name */
  #named(name) {
    return [...this.#layers.values()].find((layer) => layer.name === name);
  }

  /**
   * @param {Pipeline[]} pipelines
   * @param {Map<string, Letters>} letters
   * @param {Set<string>} hidden
   * @param {(rollup: Rollup) => string} measureOf
   */
  show(pipelines, letters, hidden, measureOf) {
    const looks = pipelines.flatMap(looksOf).filter((look) => !hidden.has(look.name));
    const wanted = new Map(looks.map((look) => [JSON.stringify(look), look]));
    for (const [key, layer] of this.#layers) {
      if (wanted.has(key)) continue;
      layer.remove();
      this.#layers.delete(key);
      this.#changed();
    }
    for (const [key, look] of wanted) {
      if (this.#layers.has(key)) continue;
      this.#layers.set(key, new Layer(this.map, look, this.#flashes, { onState: this.#changed, onError: (error) => this.#report(error) }));
    }
    for (const rollup of pipelines.flatMap((p) => p.rollup_layers)) this.#named(rollup.layer)?.shading?.by(measureOf(rollup));
    this.#pins.show([...letters].filter(([name]) => !hidden.has(name)));

    if (!this.#framed && looks.length > 0) {
      this.#framed = true;
      this.frame(looks.map((look) => look.name), false);
    }
    const tooFar = looks.filter((look) => this.map.getZoom() < look.minzoom).map((look) => `${look.name} starts at zoom ${look.minzoom}.`);
    const note = this.#fault || (looks.length > 0 ? tooFar.join(" ") : hidden.size > 0 ? "Every layer is hidden." : "A layer shows here after its first refresh.");
    show(byId("map-note"), note && h("p", {}, note));
  }

  /**
   * Moves the map to take in some layers.
   * @param {string[]} names
   */
  async frame(names, animate = true) {
    const bounds = new LngLatBounds();
    let minzoom = Infinity;
    for (const answer of await Promise.allSettled(names.map((name) => get(`tiles/${name}.json`)))) {
      if (answer.status === "rejected") continue;
      const layer = /** @type {{georefresh: {extent?: [number, number, number, number]}, minzoom: number}} */ (answer.value);
      if (layer.georefresh.extent) bounds.extend(layer.georefresh.extent);
      minzoom = Math.min(minzoom, layer.minzoom);
    }
    const camera = !bounds.isEmpty() && this.map.cameraForBounds(bounds, { padding: 32, maxZoom: 16 });
    if (camera) this.map.easeTo({ ...camera, zoom: Math.max(camera.zoom ?? 0, minzoom), animate });
  }

  /** @param {Letter} letter */
  visit(letter) {
    byId("stage").scrollIntoView({ block: "nearest" });
    this.#pins.visit(letter);
  }

  /** @param {{message: string, status?: number}} error */
  #report(error) {
    if (error.status === 0) return; // The page says already that the server does not answer.
    this.#fault = error.message;
    clearTimeout(this.#faultTimer);
    this.#faultTimer = setTimeout(() => (this.#fault = ""), FAULT_SHOWN_MS);
    this.#changed();
  }
}

/**
 * @param {Pipeline} p
 * @param {number} index
 * @returns {Look[]}
 */
function looksOf(p, index) {
  const rollups = p.rollup_layers.map(({ layer, minzoom, maxzoom, measures }) => ({ name: layer, minzoom, maxzoom, colour: ROLLUP, shaded: measures.length > 0 }));
  return p.last_batch > 0 ? [{ name: p.pipeline, minzoom: p.minzoom, maxzoom: p.maxzoom, colour: colourOf(index) }, ...rollups] : [];
}
