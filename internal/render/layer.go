// Package render makes a layer's vector tiles, ready to be stored and sent.
package render

import (
	"context"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/internal/tile"
)

// Layer draws a table as maps see it. It does not change once it is made.
type Layer struct {
	Name string
	Grid tile.Grid
	// Fields has the type of each property, by TileJSON's names.
	Fields map[string]string

	table *target.Table
	mvt   *target.MVT
}

// NewLayer returns a layer whose tiles have at most maxFeatures each.
func NewLayer(name string, table *target.Table, tiles config.Tiles, maxFeatures int) *Layer {
	l := &Layer{Name: name, Grid: tiles.Grid(), Fields: map[string]string{}, table: table}
	properties := table.Properties(tiles.Properties)
	for _, c := range properties {
		l.Fields[c.Name] = target.PropertyType(c)
	}
	l.mvt = table.MVT(name, l.Grid, properties, maxFeatures)
	return l
}

// Render draws a tile in the transaction tx. The same rows always give the same bytes.
func (l *Layer) Render(ctx context.Context, tx pg.DB, at tile.Tile) (Tile, error) {
	data, thinned, err := l.mvt.Draw(ctx, tx, at)
	if err != nil {
		return Tile{}, err
	}
	return pack(data, thinned), nil
}

// Extent returns west, south, east and north of a sample of the layer's
// shapes, or nil if it has none. rows is about how many its table has.
func (l *Layer) Extent(ctx context.Context, db pg.DB, rows int64) ([]float64, error) {
	return l.table.Extent(ctx, db, rows)
}
