// Tile arithmetic.

/** @import { TileID } from "./georefresh-live.js" */
/** @import { View } from "./protocol.js" */

/** @typedef {TileID & {wrap: number}} Placed A tile in one of the world's copies. */

/**
 * A range of zooms over a rectangle, in which the world is 0 to 1 each way.
 * Left and right go beyond that in the world's copies.
 * @typedef {{left: number, top: number, right: number, bottom: number, minzoom: number, maxzoom: number}} Area
 */

/** @param {TileID} tile */
export const nameOf = ({ z, x, y }) => `${z}/${x}/${y}`;

/**
 * @param {string} name
 * @returns {TileID}
 */
export function tileNamed(name) {
  const [z = 0, x = 0, y = 0] = name.split("/").map(Number);
  return { z, x, y };
}

/**
 * @param {Placed[]} tiles At least one.
 * @returns {Area}
 */
export function areaOf(tiles) {
  const area = { left: Infinity, top: 1, right: -Infinity, bottom: 0, minzoom: Infinity, maxzoom: 0 };
  for (const { z, x, y, wrap } of tiles) {
    const size = 2 ** -z;
    area.left = Math.min(area.left, wrap + x * size);
    area.right = Math.max(area.right, wrap + (x + 1) * size);
    area.top = Math.min(area.top, y * size);
    area.bottom = Math.max(area.bottom, (y + 1) * size);
    area.minzoom = Math.min(area.minzoom, z);
    area.maxzoom = Math.max(area.maxzoom, z);
  }
  return area;
}

/**
 * Reports whether the area has the tile, in any copy of the world.
 * @param {Area} area
 * @param {TileID} tile
 */
export function contains(area, { z, x, y }) {
  const across = (x + 0.5) / 2 ** z;
  const down = (y + 0.5) / 2 ** z;
  return (
    z >= area.minzoom && z <= area.maxzoom && down > area.top && down < area.bottom &&
    across + Math.ceil(area.left - across) < area.right
  );
}

/**
 * @param {Area} area
 * @returns {Pick<View, "bbox" | "minzoom" | "maxzoom">}
 */
export function viewOf({ left, top, right, bottom, minzoom, maxzoom }) {
  // An edge that lay on a tile's border would take in the neighbour.
  const inset = 2 ** -maxzoom / 4;
  const wrap = Math.floor(left);
  const [west, east] = right - left >= 1 ? [0, 1] : [left - wrap + inset, right - wrap - inset];
  return { bbox: [longitude(west), latitude(bottom - inset), longitude(east), latitude(top + inset)], minzoom, maxzoom };
}

/** @param {number} across */
export const longitude = (across) => across * 360 - 180;

/** @param {number} down */
export const latitude = (down) => (Math.atan(Math.sinh(Math.PI * (1 - 2 * down))) * 180) / Math.PI;
