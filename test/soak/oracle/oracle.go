// Package oracle judges a soak from outside. It holds the writers' ledger
// against the targets, logs each write to them with triggers of its own, plays
// the tile cache, and measures the state.
//
// It shares no code with georefresh, so that no mistake can be in both.
package oracle

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Kind is a kind of harm.
type Kind string

// The kinds of harm that the oracle can find.
const (
	Lost      Kind = "lost change"
	Invented  Kind = "row that nobody committed"
	Twice     Kind = "applied twice"
	Backwards Kind = "older over newer"
	Record    Kind = "false record of batches"
	Reread    Kind = "needless read of the whole source"
	Failed    Kind = "failed run"
	Stale     Kind = "stale tile"
	Growth    Kind = "growing state"
)

// Finding is one piece of harm.
type Finding struct {
	Kind Kind
	// Where names the pipeline or the table.
	Where, What string
}

func (f Finding) String() string { return fmt.Sprintf("%s: %s: %s", f.Kind, f.Where, f.What) }

type reporter func(kind Kind, format string, args ...any)

// Oracle watches the pipelines of one database. Its methods return an error only
// where they could not look, as while a server is down.
type Oracle struct {
	// Target holds the targets and the state. Source may hold audit tables and slots.
	Target, Source *pgxpool.Pool
	Layers         []*Layer

	mu       sync.Mutex
	findings []Finding
	sizes    map[string][]int64
}

// Layer is one pipeline. Its target is live.NAME, with the columns id, rev, name and geom.
type Layer struct {
	Name        string
	SoftDeletes bool
	// Echo is how many times the capture may hand over a key for one change.
	Echo int

	Ledger Ledger
	Cache  Cache

	firstBatch int64 // the last one before the triggers were there
	watchedAt  time.Time
}

func (l *Layer) table() string { return pgx.Identifier{"live", l.Name}.Sanitize() }

func (l *Layer) active() string {
	if l.SoftDeletes {
		return "is_active"
	}
	return "true"
}

// Findings returns all the harm so far.
func (o *Oracle) Findings() []Finding {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.findings)
}

func (o *Oracle) reporter(where string) reporter {
	return func(kind Kind, format string, args ...any) {
		o.mu.Lock()
		defer o.mu.Unlock()
		if f := (Finding{kind, where, fmt.Sprintf(format, args...)}); !slices.Contains(o.findings, f) {
			o.findings = append(o.findings, f)
		}
	}
}

// Progress is what georefresh claims of a pipeline.
type Progress struct {
	// CaughtUp is the time before which every committed change has been applied.
	CaughtUp time.Time
	// Purged is set if the cache has had every purge. A first load owes one until its end.
	Purged bool
}

const progressSQL = `
SELECT coalesce(p.caught_up_at, 'epoch'), p.baseline = 'done' AND coalesce(
	(SELECT min(delivered) FROM georefresh.consumer WHERE pipeline_id = p.id) >=
	greatest(p.outbox_pruned, (SELECT max(batch) FROM georefresh.outbox WHERE pipeline_id = p.id)), false)
FROM georefresh.pipeline p WHERE p.name = $1`

// Check takes georefresh at its word, on one snapshot: what was committed before
// it caught up must be in the target, and with no purge pending, no tile may be stale.
// So it needs no quiet, and sees a loss before a later write can hide it.
func (o *Oracle) Check(ctx context.Context, l *Layer) (p Progress, err error) {
	report := o.reporter(l.Name)
	l.Cache.beginRender()
	err = o.snapshot(ctx, func(tx pgx.Tx) error {
		if err := tx.QueryRow(ctx, progressSQL, l.Name).Scan(&p.CaughtUp, &p.Purged); err != nil {
			return err
		}
		held, err := readTarget(ctx, tx, l)
		if err != nil {
			return err
		}
		l.Ledger.compare(held, p.CaughtUp, report)
		tiles, err := render(ctx, tx, l)
		if err == nil {
			l.Cache.endRender(tiles, p.Purged, report)
		}
		return err
	})
	return p, err
}

func (o *Oracle) snapshot(ctx context.Context, read func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, o.Target, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, read)
}

type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

func query[T any](ctx context.Context, db querier, sql string, args ...any) ([]T, error) {
	rows, err := db.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}
