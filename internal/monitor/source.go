package monitor

import (
	"context"
	"errors"
	"time"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/status"
)

var (
	sourceUp    = gauge("georefresh_source_up", "1 if the lag could be measured.")
	lagRows     = gauge("georefresh_lag_rows", "Changes that wait in the source.")
	lagSeconds  = gauge("georefresh_lag_seconds", "For how long the oldest of them has waited.")
	auditBytes  = gauge("georefresh_audit_table_bytes", "Size of the audit tables that the pipeline reads.")
	retainedWAL = gauge("georefresh_retained_wal_bytes", "Write-ahead log that the source keeps for the pipeline's slot.")
)

func readSource(ctx context.Context, r *pipeline.Runtime, out *samples) error {
	p, found := find(ctx, r, out.pipeline.Name)
	if !found {
		return nil
	}
	// These are apart from the lag, since they matter most when that cannot be counted.
	var auditErr, walErr error
	if c, is := p.Capture.(source.Auditor); is {
		var bytes int64
		if bytes, auditErr = c.AuditBytes(ctx); auditErr == nil {
			out.add(auditBytes, float64(bytes))
		}
	}
	if c, is := p.Capture.(source.Retainer); is {
		var bytes int64
		if bytes, walErr = c.RetainedWAL(ctx); walErr == nil {
			out.add(retainedWAL, float64(bytes))
		}
	}

	lag, unknown := status.MeasureLag(ctx, p)
	if unknown == status.CheckpointMoved { // which says nothing against the source
		if p, found = find(ctx, r, out.pipeline.Name); !found {
			return nil
		}
		lag, unknown = status.MeasureLag(ctx, p)
	}
	if out.flag(sourceUp, lag != nil); lag == nil {
		return errors.New(unknown)
	}
	out.add(lagRows, float64(lag.Changes))
	out.add(lagSeconds, waited(*lag, p.State.CaughtUpAt))
	return errors.Join(auditErr, walErr)
}

// waited returns the seconds for which the oldest change has been there to take. Its own
// time may be unknown, or far earlier, as that of a file which was copied with its date.
func waited(lag status.Lag, caughtUp *time.Time) float64 {
	if lag.Changes == 0 {
		return 0
	} else if caughtUp == nil {
		return lag.Seconds
	}
	atMost := max(time.Since(*caughtUp).Seconds(), 0)
	if lag.Seconds == 0 {
		return atMost
	}
	return min(lag.Seconds, atMost)
}

// find loads a pipeline that has run. Where the state cannot be read, readState says so.
func find(ctx context.Context, r *pipeline.Runtime, name string) (p *pipeline.Pipeline, found bool) {
	p, err := r.Find(ctx, name)
	return p, err == nil && p.Defined()
}
