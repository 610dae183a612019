package layer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/sqlc"
)

// Outboxes writes the entries of a pipeline's rollups, in the transaction that changes their rows.
type Outboxes struct {
	Tx       pgx.Tx
	Pipeline sqlc.Pipeline // as it is in that transaction
	File     *config.Pipeline
	// Run names the run that the dirty tiles count for, if there is one.
	Run string
}

// shapesSQL notes the shapes of the rows that look different, given the positions of what tiles carry as $3.
const shapesSQL = `
INSERT INTO georefresh.outbox_shape (pipeline_id, batch, old_geom, new_geom, geometry_only)
SELECT $1::integer, $2::bigint, nullif(before, after), after, before IS NOT NULL AND after IS NOT NULL AND NOT properties_differ
FROM (
	SELECT (%s)::bytea AS before, (%s)::bytea AS after,
		EXISTS (SELECT FROM unnest($3::integer[]) i WHERE old_vals[i] IS DISTINCT FROM new_vals[i]) AS properties_differ
	FROM %s OFFSET 0) d
WHERE before IS DISTINCT FROM after OR after IS NOT NULL AND properties_differ`

// Note dirties the tiles of some rows of a rollup. delta is a table of their old and new versions, with
// the columns old_vals, old_geom, new_vals and new_geom. Without one, the whole layer is dirty.
func (o Outboxes) Note(ctx context.Context, d Drawing, delta string) error {
	if o.Pipeline.Baseline == sqlc.BaselineLoading { // which ends in a purge of every layer
		return nil
	}
	q := sqlc.New(o.Tx)
	row, err := q.LockLayer(ctx, rowName(o.File.Name, d.Written))
	if errors.Is(err, pgx.ErrNoRows) || err == nil && !d.isIn(row) { // Match follows
		return nil
	} else if err != nil {
		return err
	}
	if delta != "" {
		l, err := ofRow(row, o.File)
		if err != nil {
			return err
		}
		query := fmt.Sprintf(shapesSQL, l.Table.OnMap("old_geom::geometry"), l.Table.OnMap("new_geom::geometry"), delta)
		if shapes, err := o.Tx.Exec(ctx, query, row.ID, row.LastBatch+1, l.carried()); err != nil || shapes.RowsAffected() == 0 {
			return err
		}
	}
	return q.AddLayerEntries(ctx, delta == "", []int32{row.ID}, o.Run)
}

// carried returns the positions of the values that tiles carry.
func (l *Layer) carried() (positions []int32) {
	for _, c := range l.Properties() {
		positions = append(positions, int32(1+slices.Index(l.Table.Layout.FieldNames(), c.Name)))
	}
	return positions
}

// Match makes the pipeline's layers those of some rollups. One that comes, changes or goes is purged as a whole.
func (o Outboxes) Match(ctx context.Context, drawings []Drawing) error {
	q := sqlc.New(o.Tx)
	rows, err := q.LayersOf(ctx, o.Pipeline.ID)
	if err != nil {
		return err
	}
	var changed []int32
	for _, d := range drawings {
		name := rowName(o.File.Name, d.Written)
		i := slices.IndexFunc(rows, func(row sqlc.Pipeline) bool { return row.Name == name })
		if i < 0 || !d.isIn(rows[i]) {
			id, err := o.define(ctx, name, d)
			if err != nil {
				return err
			}
			changed = append(changed, id)
		}
		if i >= 0 {
			rows = slices.Delete(rows, i, i+1)
		}
	}
	for _, row := range rows {
		if row.Drawing == nil {
			continue
		}
		if err := q.RetireLayer(ctx, row.ID); err != nil {
			return err
		}
		changed = append(changed, row.ID)
	}
	if len(changed) == 0 {
		return nil
	}
	return q.AddLayerEntries(ctx, true, changed, o.Run)
}

// define stores a drawing, and gives the layer's caches their places before its first entry.
func (o Outboxes) define(ctx context.Context, name string, d Drawing) (id int32, err error) {
	stored := sqlc.DefineLayerParams{Name: name, Owner: o.Pipeline.ID, LayerName: config.LayerName(d.Written)}
	if settings := inFile(name, o.File); settings != nil {
		stored.LayerName = settings.Layer
	}
	if stored.Drawing, err = json.Marshal(d); err != nil {
		return 0, err
	}
	row, err := sqlc.New(o.Tx).DefineLayer(ctx, stored)
	if err != nil {
		return 0, err
	}
	l, err := ofRow(row, o.File)
	if err != nil {
		return 0, err
	}
	return row.ID, l.Register(ctx, o.Tx)
}

// isIn reports whether a layer's row has this very drawing.
func (d Drawing) isIn(row sqlc.Pipeline) bool {
	var stored, own any
	text, err := json.Marshal(d)
	return errors.Join(err, json.Unmarshal(text, &own), json.Unmarshal(row.Drawing, &stored)) == nil && reflect.DeepEqual(own, stored)
}

// PurgeRollups dirties the whole layer of each of a pipeline's rollups. The caller holds the pipeline's lock.
func PurgeRollups(ctx context.Context, q *sqlc.Queries, p sqlc.Pipeline, run string) error {
	if !p.HasLayers {
		return nil
	}
	rows, err := q.LayersOf(ctx, p.ID)
	if err != nil {
		return err
	}
	var ids []int32
	for _, row := range rows {
		if row.Drawing != nil {
			ids = append(ids, row.ID)
		}
	}
	return q.AddLayerEntries(ctx, true, ids, run)
}
