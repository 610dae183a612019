// Package snapshot finds the changes in any relation that can be read, by
// comparing it with the digests of the rows that were applied.
//
// Keys are spread over ranges by their hash, which takes no index and no order.
// The source sums up each range's digests, and is asked for keys only in the
// ranges whose sums differ. Only Apply writes digests, so a scan finds all that
// is pending, whatever became of the scans before it.
package snapshot

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/spool"
	"github.com/georefresh/georefresh/internal/source/table"
)

// Prefix begins the footprint of a snapshot capture, which is its spool's name.
const Prefix = "snapshot_"

// Capture is a [source.Capture] and a [source.Reader].
type Capture struct {
	*table.Table
	state    *pgxpool.Pool
	pipeline int32
	name     string
	spool    *spool.Spool
}

// New returns the capture of a relation.
func New(env source.Env, t *table.Table) *Capture {
	sum := sha256.Sum256([]byte(env.Pipeline.Definition().Hash() + t.Key().Columns("") + t.Key().Typed("")))
	c := &Capture{Table: t, state: env.State, pipeline: env.ID, name: fmt.Sprintf("%s%x", Prefix, sum[:4])}
	c.spool = spool.New(env, c.name, t)
	return c
}

// Unnumber takes their identity from columns. Only their values count here,
// so a table may be dropped and loaded anew, with its columns in any order.
func Unnumber(columns []pg.Column) {
	for i := range columns {
		columns[i].Number = 0
	}
}

// Setup implements [source.Capture].
func (c *Capture) Setup(context.Context) ([]string, error) { return nil, nil }

// Install implements [source.Capture].
func (c *Capture) Install(context.Context) error { return nil }

// Grants implements [source.Capture].
func (c *Capture) Grants(string) []string { return nil }

// Footprint implements [source.Capture].
func (c *Capture) Footprint() string { return c.name }

// Rereads implements [source.Capture].
func (c *Capture) Rereads() bool { return false }

// Risks implements [source.Capture].
func (c *Capture) Risks(ctx context.Context) ([]string, error) {
	relation, err := c.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	cost := fmt.Sprintf("each refresh reads the whole of the source %s to find its changes; schedule no more of them than it can bear", c.Layout.Source)
	return append([]string{cost}, c.Table.Risks(relation)...), nil
}

// Verify implements [source.Capture]. No change can be lost, so only the columns are in doubt.
func (c *Capture) Verify(ctx context.Context, _ source.Checkpoint) error {
	relation, err := c.Inspect(ctx)
	if err != nil {
		return err
	}
	return c.Layout.Drift(c.Pipeline.Name, relation)
}
