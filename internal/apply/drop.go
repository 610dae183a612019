package apply

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/internal/history"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/sqlc"
)

// Past either limit, a drop purges the whole layer, and copies no shapes to the outbox.
const (
	maxDroppedShapes = 100_000
	maxDroppedBytes  = 64 << 20
)

// Drop is the batch that takes whole partitions out of a target. It has no stage and no delta, and
// keeps no versions. It is not held either, since it does what the configuration has asked for.
type Drop struct {
	Config     *config.Pipeline
	Target     *target.Table
	Pipeline   sqlc.Pipeline // as it is under the lock
	Partitions []target.Partition
	WorkflowID string
	RunID      string
}

// Run returns the batch's number, which is 0 if the partitions were empty. The caller holds the pipeline's lock, and commits at once.
func (d Drop) Run(ctx context.Context, tx pgx.Tx) (number int64, err error) {
	began, err := sqlc.New(tx).Clock(ctx)
	if err != nil {
		return 0, err
	}
	doomed := d.Target.Portion(d.Partitions)
	weight, err := doomed.Weigh(ctx, tx)
	if err != nil {
		return 0, err
	}
	if weight.Stored > 0 {
		record := sqlc.RecordBatchParams{Run: d.RunID, Kind: sqlc.KindRetention, Deleted: weight.Active, Began: began}
		change := sqlc.NextBatchParams{ActiveRows: -weight.Active, StoredRows: -weight.Stored, Checksum: -weight.Checksum}
		if number, err = recordUnstaged(ctx, sqlc.New(tx), d.Pipeline, d.WorkflowID, change, record); err != nil {
			return 0, err
		}
		if err := d.account(ctx, tx, number, doomed); err != nil {
			return 0, err
		}
		if err := d.dirtyTiles(ctx, tx, number, doomed, weight); err != nil {
			return 0, err
		}
	}
	return number, d.Target.DropPartitions(ctx, tx, d.Partitions)
}

// account takes the rows out of all that is kept beside the target.
func (d Drop) account(ctx context.Context, tx pgx.Tx, number int64, doomed target.Portion) error {
	if err := gate.Subtract(ctx, gate.Batch{Tx: tx, Target: d.Target, Pipeline: d.Pipeline}, d.Config.Gates, number, doomed.ActiveRows()); err != nil {
		return err
	}
	if err := (history.Table{Target: d.Target, Pipeline: d.Pipeline.ID}).Close(ctx, tx, number, doomed.ActiveRows()); err != nil {
		return err
	}
	b := &batch{Job: Job{Config: d.Config, Target: d.Target, Pipeline: d.Pipeline, RunID: d.RunID}, tx: tx, q: sqlc.New(tx), number: number}
	if err := b.keeper().Keep(ctx, doomed.ActiveRows(), ""); err != nil {
		return err
	}
	return ForgetCarried(ctx, tx, d.Config, d.Pipeline.ID, doomed.Keys())
}

func (d Drop) dirtyTiles(ctx context.Context, tx pgx.Tx, number int64, doomed target.Portion, weight target.Weight) error {
	if weight.Active == 0 {
		return nil
	}
	whole := weight.Active > maxDroppedShapes || weight.ShapeBytes > maxDroppedBytes
	if !whole {
		_, err := tx.Exec(ctx, `
			INSERT INTO georefresh.outbox_shape (pipeline_id, batch, old_geom, geometry_only)
			SELECT $1::integer, $2::bigint, geom, false FROM (`+doomed.Shapes()+`) s`, d.Pipeline.ID, number)
		if err != nil {
			return err
		}
	}
	_, err := sqlc.New(tx).AddEntry(ctx, d.Pipeline.ID, number, whole)
	return err
}

// ForgetCarried takes a query's keys out of the inbox, once the target will never have them again. A snapshot's
// stay, since the next one would bring them as new. So does a row that a delivery is writing, and will hand over.
func ForgetCarried(ctx context.Context, db pg.DB, settings *config.Pipeline, pipeline int32, keys string, args ...any) error {
	if !settings.Source.Partial() {
		return nil
	}
	tables := []string{"georefresh.inbox_row"}
	if settings.Target.Replaces() {
		tables = append(tables, "georefresh.inbox_part")
	}
	for _, table := range tables {
		_, err := db.Exec(ctx, fmt.Sprintf(`
			DELETE FROM %[1]s WHERE ctid = ANY (ARRAY(
				SELECT r.ctid FROM (%[2]s) k(key), LATERAL (
					SELECT i.ctid FROM %[1]s i WHERE i.pipeline_id = %[3]d AND i.key = k.key COLLATE "C" LIMIT 1 FOR UPDATE SKIP LOCKED) r))`,
			table, keys, pipeline), args...)
		if err != nil {
			return err
		}
	}
	return nil
}
