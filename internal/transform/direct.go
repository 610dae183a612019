package transform

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// Plain returns a query over that of a local source, with the same arguments, and these columns:
//
//   - key and found, as the source gives them;
//   - active;
//   - v0, v1 and so on: the value of each of the layout's fields, in its type;
//   - shape: the geometry as the target is to have it, or NULL unless the row is plainly good.
//
// One bad value fails the whole query.
func (j Job) Plain(rows *source.Query) (string, error) {
	return j.data().over(rows).fill("plain")
}

// runLocally is Run for a source in the target's own database. One statement there stages
// the plain rows, and only the others pass through the worker, from the same snapshot.
func (j Job) runLocally(ctx context.Context, local source.Local) (number int64, err error) {
	var size int32
	err = local.Within(ctx, func(tx pgx.Tx) (err error) {
		if number, err = j.open(ctx, func() error { return pg.ExecAll(ctx, tx, "SELECT") }); err != nil {
			return err
		}
		staged, err := j.stagePlain(ctx, tx, local, number)
		if size = staged.count; err != nil || staged.left == nil {
			return err
		}
		return pg.Write(ctx, j.DB, func(landing pgx.Tx) error {
			rows, err := j.land(ctx, landing, staged.last, func(each func(source.Row) error) error { return local.ReadIn(ctx, tx, *staged.left, each) })
			if err != nil {
				return err
			}
			size += j.size(rows)
			return j.stage(ctx, landing, sqlc.StageRows, number, rows)
		})
	})
	q := sqlc.New(j.DB)
	if err == nil { // only now, since the snapshot is older than the stage's own row
		err = seal(ctx, q, number, size, nil)
	}
	if errors.Is(err, errVoid) { // retention may have come for its rows too early
		return number, q.DeleteStageRows(ctx, number)
	}
	return number, err
}

// plainRows is what one statement has staged.
type plainRows struct {
	count, last int32
	// left is what it has not, if anything.
	left *source.Selection
}

var errRepeatedKey = errors.New("several rows have one key")

func (j Job) stagePlain(ctx context.Context, tx pgx.Tx, local source.Local, number int64) (staged plainRows, err error) {
	none := plainRows{left: &j.Selected}
	rows, err := local.Select(ctx, tx, j.Selected)
	if err != nil || rows == nil {
		return none, err
	}
	d := j.data().over(rows)
	d.Into, d.Number = sqlc.StageRows, number
	sql, err := d.fill("direct")
	if err != nil {
		return none, err
	}
	var left []string
	err = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
		var distinct bool
		if err := tx.QueryRow(ctx, sql, rows.Args...).Scan(&staged.last, &distinct, &left); err != nil || distinct {
			return err
		}
		return errRepeatedKey
	})
	switch {
	case fault.IsPermanent(err), errors.Is(err, errRepeatedKey), fault.OfRow(err):
		return none, nil // the long way finds the row that is to blame, or else the words for the fault
	case err != nil:
		return none, fmt.Errorf("transforming the rows of %s: %w", j.Target.Layout.Source, err)
	}
	if staged.count = staged.last - int32(len(left)); len(left) > 0 {
		staged.left = &source.Selection{Keys: left}
		err = sqlc.New(tx).DeleteLeftRows(ctx, number)
	}
	return staged, err
}
