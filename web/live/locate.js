// Finds the server and the layer behind a source.

/** @import { VectorTileSource } from "maplibre-gl" */
/** @import { Options } from "./georefresh-live.js" */
/** @import { Position } from "./protocol.js" */

const TILES_URL = /^(.*\/)tiles\/([\w-]+)(?:\.json|\/\{z\}\/\{x\}\/\{y\}\.mvt)(?:[?#]|$)/;

// The first tiles wait for the position, so it must not take long.
const POSITION_MS = 5000;

/**
 * @param {VectorTileSource} source
 * @param {Options} options
 */
export function locate(source, options) {
  const { url, tiles } = source.serialize();
  const match = TILES_URL.exec((url ?? tiles?.[0] ?? "").replace(/^tiles\//, "./$&"));
  const address = options.server ?? match?.[1];
  const layer = options.layer ?? match?.[2];
  if (address === undefined || layer === undefined) {
    throw new Error(`the URL of the source "${source.id}" does not end in /tiles/NAME.json; give the options server and layer`);
  }
  const server = new URL(address, document.baseURI);
  server.pathname = server.pathname.replace(/\/?$/, "/");
  return { server, layer };
}

/**
 * Returns a batch that no tile fetched from now on is older than, if the server
 * says so in time. MapLibre reads the same TileJSON, but drops that field.
 * @param {URL} server
 * @param {string} layer
 * @returns {Promise<Position | undefined>}
 */
export async function positionOf(server, layer) {
  try {
    const response = await fetch(new URL(`tiles/${encodeURIComponent(layer)}.json`, server), { signal: AbortSignal.timeout(POSITION_MS) });
    return (await response.json()).georefresh;
  } catch {
    return undefined; // The first tiles are then fetched once more, when the socket opens.
  }
}
