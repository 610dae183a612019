package smoke

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// PassLoad tests a first load ahead of [Test], and stores the verdict only if it is good. A bad one
// is left for Test to find, which tells the run even where the batches are those of an earlier one.
func PassLoad(ctx context.Context, p *pipeline.Pipeline) error {
	batches, err := sqlc.New(p.DB).UntestedBatches(ctx, p.State.ID)
	var loads []int64
	for _, b := range batches {
		if isLoad(p, b) {
			loads = append(loads, b.Number)
		}
	}
	if err != nil || len(loads) == 0 {
		return err
	}
	return judge(ctx, p, loads, func(tx pgx.Tx, state sqlc.Pipeline) (string, error) {
		failure, err := testLoad(ctx, tx, p, state)
		if failure != "" {
			err = errors.New(failure)
		}
		return "", err
	})
}

func isLoad(p *pipeline.Pipeline, b sqlc.Batch) bool {
	return b.Kind == sqlc.KindLoad && b.Definition == p.State.Definition
}

// testLoad holds the whole table against the running totals, since a first load keeps no versions.
//
// The checksum is of the very bytes that were found valid. So if it is right, and no recount
// has taken it from the table, checking each shape again would double the cost and tell nothing.
func testLoad(ctx context.Context, tx pgx.Tx, p *pipeline.Pipeline, state sqlc.Pipeline) (string, error) {
	vouched := state.Recounts == 0 && p.Layout.Geometry.Bare == "geometry" // a cast to geography may move points
	totals, err := p.Target.Scan(ctx, tx, !vouched)
	if err == nil && vouched && totals.Checksum != state.Checksum {
		totals, err = p.Target.Scan(ctx, tx, true)
	}
	switch {
	case err != nil:
		return "", err
	case totals.Active != state.ActiveRows:
		return fmt.Sprintf("it has %d active rows, and %d were written", totals.Active, state.ActiveRows), nil
	case totals.Invalid > 0:
		return fmt.Sprintf("%d rows have an invalid geometry", totals.Invalid), nil
	case totals.Checksum != state.Checksum:
		return "its checksum is not that of the rows that were written", nil
	}
	return "", nil
}
