// Package status reports on pipelines: how they stand, their batches and their
// dead letters. It changes nothing, and needs no Temporal.
//
// The JSON of its types is what the commands print.
package status

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// The states of a pipeline. Where several fit, the first here is given.
const (
	Paused  = "paused"
	Held    = "held"    // a change waits for a decision
	Failed  = "failed"  // no run has succeeded since one failed
	New     = "new"     // it has not run yet
	Loading = "loading" // its baseline is due or under way
	OK      = "ok"
)

// Pipeline is how one pipeline stands.
type Pipeline struct {
	Name   string `json:"pipeline"`
	State  string `json:"state"`
	Source string `json:"source"`
	Target string `json:"target"`
	// Upstream and Downstream name the pipelines that feed this one directly, and those that it feeds.
	Upstream   []string `json:"upstream"`
	Downstream []string `json:"downstream"`
	// Following is set while a run follows the source.
	Following bool `json:"following"`
	// BaselineDue says why the whole source is to be read, if it is.
	BaselineDue string `json:"baseline_due,omitempty"`

	// Lag is nil before the first run, and where LagUnknown says why.
	Lag        *Lag            `json:"lag"`
	LagUnknown string          `json:"lag_unknown,omitempty"`
	Checkpoint json.RawMessage `json:"checkpoint"`
	// CaughtUpAt is a time before which every change has been applied.
	CaughtUpAt *time.Time `json:"caught_up_at"`

	LastBatch   int64      `json:"last_batch"`
	LastBatchAt *time.Time `json:"last_batch_at"`
	ActiveRows  int64      `json:"active_rows"`
	Checksum    string     `json:"checksum"`
	DeadLetters int64      `json:"dead_letters"`
	QueuedKeys  int64      `json:"queued_keys"`
	Holds       []Hold     `json:"holds"`
	// NewColumns are in the source and not in the target. Nobody is asked about RejectedColumns.
	NewColumns      []NewColumn `json:"new_columns"`
	RejectedColumns []string    `json:"rejected_columns"`
	// PurgesPending adds up those of the Caches.
	PurgesPending int64    `json:"purges_pending"`
	Caches        []Cache  `json:"caches"`
	Failure       *Failure `json:"failure"`
	Retrying      []Retry  `json:"retrying"`
	// Backpressure is nil for a pipeline that only buffers.
	Backpressure *Backpressure `json:"backpressure,omitempty"`
	// Verification is nil until the pipeline has been verified.
	Verification *Verification `json:"verification"`
	// Maintenance is nil until Maintain has run.
	Maintenance *Maintenance `json:"maintenance"`
	// Partitions is nil unless the target has target.partition.
	Partitions *Partitions `json:"partitions,omitempty"`
}

// Cache is how far one cache is behind.
type Cache struct {
	// Name is LAYER/NAME for a cache of a rollup's layer.
	Name string `json:"name"`
	// PurgesPending counts the batches that it has yet to get.
	PurgesPending int64   `json:"purges_pending"`
	LastFailure   *string `json:"last_failure"`
}

// Failure is the fault that ended the last run to fail.
type Failure struct {
	Message string    `json:"message"`
	At      time.Time `json:"at"`
}

// Of returns how a pipeline of the configuration stands. A source that does not
// answer is no error.
func Of(ctx context.Context, r *pipeline.Runtime, name string) (Pipeline, error) {
	s, p, err := Stored(ctx, r, name)
	if err != nil {
		return Pipeline{}, err
	}
	if p.Defined() {
		var both sync.WaitGroup // so that the waits for a source that is down do not add up
		both.Go(func() { s.readColumns(ctx, p) })
		s.Lag, s.LagUnknown = MeasureLag(ctx, p)
		both.Wait()
	}
	return s, ctx.Err()
}

// Stored is [Of] without what only the source can tell. It also returns the pipeline that it has loaded.
func Stored(ctx context.Context, r *pipeline.Runtime, name string) (Pipeline, *pipeline.Pipeline, error) {
	p, err := r.Find(ctx, name)
	if errors.Is(err, pipeline.ErrNoState) {
		p = &pipeline.Pipeline{DB: r.DB}
		p.Config, err = r.Config().Pipeline(name)
	}
	if err != nil {
		return Pipeline{}, nil, err
	}
	s := Pipeline{
		Name: name, Source: p.Config.Source.String(), Target: p.Config.Target.Table.String(),
		Upstream: r.Config().Upstream(name), Downstream: r.Config().Downstream(name),
		Checkpoint: p.State.Checkpoint, CaughtUpAt: utc(p.State.CaughtUpAt), LastBatch: p.State.LastBatch,
		ActiveRows: p.State.ActiveRows, Checksum: checksum(p.State.Checksum), Holds: []Hold{}, Caches: []Cache{},
		NewColumns: []NewColumn{}, RejectedColumns: []string{}, Retrying: []Retry{},
	}
	if err := s.readCaches(ctx, p); err != nil {
		return Pipeline{}, nil, err
	}
	if p.State.ID != 0 {
		if err := s.readState(ctx, p); err != nil {
			return Pipeline{}, nil, err
		}
	}
	if p.Defined() {
		s.BaselineDue = p.State.BaselineReason
	}
	s.State = s.sumUp(p)
	return s, p, nil
}

func (s *Pipeline) sumUp(p *pipeline.Pipeline) string {
	undecided := false
	for _, h := range s.Holds {
		undecided = undecided || h.Decision == nil
	}
	switch {
	case p.State.Paused:
		return Paused
	case undecided:
		return Held
	case s.Failure != nil:
		return Failed
	case !p.Defined():
		return New
	case p.State.Baseline != sqlc.BaselineDone:
		return Loading
	}
	return OK
}

// checksum is text, since many readers of JSON would round a number of 64 bits.
func checksum(sum int64) string { return fmt.Sprintf("%016x", uint64(sum)) }

func utc(t *time.Time) *time.Time {
	if t == nil {
		return nil
	}
	return new(t.UTC())
}
