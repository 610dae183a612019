// What /api/ answers. It mirrors the types of internal/console and internal/status.

import type { Geometry } from "geojson";

export interface Overview {
  now: string;
  pipelines: Pipeline[];
}

export interface Pipeline {
  pipeline: string;
  state: "paused" | "held" | "failed" | "new" | "loading" | "ok";
  following: boolean;
  source: string;
  target: string;
  baseline_due?: string;
  lag: { changes: number; capped: boolean; seconds: number } | null;
  lag_unknown?: string;
  last_batch: number;
  last_batch_at: string | null;
  active_rows: number;
  dead_letters: number;
  holds: (Objection & { deletes: number; layer_rows: number; decision: string | null })[];
  new_columns: { name: string; type: string; approved: boolean }[];
  purges_pending: number;
  caches: { name: string; purges_pending: number; last_failure: string | null }[];
  failure: { message: string; at: string } | null;
  retrying: { step: string; attempts: number; message: string; since: string }[];
  minzoom: number;
  maxzoom: number;
  batches: Batch[];
  quality: { batches: number; clean: number; repaired: number; snapped: number };
  trend: Trend;
  letters_version: string;
  rollup_layers: Rollup[];
}

export interface Rollup {
  layer: string;
  table: string;
  minzoom: number;
  maxzoom: number;
  measures: string[];
}

export interface Objection {
  gate: string;
  type: string;
  reason: string;
}

export interface Trend {
  slot_seconds: number;
  rows: number[];
  lag: (number | null)[];
}

export interface Batch {
  batch: number;
  batch_key: string;
  kind: string;
  applied_at: string;
  duration_ms: number;
  inserted: number;
  updated: number;
  deleted: number;
  repaired: number;
  rows_failed: number;
  dirty_tiles: number;
  smoke_test: "pending" | "passed" | "failed";
  smoke_failure?: string;
  warnings: Objection[];
  url?: string;
}

export interface Letters {
  version: string;
  letters: Letter[];
}

export interface Letter {
  key: string | null | (string | null)[];
  reason: string;
  batch: number;
  failed_at: string;
  geometry: Geometry | null;
  last_good: boolean;
}
