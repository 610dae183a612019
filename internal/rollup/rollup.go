// Package rollup keeps tables of totals in step with a target, at a cost that follows the change.
//
// Each active row gives one fact: its group, and the values that the measures take in. Facts are
// added to ledgers, with a minus sign for a row that went. A ledger only ever adds exact numbers, so
// the order of the changes leaves no trace. The user's table is then published from the ledgers, for
// the groups that they have changed.
package rollup

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// Rollup is a rollup's settings, held against the real tables. Its JSON is stored.
type Rollup struct {
	// ID stays the same for as long as the rollup is kept in the same table.
	ID       int32         `json:"-"`
	Settings config.Rollup `json:"settings"`
	Table    config.Table  `json:"table"` // with its schema

	// Groups tell the table's rows apart, with NULL as a value like any other. A grand total has none.
	Groups []Column `json:"groups"`
	// Carried are the columns that a region brings along.
	Carried  []Column  `json:"carried"`
	Measures []Measure `json:"measures"`
	// Geometry is nil without a grid or regions. Its value is NULL for the rows that lie in neither.
	Geometry *Column `json:"geometry"`
	SRID     int     `json:"srid"` // of Geometry
	// World is the edge of the world in a grid's SRID, if it has one there.
	World string `json:"world,omitempty"`

	// Expressions are the SQL of the groups that come after the region and the cell.
	Expressions []string `json:"expressions"`
	Inputs      []Input  `json:"inputs"`
	// Collations has those of the target's columns that are not their type's. A batch's rows come without.
	Collations map[string]string `json:"collations"`
	TargetSRID int               `json:"target_srid"`
	// Reads has, for the columns of a rollup with geometry, those of the target that they may be made from.
	Reads map[string][]string `json:"reads,omitempty"`

	regionsMark string
	miscounted  bool
	present     bool // the table that was filled is there
}

// Column is a column with its collation, which is "" for its type's own.
type Column struct {
	pg.Column
	Collation string `json:"collation,omitempty"`
}

func (c Column) definition() string { return c.Type + collate(c.Collation) }

func collate(collation string) string {
	if collation == "" {
		return ""
	}
	return " COLLATE " + collation
}

// Values returns the table's columns but for the geometry, in order.
func (r *Rollup) Values() []Column {
	columns := slices.Concat(r.Groups, r.Carried)
	for _, m := range r.Measures {
		columns = append(columns, m.Column)
	}
	return columns
}

// Columns returns all the table's columns, in order.
func (r *Rollup) Columns() []Column {
	if r.Geometry == nil {
		return r.Values()
	}
	return append(r.Values(), *r.Geometry)
}

// Equal reports whether two rollups count alike, and into the same columns.
func (r *Rollup) Equal(other *Rollup) bool { return sameJSON(r, other) }

// Load returns the rollups that a pipeline keeps. For one that has none it costs no query.
func Load(ctx context.Context, db pg.DB, p sqlc.Pipeline) ([]*Rollup, error) {
	if p.Rollups == nil {
		return nil, nil
	}
	return load(ctx, db, p)
}

func load(ctx context.Context, db pg.DB, p sqlc.Pipeline) ([]*Rollup, error) {
	stored, err := sqlc.New(db).RollupsOf(ctx, p.ID)
	if err != nil {
		return nil, err
	}
	rollups := make([]*Rollup, len(stored))
	for i, s := range stored {
		rollups[i] = &Rollup{ID: s.ID, regionsMark: s.RegionsMark, miscounted: s.Miscounted, present: s.Present}
		if err := json.Unmarshal(s.Plan, rollups[i]); err != nil {
			return nil, fault.Permanentf("run the version of georefresh that wrote it", "a stored rollup of %s cannot be read: %w", p.Name, err)
		}
	}
	return rollups, nil
}

// own is the name of one of the rollup's objects in the state schema.
func (r *Rollup) own(part string) string {
	return pg.Name("georefresh", fmt.Sprintf("rollup_%d_%s", r.ID, part))
}

// keyType has a group's values as the fields g0, g1 and so on. Values of a composite
// type are equal as GROUP BY has it, NULLs included, and an index finds them so.
func (r *Rollup) keyType() string { return r.own("key") }

func sameJSON(a, b any) bool {
	first, errA := json.Marshal(a)
	second, errB := json.Marshal(b)
	return errA == nil && errB == nil && slices.Equal(first, second)
}

// numbered lists a format once for each number below n.
func numbered(format string, n int) []string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return items
}
