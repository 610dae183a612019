// The tiles that MapLibre holds for a source, in view or in its cache.
//
// Its events do not tell when a tile is fetched again, is found unchanged or is
// dropped. So this stands in front of loadTile and unloadTile, two methods of
// the Source interface. No other file knows how MapLibre treats a tile.

/** @import { Map as MapLibre, Tile, VectorTileSource } from "maplibre-gl" */
/** @import { Placed } from "./area.js" */

import { nameOf } from "./area.js";
import { backoff } from "./backoff.js";

/** The `known` of a tile that may be of any age. */
export const UNKNOWN = -1;

// For the whole page, since MapLibre's worker outlives a source's live().
let slices = 0;

export class HeldTile {
  /** Every change up to this batch is in the tile, or has made it stale. */
  known = UNKNOWN;
  /** It has changed since its latest fetch began. */
  stale = true;
  loads = 0;
  failures = 0;
  drawn = false;
  #tile;
  #source;

  /**
   * @param {Tile} tile
   * @param {VectorTileSource} source
   */
  constructor(tile, source) {
    this.#tile = tile;
    this.#source = source;
  }

  get inView() {
    return this.#tile.uses > 0;
  }

  /** MapLibre's ID for it. Above the source's maxzoom, it may be a slice of what is fetched. */
  get id() {
    return this.#tile.tileID.canonical;
  }

  /** @returns {Placed} The server's tile that it is made from. */
  get fetched() {
    const { z, x, y } = this.id;
    const above = Math.max(0, z - this.#source.maxzoom);
    return { z: z - above, x: x >> above, y: y >> above, wrap: this.#tile.tileID.wrap };
  }
}

/**
 * @typedef {object} Hooks
 * @property {Promise<unknown>} ready No tile is fetched before this.
 * @property {() => number} batch No tile that is fetched now is older.
 * @property {() => void} changed
 * @property {(error: Error) => void} failed
 */

/** @param {VectorTileSource} source */
export const isHeld = (source) => Object.hasOwn(source, "loadTile");

export class Held {
  /** @type {Map<Tile, HeldTile>} */
  #tiles = new Map();
  #map;
  #source;
  #hooks;
  #own;

  /**
   * @param {MapLibre} map
   * @param {VectorTileSource} source
   * @param {Hooks} hooks
   */
  constructor(map, source, hooks) {
    this.#map = map;
    this.#source = source;
    this.#hooks = hooks;
    this.#own = { loadTile: source.loadTile, unloadTile: source.unloadTile };
    source.loadTile = (tile) => this.#load(tile);
    source.unloadTile = (tile) => {
      this.#tiles.delete(tile);
      return this.#own.unloadTile.call(source, tile);
    };
    // Nobody knows how old the tiles are that it has already.
    if (source.loaded()) map.refreshTiles(source.id);
  }

  release() {
    for (const method of Object.keys(this.#own)) Reflect.deleteProperty(this.#source, method);
    this.#tiles.clear();
  }

  all() {
    return [...this.#tiles.values()];
  }

  /**
   * Fetches the stale tiles in view. One that is loading is left to finish: a
   * second load could overtake it, and to abort it would starve a busy tile.
   */
  refresh() {
    const inView = this.all().filter((held) => held.inView);
    const stale = inView.filter((held) => held.stale);
    if (stale.length === 0) return;
    // By ID, since refreshTiles takes a tile's copies in other worlds along.
    const busy = new Set(inView.filter((held) => held.loads > 0).map((held) => nameOf(held.id)));
    const ids = stale.map((held) => held.id).filter((id) => !busy.has(nameOf(id)));
    if (ids.length > 0) this.#map.refreshTiles(this.#source.id, ids);
  }

  /** @param {Tile} tile */
  async #load(tile) {
    const held = this.#tiles.get(tile) ?? new HeldTile(tile, this.#source);
    this.#tiles.set(tile, held);
    held.loads++;
    try {
      await this.#hooks.ready;
      if (tile.aborted) return undefined;
      // Otherwise MapLibre only lays out again what it has, as after a change of style.
      if (!tile.actor || tile.state === "expired") {
        held.known = this.#hooks.batch();
        held.stale = false;
      }
      const result = await this.#own.loadTile.call(this.#sourceFor(held), tile);
      held.drawn = true;
      held.failures = 0;
      return result;
    } catch (error) {
      return this.#recover(tile, held, /** @type {Error} */ (error));
    } finally {
      held.loads--;
      // After MapLibre has dealt with the outcome.
      setTimeout(this.#hooks.changed);
    }
  }

  /**
   * MapLibre's worker keeps the slices above maxzoom by their URL, and would
   * prefer them to the bytes that it has just fetched. A fragment makes the URL
   * new to it, and reaches no server or HTTP cache.
   * @param {HeldTile} held
   * @returns {VectorTileSource}
   */
  #sourceFor(held) {
    if (held.id.z === held.fetched.z) return this.#source;
    return Object.create(this.#source, { tiles: { value: this.#source.tiles.map((url) => `${url}#${++slices}`) } });
  }

  /**
   * Tries again after a fault that may pass. Meanwhile the old picture stays.
   * @param {Tile} tile
   * @param {HeldTile} held
   * @param {Error & {status?: number}} error
   */
  #recover(tile, held, error) {
    const passing = error.status === 0 || error.status === 429 || (error.status ?? 0) >= 500;
    if (passing) {
      setTimeout(() => {
        held.stale ||= held.failures > 0;
        this.#hooks.changed();
      }, backoff(++held.failures));
    }
    held.drawn &&= passing;
    if (!held.drawn) throw error;
    tile.state = "loaded";
    tile.etag = undefined; // The worker has forgotten the bytes that go with it.
    this.#hooks.failed(error);
    return { unmodified: true };
  }
}
