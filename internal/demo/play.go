package demo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/starter"
	"github.com/georefresh/georefresh/workflows"
)

// layer is a pipeline, and what happens to its source in each round. Round 0 is the first load.
type layer struct {
	pipeline string
	change   func(ctx context.Context, round int) (what string, err error)
}

// play changes and refreshes the layers in turn.
func play(ctx context.Context, db pg.DB, temporal client.Client, o Options, l Listener) error {
	start := starter.New(temporal, "georefresh")
	layers := []layer{{"counties", (&counties{db: db}).change}, {"quakes", (&quakes{db: db}).change}}
	for _, layer := range layers {
		if err := layer.turn(ctx, 0, start, l); err != nil {
			return err
		}
	}

	began := time.Now()
	tick := time.NewTicker(o.Interval)
	defer tick.Stop()
	var over <-chan time.Time
	if o.Duration > 0 {
		over = time.After(o.Duration)
	}
	for turn := 0; o.Duration == 0 || time.Since(began) < o.Duration; turn++ {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-over:
			return nil
		case <-tick.C:
		}
		if err := layers[turn%len(layers)].turn(ctx, 1+turn/len(layers), start, l); err != nil {
			return err
		}
	}
	return nil
}

func (y layer) turn(ctx context.Context, round int, start *starter.Starter, l Listener) error {
	what, err := y.change(ctx, round)
	if err != nil {
		return fmt.Errorf("changing the %s: %w", y.pipeline, err)
	}
	result, err := start.Refresh(ctx, workflows.RefreshInput{Pipeline: y.pipeline}, starter.Options{})
	switch {
	case err == nil:
		l.Refreshed(Refresh{Result: result, Change: what, First: round == 0})
	case round == 0 || ctx.Err() != nil:
		return err
	default:
		l.Failed(fmt.Errorf("%s: %w", y.pipeline, err))
	}
	return nil
}

// describe runs a statement that says what it did. It may find nothing to do, if the user has deleted rows.
func describe(ctx context.Context, db pg.DB, sql string, args ...any) (string, error) {
	said, err := pg.Values[string](ctx, db, sql, args...)
	return strings.Join(said, "; "), err
}
