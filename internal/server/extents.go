package server

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/singleflight"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/server/feed"
)

const extentLife, extentTimeout = time.Minute, 5 * time.Second

// extents remembers where each layer's rows were when last measured.
type extents struct {
	byName  sync.Map // of extent
	flights singleflight.Group
}

type extent struct {
	layer *feed.Layer
	rows  int64
	box   []float64
	at    time.Time
}

// of returns where a layer's rows are, or nil. It measures anew after a while,
// or once they have doubled, and if that fails the old answer stands.
func (e *extents) of(r *pipeline.Runtime, state *feed.State, reachable bool) []float64 {
	name := state.Layer.Name
	stored, _ := e.byName.Load(name)
	last, _ := stored.(extent)
	if !reachable || last.layer == state.Layer && time.Since(last.at) < extentLife && state.Rows <= 2*last.rows {
		return last.box
	}
	box, _, _ := e.flights.Do(name, func() (any, error) {
		next := extent{layer: state.Layer, rows: state.Rows, box: last.box, at: time.Now()}
		if box, err := measure(r, state); err != nil {
			r.Log.Warn("the layer's extent cannot be measured", "pipeline", name, "error", err)
		} else if box != nil {
			next.box = onMap(box)
		}
		e.byName.Store(name, next)
		return next.box, nil
	})
	return box.([]float64)
}

// measure does not use the renders' connections, so a map can open while they are all busy.
func measure(r *pipeline.Runtime, state *feed.State) (box []float64, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), extentTimeout)
	defer cancel()
	err = pg.ReadWithin(ctx, r.DB, extentTimeout, func(tx pgx.Tx) error {
		box, err = state.Layer.Extent(ctx, tx, state.Rows)
		return err
	})
	return box, err
}
