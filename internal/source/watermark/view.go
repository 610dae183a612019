package watermark

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/table"
)

// The rows of a view, a query or a foreign table do not say which transaction
// wrote them. So a pass reads all that are above the floor, unless their digest
// shows that none has changed.

func (c *Capture) columns(ctx context.Context, db pg.DB, relation uint32) ([]pg.Column, error) {
	if c.IsTable() {
		return pg.Columns(ctx, db, relation)
	}
	now, err := c.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	return now.Columns, nil
}

// digest sums up the rows above a floor, and those with no value. Each kind has its
// own query, since an OR would keep the planner from an index under a view.
func (c *Capture) digest(ctx context.Context, tx pgx.Tx, w column, f floor) (digest string, err error) {
	row := fmt.Sprintf("SELECT hashtextextended(ROW(%s, %s)::text, 0) AS hash FROM %s t WHERE ",
		w.sql(), pg.List(c.Layout.Inputs, func(_ int, i layout.Input) string { return "t." + pg.Name(i.Name) }), c.Name())
	err = tx.QueryRow(ctx, "SELECT coalesce(sum(hash), 0)::text FROM ("+row+f.Bound.above(w)+" UNION ALL "+row+w.sql()+" IS NULL) r").Scan(&digest)
	return digest, c.Explain(err)
}

// sumUp notes the digest for a pass that has just opened, and reports whether the pass would find nothing.
func (c *Capture) sumUp(ctx context.Context, p *position) (same bool, err error) {
	if c.IsTable() {
		return false, nil
	}
	w, err := c.column(ctx, c.DB, p.State.Table)
	if err != nil {
		return false, err
	}
	err = c.Snapshot(ctx, func(tx pgx.Tx) (err error) {
		if p.Pass.Digest, err = c.digest(ctx, tx, w, p.Pass.Floor); err != nil || p.Digest == "" {
			return err
		}
		now, err := c.digest(ctx, tx, w, p.Floor)
		same = now == p.Digest
		return err
	})
	return same, err
}

// unchanged reports whether a digest shows that nothing is pending.
func (c *Capture) unchanged(ctx context.Context, at source.Checkpoint, w column) (same bool, err error) {
	p, err := decode(at)
	if err != nil || p.Digest == "" || p.Pass != nil {
		return false, err
	}
	err = c.Snapshot(ctx, func(tx pgx.Tx) error {
		now, err := c.digest(ctx, tx, w, p.Floor)
		same = now == p.Digest
		return err
	})
	return same, err
}

func (c *Capture) viewRisks(ctx context.Context) ([]string, error) {
	w, err := c.column(ctx, c.DB, 0)
	if err != nil {
		return nil, err
	}
	risks, err := c.KeyRisks(ctx)
	if err != nil {
		return nil, err
	}
	name := c.Layout.Source
	risks = append(risks, fmt.Sprintf("a watermark misses each row that leaves the source %s, and each change under it that does not raise %q, "+
		"such as one to a joined table; run `georefresh backfill %s` regularly, or use `capture: snapshot`", name, w.Name, c.Pipeline.Name))

	unseen, err := c.unseenWriters(ctx, w)
	if err != nil {
		return nil, err
	}
	risks = append(risks, unseen...)
	scanned, err := c.Scans(ctx, fmt.Sprintf("SELECT FROM %s t WHERE %s", c.Name(), (&bound{}).above(w)))
	for _, whole := range scanned {
		risks = append(risks, fmt.Sprintf("no index serves %q of the source %s, so every refresh scans %s; make it a plain column that has one", w.Name, name, whole))
	}
	return risks, err
}

// unseenWriters names what keeps the floor from waiting for a slow transaction.
func (c *Capture) unseenWriters(ctx context.Context, w column) (risks []string, err error) {
	elsewhere := func(what string) {
		risks = append(risks, fmt.Sprintf("%s does not show the open transactions that write its rows, so those of one that lasts longer "+
			"than the lookback (%s) are missed; raise source.lookback, or use `capture: snapshot`", what, w.lookback))
	}
	if standby, err := c.IsStandby(ctx); err != nil {
		return nil, err
	} else if standby {
		elsewhere("the source is a standby, which")
	}
	ingredients, err := table.Ingredients(ctx, c.DB, c.Pipeline.Source)
	for _, i := range ingredients {
		switch i.Kind {
		case layout.ForeignTable:
			elsewhere("the foreign table " + i.Table().String())
		case layout.MaterializedView:
			risks = append(risks, fmt.Sprintf("the rows of a transaction that is open while %s is refreshed come only with the next refresh, "+
				"and are then missed; use `capture: snapshot`", i.Table()))
		}
	}
	return risks, c.Explain(err)
}
