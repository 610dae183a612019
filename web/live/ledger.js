// Works out what to ask the server, and which tiles its notices make stale.
//
// The server tells only of the area in view, so each tile has its own place in
// the batches. One that comes back from MapLibre's cache is behind the others,
// and the next view asks from where it left off.

/** @import { Area } from "./area.js" */
/** @import { HeldTile } from "./held.js" */
/** @import { Notice, Position, View } from "./protocol.js" */

import { areaOf, contains, nameOf, viewOf } from "./area.js";
import { UNKNOWN } from "./held.js";

/**
 * A view that was sent. Its next notice tells of the batches after `after`.
 * @typedef {{number: number, area: Area, after: number}} Watch
 */

// With no tile in view there must still be a view, or the server would be silent.
const NOWHERE = areaOf([{ z: 24, x: 0, y: 0, wrap: 0 }]);

// For the whole page, since a socket may still carry notices for an earlier ledger.
let views = 0;

export class Ledger {
  /** @type {Position | undefined} The latest that was heard of. */
  position;
  /** @type {Watch | undefined} */
  #answered;
  /** @type {Watch | undefined} */
  #asked;
  #doubted = false;

  get batch() {
    return this.position?.batch ?? UNKNOWN;
  }

  /** Notes that the server knows no view. */
  forget() {
    this.#answered = this.#asked = undefined;
  }

  /**
   * Returns the view to send now, if any. One is asked at a time, which also
   * paces a map that is being dragged.
   * @param {HeldTile[]} tiles
   * @returns {Omit<View, "layer"> | undefined}
   */
  ask(tiles) {
    if (this.#asked) return undefined;
    const inView = tiles.filter((tile) => tile.inView);
    const area = inView.length > 0 ? areaOf(inView.map((tile) => tile.fetched)) : NOWHERE;
    const after = Math.min(this.batch, ...inView.filter((tile) => !tile.stale && tile.known !== UNKNOWN).map((tile) => tile.known));
    const now = this.#answered;
    if (now && after >= now.after && JSON.stringify(area) === JSON.stringify(now.area)) return undefined;
    this.#asked = { number: ++views, area, after };
    return { ...viewOf(area), view: views, ...(this.position && { after, epoch: this.position.epoch }) };
  }

  /**
   * Marks the stale tiles, and reports whether the notice was for this ledger.
   * @param {Notice} notice
   * @param {HeldTile[]} tiles
   */
  hear(notice, tiles) {
    const first = this.#asked !== undefined && notice.view === this.#asked.number;
    if (first) [this.#answered, this.#asked] = [this.#asked, undefined];
    const watch = this.#answered;
    if (!watch || notice.view !== watch.number) return false;

    const sameEpoch = notice.epoch === this.position?.epoch;
    this.position = { epoch: notice.epoch, batch: Math.max(notice.batch, sameEpoch ? this.batch : 0) };
    const dirty = new Set(notice.tiles);
    let doubts = false;
    for (const tile of tiles) {
      if (notice.all || !sameEpoch || tile.known === UNKNOWN) {
        tile.stale = true;
      } else if (!dirty.has(nameOf(tile.fetched))) {
        if (tile.known >= watch.after && contains(watch.area, tile.fetched)) tile.known = Math.max(tile.known, notice.batch);
      } else if (!first || tile.known <= watch.after) {
        tile.stale = true;
      } else if (tile.known < notice.batch && !tile.stale) {
        // The answer reaches back for an older tile, so this one may have its change
        // already. It stays behind, and the next view asks for it. But only once,
        // or two busy tiles could take turns for ever.
        tile.stale = this.#doubted;
        doubts = !this.#doubted;
      }
    }
    if (first) this.#doubted = doubts;
    watch.after = notice.batch;
    return true;
  }
}
