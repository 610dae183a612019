import type { Map } from "maplibre-gl";

export interface TileID {
  z: number;
  x: number;
  y: number;
}

/** Tiles in view that now look different. */
export interface Purge {
  layer: string;
  /** The map has heard of every change in view up to this batch. */
  batch: number;
  /** At the zooms that the map fetches, so never above the source's maxzoom. Empty if `all` is set. */
  tiles: TileID[];
  /** Every tile of the layer is to be fetched again. */
  all: boolean;
}

/** In every state but "live", the map keeps what it shows and may be behind. */
export type State = "connecting" | "live" | "reconnecting" | "stopped";

export interface Options {
  /** The address of `georefresh serve`. Default: what comes before /tiles/ in the source's URL. */
  server?: string | URL;
  /** The pipeline's name. Default: what comes after /tiles/ in the source's URL. */
  layer?: string;
  onPurge?: (purge: Purge) => void;
  onState?: (state: State) => void;
  /** Is told of faults, which are retried where that can help. Default: `console.warn`. */
  onError?: (error: Error) => void;
}

export interface Live {
  readonly state: State;
  /** Leaves the map as it is. Removing the map does this too. */
  stop(): void;
}

/**
 * Keeps a vector source up to date, by fetching its tiles again as they change.
 * The source may be added later, and may be replaced, as by `setStyle`.
 */
export function live(map: Map, sourceId: string, options?: Options): Live;
