package preview

import (
	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/tile"
	"github.com/georefresh/georefresh/sqlc"
)

// sampleSize is the most keys that are shown of each kind.
const sampleSize = 10

// Result is what a refresh would do. Its counts are named as in a refresh's
// result. For a pipeline that is paused or held, they say what waits.
type Result struct {
	Pipeline string `json:"pipeline"`
	DryRun   bool   `json:"dry_run"`

	Batches         int64 `json:"batches"`
	Inserted        int64 `json:"inserted"`
	Updated         int64 `json:"updated"`
	Deleted         int64 `json:"deleted"`
	Unchanged       int64 `json:"unchanged"`
	Clean           int64 `json:"clean"`
	Repaired        int64 `json:"repaired"`
	Snapped         int64 `json:"snapped"`
	RowsProcessed   int64 `json:"rows_processed"`
	RowsFailed      int64 `json:"rows_failed"`
	RowsLate        int64 `json:"rows_late,omitempty"`
	RowsPastKeep    int64 `json:"rows_past_keep,omitempty"`
	CachePurgeCount int64 `json:"cache_purge_count"`

	Tiles  Tiles  `json:"tiles"`
	Sample Sample `json:"sample"`

	Paused   bool      `json:"paused,omitempty"`
	Held     *Hold     `json:"held,omitempty"`
	Baseline *Baseline `json:"baseline,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
	// HeldBy has the gates that would hold the change.
	HeldBy []gate.Objection `json:"held_by,omitempty"`
}

// Hold is a mass delete that would wait for approval.
type Hold struct {
	Deletes   int64 `json:"deletes"`
	LayerRows int64 `json:"layer_rows"`
	// Part is set where those are the rows of the parts that a file shrinks, and is the first of them.
	Part *string `json:"part,omitempty"`
}

// Baseline is a read of the whole source that is due.
type Baseline struct {
	Reason string `json:"reason"`
	Rows   int64  `json:"rows"`
	// Compared is false where the target has yet to be made, filled or altered. The result's counts are then 0.
	Compared bool `json:"compared"`
}

// Tiles are the dirty tiles of all batches, each counted once.
type Tiles struct {
	// WholeLayer stands for the rest, which is then empty.
	WholeLayer bool  `json:"whole_layer"`
	Count      int64 `json:"count"`
	// Bounds are west, south, east and north of the changes, in degrees.
	Bounds *[4]float64 `json:"bounds,omitempty"`
	Zooms  []Zoom      `json:"zooms"`
}

// Zoom counts the dirty tiles of one zoom.
type Zoom struct {
	Zoom  int   `json:"zoom"`
	Count int64 `json:"count"`
}

// Sample has the first keys of each kind, in the form of [pg.ShowKey].
type Sample struct {
	Inserted []any    `json:"inserted"`
	Updated  []any    `json:"updated"`
	Deleted  []any    `json:"deleted"`
	Repaired []any    `json:"repaired"`
	Failed   []Letter `json:"failed"`
}

// Letter is a row that would become a dead letter.
type Letter struct {
	Key    any    `json:"key"`
	Reason string `json:"reason"`
}

func newResult(p *pipeline.Pipeline) *Result {
	return &Result{
		Pipeline: p.Config.Name, DryRun: true, Paused: p.State.Paused, Warnings: p.Notes,
		Sample: Sample{Inserted: []any{}, Updated: []any{}, Deleted: []any{}, Repaired: []any{}, Failed: []Letter{}},
	}
}

func (r *Result) add(v apply.Verdict, dirtyTiles int64) {
	if v.Held != nil {
		r.Held = &Hold{Deletes: v.Held.Deletes, LayerRows: v.Held.Rows, Part: v.Held.Part}
	}
	if v.Counts != (sqlc.TallyRow{}) {
		r.Batches++
	}
	r.Inserted += v.Counts.Inserted
	r.Updated += v.Counts.Updated
	r.Deleted += v.Counts.Deleted
	r.Unchanged += v.Counts.Unchanged
	r.Clean += v.Counts.Clean
	r.Repaired += v.Counts.Repaired
	r.Snapped += v.Counts.Snapped
	r.RowsProcessed = r.Inserted + r.Updated + r.Deleted + r.Unchanged
	r.RowsFailed += v.Counts.Quarantined
	r.RowsLate += v.Counts.Late
	r.RowsPastKeep += v.Counts.PastKeep
	r.CachePurgeCount += dirtyTiles
}

func (s *Sample) add(key pg.Key, row sqlc.OutcomesRow) {
	note := func(keys *[]any) {
		if len(*keys) < sampleSize {
			*keys = append(*keys, pg.ShowKey(row.Key))
		}
	}
	switch row.Op {
	case "insert":
		note(&s.Inserted)
	case "update":
		note(&s.Updated)
	case "delete":
		note(&s.Deleted)
	case "dead", "rejected":
		if len(s.Failed) < sampleSize {
			s.Failed = append(s.Failed, Letter{Key: key.Show(row.Key), Reason: row.Reason})
		}
	}
	if row.Repaired && (row.Op == "insert" || row.Op == "update") {
		note(&s.Repaired)
	}
}

func tilesOf(set *tile.Set) Tiles {
	tiles := Tiles{WholeLayer: set.All(), Count: set.Count(), Zooms: []Zoom{}}
	if tiles.Count == 0 {
		return tiles
	}
	tiles.Bounds = new(set.Bounds())
	for z := set.Grid().MinZoom; z <= set.Grid().MaxZoom; z++ {
		tiles.Zooms = append(tiles.Zooms, Zoom{Zoom: z, Count: set.CountAt(z)})
	}
	return tiles
}
