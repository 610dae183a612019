package layer

import (
	"context"
	"encoding/json"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/sqlc"
)

// Rollups returns the layers of a pipeline's rollups, given its own layer. The state says which
// there are, since this process's file may be older or newer than the one that set them up.
func Rollups(ctx context.Context, own *Layer, file *config.Pipeline) ([]*Layer, error) {
	if own.State.ID == 0 || !own.State.HasLayers && len(file.Layers()) == 1 {
		return nil, nil
	}
	rows, err := sqlc.New(own.DB).LayersOf(ctx, own.State.ID)
	if err != nil {
		return nil, err
	}
	layers := make([]*Layer, len(rows))
	for i, row := range rows {
		if layers[i], err = ofRow(row, file); err != nil {
			return nil, err
		}
		layers[i].DB, layers[i].Log, layers[i].Metrics = own.DB, own.Log.With("layer", layers[i].Name), own.Metrics
	}
	return layers, nil
}

// rowName is no name that a pipeline can have. It follows the table, so the layer keeps its outbox when it is renamed.
func rowName(pipeline string, table config.Table) string { return pipeline + "/" + table.String() }

// inFile returns what the file says of a row's rollup, or nil.
func inFile(row string, file *config.Pipeline) *config.Rollup {
	for _, l := range file.Layers() {
		if l.Rollup != nil && rowName(file.Name, l.Rollup.Table) == row {
			return l.Rollup
		}
	}
	return nil
}

// ofRow returns a layer that is connected to nothing.
func ofRow(row sqlc.Pipeline, file *config.Pipeline) (*Layer, error) {
	l := &Layer{State: row, Name: *row.LayerName}
	if l.Rollup = inFile(row.Name, file); l.Rollup != nil {
		l.Name, l.Tiles = l.Rollup.Layer, l.Rollup.Tiles
	} else {
		l.Tiles = file.TilesFor(l.Name)
	}
	if row.Drawing == nil {
		return l, nil
	}
	var d Drawing
	if err := json.Unmarshal(row.Drawing, &d); err != nil {
		return nil, fault.Permanentf("run the version of georefresh that wrote it", "the stored layer %s cannot be read: %w", l.Name, err)
	}
	l.Table = d.table()
	l.Measures = l.Table.Layout.FieldNames()[len(d.Columns)-d.Measures:]
	// Without the rollup in the file, a change to any column must be taken to show.
	if l.Rollup != nil && l.Tiles.Properties == nil {
		l.Tiles.Properties = d.within(file.Tiles.Properties)
	}
	return l, nil
}
