package monitor

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/status"
	"github.com/georefresh/georefresh/sqlc"
)

var (
	stateUp     = gauge("georefresh_state_up", "1 if the pipeline's state could be read.")
	state       = gauge("georefresh_pipeline_state", "1 for the state that `status` shows, and 0 for the others.", "state")
	following   = gauge("georefresh_following", "1 while a run follows the source.")
	retrying    = gauge("georefresh_retrying_seconds", "For how long a step has been failing and retried.")
	activeRows  = gauge("georefresh_active_rows", "Active rows in the target.")
	deadLetters = gauge("georefresh_dead_letters", "Dead letters that wait.")
	queuedKeys  = gauge("georefresh_queued_keys", "Keys that were put off.")

	backpressure = gauge("georefresh_backpressure", "1 while the pipeline sheds or degrades.")
	unsnapped    = gauge("georefresh_unsnapped_rows", "Rows in the target that are yet to be snapped.")

	partitions   = gauge("georefresh_partitions", "Partitions of a partitioned target.")
	lateArrivals = gauge("georefresh_late_arrivals", "Late arrivals that wait.")

	lastSuccess = gauge("georefresh_last_success_timestamp_seconds", "When the last refresh began that applied all its changes.")
	lastBatch   = gauge("georefresh_last_batch_timestamp_seconds", "When the last batch was applied.")
	lastFile    = gauge("georefresh_last_file_timestamp_seconds", "When the last file was taken.")

	lastVerify = gauge("georefresh_last_verify_timestamp_seconds", "When the last verification ended.")
	drifting   = gauge("georefresh_drifting", "1 if the last verification left drift unmended.")
	driftKeys  = gauge("georefresh_drift_keys", "Keys that the last verification found to be wrong.", "kind")

	purgesPending = gauge("georefresh_purges_pending", "Batches that a cache has yet to get.", "cache")
	purgeLag      = gauge("georefresh_purge_lag_seconds", "Age of the oldest batch that a cache has yet to get.", "cache")

	slaLag  = gauge("georefresh_sla_lag_seconds", "The most lag that is allowed.")
	slaRun  = gauge("georefresh_sla_run_every_seconds", "The longest time without a run that is allowed.")
	slaFile = gauge("georefresh_sla_file_every_seconds", "The longest time without a file that is allowed.")
)

// readState reads the state schema, and nothing else.
func readState(ctx context.Context, r *pipeline.Runtime, out *samples) (err error) {
	defer func() { out.flag(stateUp, err == nil) }()
	s, p, err := status.Stored(ctx, r, out.pipeline.Name)
	if err != nil {
		return err
	}
	// First, or its absence beside the others would say that no file has come.
	if err := addLastFile(ctx, p, out); err != nil {
		return err
	}
	for _, name := range []string{status.Paused, status.Held, status.Failed, status.New, status.Loading, status.OK} {
		out.flag(state, s.State == name, name)
	}
	out.flag(following, s.Following)
	out.add(activeRows, float64(s.ActiveRows))
	out.add(deadLetters, float64(s.DeadLetters))
	out.add(queuedKeys, float64(s.QueuedKeys))
	pressure := cmp.Or(s.Backpressure, &status.Backpressure{})
	out.flag(backpressure, pressure.Active)
	out.add(unsnapped, float64(pressure.Unsnapped))
	out.time(lastSuccess, s.CaughtUpAt)
	out.time(lastBatch, s.LastBatchAt)
	partitioned := cmp.Or(s.Partitions, &status.Partitions{})
	out.add(partitions, float64(partitioned.Count))
	out.add(lateArrivals, float64(partitioned.LateArrivals))

	var longest time.Duration
	for _, retry := range s.Retrying {
		longest = max(longest, time.Since(retry.Since))
	}
	out.add(retrying, longest.Seconds())

	out.flag(drifting, s.Verification != nil && s.Verification.Drifting)
	if v := s.Verification; v != nil {
		out.time(lastVerify, &v.At)
		out.add(driftKeys, float64(v.Missing), "missing")
		out.add(driftKeys, float64(v.Extra), "extra")
		out.add(driftKeys, float64(v.Different), "different")
	}

	limits := out.pipeline.Limits(*cmp.Or(s.CaughtUpAt, new(time.Now())))
	out.limit(slaLag, limits.Lag)
	out.limit(slaRun, limits.RunEvery)
	out.limit(slaFile, limits.FileEvery)
	return addCaches(ctx, p, s.Caches, out)
}

func addLastFile(ctx context.Context, p *pipeline.Pipeline, out *samples) error {
	if !p.Defined() || p.Config.Source.Capture != config.CaptureFiles {
		return nil
	}
	at, err := sqlc.New(p.DB).LastDelivery(ctx, p.State.ID)
	if err == nil {
		out.time(lastFile, &at)
	} else if !errors.Is(err, pgx.ErrNoRows) {
		return err
	}
	return nil
}

func addCaches(ctx context.Context, p *pipeline.Pipeline, caches []status.Cache, out *samples) error {
	lags, err := purgeLags(ctx, p)
	if err != nil {
		return err
	}
	for _, c := range caches {
		out.add(purgesPending, float64(c.PurgesPending), c.Name)
		out.add(purgeLag, lags[c.Name].Seconds(), c.Name)
	}
	return nil
}

// purgeLags returns the lags by the caches' labels.
func purgeLags(ctx context.Context, p *pipeline.Pipeline) (map[string]time.Duration, error) {
	layers, err := p.Layers(ctx)
	if err != nil {
		return nil, err
	}
	lags := map[string]time.Duration{}
	for _, l := range layers {
		if l.State.ID == 0 || len(l.Tiles.Purge) == 0 {
			continue
		}
		rows, err := sqlc.New(l.DB).PurgeLags(ctx, l.State.ID, l.Caches())
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			lag := max(row.Lag, 0)
			if row.Pruned {
				lag = max(lag, p.Config.Retention)
			}
			lags[l.Label(row.Name)] = lag
		}
	}
	return lags, nil
}
