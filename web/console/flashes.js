// Lights up the tiles that have just been purged.

/** @import { Map as MapLibre } from "maplibre-gl" */
/** @import { Look } from "./layer.js" */

import { tileNamed } from "../live/area.js";
import { join } from "../live/socket.js";
import { wipe } from "./canvas.js";
import { h } from "./dom.js";
import { PURGED } from "./palette.js";

const LASTS_MS = 3000;
// A tile at the map's own zoom is too large to show where a change was.
const ZOOMS_DEEPER = 4;
const WHOLE_WORLD = "0/0/0";

const calm = matchMedia("(prefers-reduced-motion: reduce)");

export class Flashes {
  /** @type {Map<string, number>} When each tile was purged. */
  #lit = new Map();
  #canvas = /** @type {HTMLCanvasElement} */ (h("canvas", { id: "flashes", "aria-hidden": "true" }));
  #frame = 0;
  #map;

  /** @param {MapLibre} map */
  constructor(map) {
    this.#map = map;
    map.getCanvas().after(this.#canvas);
  }

  /**
   * Flashes a layer's purges until the function that it returns is called.
   * @param {URL} server
   * @param {Look} look
   */
  watch(server, { name, minzoom, maxzoom }) {
    const look = () => {
      const view = this.#map.getBounds();
      const z = Math.max(minzoom, Math.min(maxzoom, Math.floor(this.#map.getZoom()) + ZOOMS_DEEPER));
      const [west, east] = view.getEast() - view.getWest() >= 360 ? [-180, 180] : [view.getSouthWest().wrap().lng, view.getNorthEast().wrap().lng];
      channel.send({ bbox: [west, view.getSouth(), east, view.getNorth()], minzoom: z, maxzoom: z });
    };
    const channel = join(server, name, {
      opened: look,
      closed() {},
      received: (message) => message.type === "tiles" && this.#light(message.all ? [WHOLE_WORLD] : (message.tiles ?? [])),
    });
    this.#map.on("moveend", look);
    return () => {
      this.#map.off("moveend", look);
      channel.leave();
    };
  }

  /** @param {string[]} tiles */
  #light(tiles) {
    if (document.hidden || tiles.length === 0) return;
    for (const tile of tiles) this.#lit.set(tile, performance.now());
    this.#frame ||= requestAnimationFrame(this.#draw);
  }

  #draw = () => {
    const { pen, width } = wipe(this.#canvas);
    const world = 512 * 2 ** this.#map.getZoom();
    const corner = this.#map.project([-180, 85.0511287798]);
    pen.fillStyle = pen.strokeStyle = PURGED;
    pen.lineWidth = 1.5;
    for (const [name, since] of this.#lit) {
      const age = (performance.now() - since) / LASTS_MS;
      if (age >= 1) {
        this.#lit.delete(name);
        continue;
      }
      const { z, x, y } = tileNamed(name);
      const size = world / 2 ** z;
      const strength = calm.matches ? 0.7 : 1 - age * age;
      const [first, top] = [corner.x + x * size, corner.y + y * size];
      // Once in each copy of the world that is in view.
      for (let left = first - world * Math.floor((first + size) / world); left < width; left += world) {
        pen.globalAlpha = strength * (size > 200 ? 0.08 : 0.28);
        pen.fillRect(left, top, size, size);
        pen.globalAlpha = strength;
        pen.strokeRect(left, top, size, size);
      }
    }
    this.#frame = this.#lit.size > 0 ? requestAnimationFrame(this.#draw) : 0;
  };
}
