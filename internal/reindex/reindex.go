// Package reindex decides which of a target's indexes are bloated, and has them rebuilt.
//
// Bloat is the share of an index that a rebuild would free. It is estimated with
// no scan, from the bytes for each row now and those just after the last build.
package reindex

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgerrcode"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/sqlc"
)

const (
	maxBloat = 0.3
	// Below this size, the estimate is mostly noise and a rebuild gains nothing.
	minBytes = 512 << 10
	// spatialBytes is more than a compact 2D GiST index needs for each row.
	spatialBytes = 70
)

// Limits bound an attempt. Zero means no bound.
type Limits struct {
	// Patience bounds each wait for an older transaction.
	Patience time.Duration
	Time     time.Duration
	// Bytes leaves out the indexes that are too large to rebuild in that time.
	Bytes int64
}

// Result says what was done, and whether anything is left.
type Result struct {
	Rebuilt    []string
	Unfinished bool
}

// Index is an index with its estimated bloat.
type Index struct {
	target.Index
	Bloat float64
	// compact is the size to measure it against from now on, if that is new.
	compact *sqlc.SetIndexSizeParams
}

// TellingBloat is Bloat, but 0 for an index that is too small for that to mean anything.
func (i Index) TellingBloat() float64 {
	if i.Bytes < minBytes {
		return 0
	}
	return i.Bloat
}

// Bloated reports whether a rebuild is worth its cost.
func (i Index) Bloated() bool { return i.TellingBloat() > maxBloat }

// Estimate returns the bloat of each index. It changes nothing.
func Estimate(ctx context.Context, p *pipeline.Pipeline) ([]Index, error) {
	indexes, err := p.Target.Indexes(ctx, p.DB)
	if err != nil {
		return nil, err
	}
	known, err := sqlc.New(p.DB).IndexSizes(ctx, p.State.ID)
	if err != nil {
		return nil, err
	}
	estimates := make([]Index, len(indexes))
	for i, index := range indexes {
		estimates[i].Index = index
		if index.Leftover || index.Bytes == 0 {
			continue
		}
		now := float64(index.Bytes) / max(1, index.Share*float64(p.State.StoredRows))
		compact := now
		at := slices.IndexFunc(known, func(k sqlc.IndexSize) bool { return k.Name == index.Name })
		switch {
		case at >= 0 && known[at].File == index.File:
			compact = min(now, known[at].BytesPerRow) // a small index looks wasteful, and gets better as it grows
		case at < 0 && index.Spatial: // who knows how old it is
			compact = min(now, spatialBytes)
		}
		estimates[i].Bloat = 1 - compact/now
		if at < 0 || known[at].File != index.File || compact < 0.99*known[at].BytesPerRow {
			estimates[i].compact = &sqlc.SetIndexSizeParams{PipelineID: p.State.ID, Name: index.Name, File: index.File, BytesPerRow: compact}
		}
	}
	return estimates, nil
}

// measure is Estimate, and stores the sizes to measure against.
func measure(ctx context.Context, p *pipeline.Pipeline) ([]Index, error) {
	indexes, err := Estimate(ctx, p)
	if err != nil {
		return nil, err
	}
	q, names := sqlc.New(p.DB), []string{}
	for _, index := range indexes {
		if names = append(names, index.Name); index.compact == nil {
			continue
		}
		if err := q.SetIndexSize(ctx, *index.compact); err != nil {
			return nil, err
		}
	}
	return indexes, q.ForgetIndexes(ctx, p.State.ID, names)
}

// Run rebuilds the indexes that the pipeline's policy calls for, and drops the
// leftovers of interrupted attempts.
func Run(ctx context.Context, p *pipeline.Pipeline, limits Limits) (Result, error) {
	return run(ctx, p, limits, byPolicy(p))
}

// Due reports whether Run has anything to do.
func Due(ctx context.Context, p *pipeline.Pipeline) (bool, error) {
	due, err := dueIndexes(ctx, p, byPolicy(p))
	return len(due) > 0, err
}

// byPolicy returns nil while backpressure puts all rebuilding off.
func byPolicy(p *pipeline.Pipeline) func(Index) bool {
	if p.State.Pressure == config.Degrade {
		return nil
	}
	return func(i Index) bool { return p.Config.Reindex == config.ReindexAlways || i.Bloated() }
}

// One is Run for the index of that name, if it is bloated.
func One(ctx context.Context, p *pipeline.Pipeline, name string, limits Limits) (Result, error) {
	return run(ctx, p, limits, func(i Index) bool { return i.Name == name && i.Bloated() })
}

func dueIndexes(ctx context.Context, p *pipeline.Pipeline, chosen func(Index) bool) ([]Index, error) {
	if chosen == nil || p.Config.Reindex == config.ReindexNever || p.State.Baseline != sqlc.BaselineDone {
		return nil, nil
	}
	indexes, err := measure(ctx, p)
	return slices.DeleteFunc(indexes, func(i Index) bool { return !i.Leftover && !chosen(i) }), err
}

func run(ctx context.Context, p *pipeline.Pipeline, limits Limits, chosen func(Index) bool) (result Result, err error) {
	due, err := dueIndexes(ctx, p, chosen)
	if err != nil || len(due) == 0 {
		return result, err
	}
	if result, err = rebuild(ctx, p, due, limits); err != nil {
		return result, err
	}
	_, err = measure(ctx, p)
	return result, err
}

func rebuild(ctx context.Context, p *pipeline.Pipeline, due []Index, limits Limits) (result Result, err error) {
	rebuilder, err := p.Target.Rebuilder(ctx, p.DB, limits.Patience)
	if err != nil || rebuilder == nil {
		return Result{Unfinished: true}, err
	}
	defer rebuilder.Close()

	bounded := ctx
	if limits.Time > 0 {
		var cancel context.CancelFunc
		bounded, cancel = context.WithTimeout(ctx, limits.Time)
		defer cancel()
	}
	for _, index := range due {
		if limits.Bytes > 0 && index.Bytes > limits.Bytes && !index.Leftover {
			result.Unfinished = true
			continue
		}
		err := rebuilder.Rebuild(bounded, index.Index)
		switch code := fault.Code(err); {
		case err == nil && index.Leftover:
			p.Log.Info("dropped the leftover of an interrupted reindex", "index", index.Name)
		case err == nil:
			p.Log.Info("reindexed", "index", index.Name, "bloat", index.Bloat)
			result.Rebuilt = append(result.Rebuilt, index.Name)
		case ctx.Err() == nil && (bounded.Err() != nil || code == pgerrcode.LockNotAvailable || code == pgerrcode.DeadlockDetected):
			p.Log.Info("a reindex is put off: it takes long, or an old transaction is in its way", "index", index.Name)
			result.Unfinished = true
			return result, nil
		default:
			return result, fault.WithRemedy(fmt.Errorf("rebuilding %s: %w", index.Name, err), "mend the index, or set `reindex: never`")
		}
	}
	return result, nil
}
