package layer

import (
	"slices"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/target"
)

// Drawing is all that is needed to draw a rollup. It is stored with its layer, so
// a server draws the table as it is, whatever the server's own file says.
type Drawing struct {
	// Written is its table as the file names it, and Table the same with its schema.
	Written config.Table `json:"written"`
	Table   config.Table `json:"table"`
	// Columns are all but the geometry. The first are its Groups, which may be NULL, and put a tile's
	// features in order. The last are its Measures.
	Columns  []Column  `json:"columns"`
	Groups   int       `json:"groups"`
	Measures int       `json:"measures"`
	Geometry pg.Column `json:"geometry"`
	SRID     int       `json:"srid"`
	// World is what the cells of a grid are cut to, if anything.
	World string `json:"world,omitempty"`
}

// Column is a column of a rollup.
type Column struct {
	pg.Column
	// Reads names the target's columns, other than its geometry, that it may be made from.
	Reads []string `json:"reads,omitempty"`
}

// table returns the rollup as a table whose every row is active.
func (d Drawing) table() *target.Table {
	l := &layout.Layout{Target: d.Table, Geometry: layout.Field{Column: d.Geometry}}
	for i, c := range d.Columns {
		if l.Fields = append(l.Fields, layout.Field{Column: c.Column}); i < d.Groups {
			l.Key = append(l.Key, c.Column)
		}
	}
	return &target.Table{Settings: config.Target{Table: d.Table, SRID: d.SRID, Deletes: config.DeletesHard}, Layout: l, World: d.World}
}

// within returns the columns that give away none of the target's but those shown, which is all for nil.
func (d Drawing) within(shown []string) []string {
	if shown == nil {
		return nil
	}
	names := []string{}
	for _, c := range d.Columns {
		if !slices.ContainsFunc(c.Reads, func(read string) bool { return !slices.Contains(shown, read) }) {
			names = append(names, c.Name)
		}
	}
	return names
}
