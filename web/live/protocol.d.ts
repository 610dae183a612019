// The messages on /live.

export interface View {
  layer: string;
  bbox: [west: number, south: number, east: number, north: number];
  minzoom: number;
  maxzoom: number;
  after?: number;
  epoch?: string;
  view?: number;
}

/** A place in a layer's batches. Batch numbers compare only within an epoch. */
export interface Position {
  epoch: string;
  batch: number;
}

export interface Notice extends Position {
  type: "tiles";
  layer: string;
  tiles?: string[];
  all?: boolean;
  view?: number;
}

export interface Refusal {
  type: "error";
  layer: string;
  error: string;
}
