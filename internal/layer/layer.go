// Package layer is a table as maps and caches know it: a name, the settings of
// its tiles, and an outbox. A pipeline's target is one, and so is each of its
// rollups that has a geometry.
package layer

import (
	"log/slog"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/metrics"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/sqlc"
)

// Layer is one layer as it stood when it was loaded.
type Layer struct {
	Name  string
	Tiles config.Tiles
	// Rollup is what the file says of the rollup that it shows, if it shows one and the file has that.
	Rollup *config.Rollup
	// Bounds is what its rows are kept within, or nil.
	Bounds config.Box
	// Table is nil where there is nothing to draw: before the first run, and once a rollup is removed.
	Table *target.Table
	// Measures names the columns of Table that hold a rollup's totals.
	Measures []string
	// State is the row that numbers its batches, and that its outbox and its caches' places belong to.
	State sqlc.Pipeline

	DB      *pgxpool.Pool
	Log     *slog.Logger
	Metrics metrics.Pipeline
}

// OfRollup reports whether the layer shows a rollup, and not its pipeline's target.
func (l *Layer) OfRollup() bool { return l.State.Owner != nil }

// Properties returns the columns that its tiles carry.
func (l *Layer) Properties() []pg.Column { return l.Table.Properties(l.Tiles.Properties) }

// Label tells a cache or a tile of this layer from its namesakes in the pipeline's other layers.
func (l *Layer) Label(name string) string {
	if l.OfRollup() {
		return l.Name + "/" + name
	}
	return name
}
