package table

import (
	"context"
	"time"
)

// A source that has just changed is asked often, and a quiet one ten times a second.
const (
	firstPoll = 10 * time.Millisecond
	lastPoll  = 100 * time.Millisecond
	// A costly look is followed by a rest this many times as long.
	restFactor = 4
)

// Poll returns once pending reports true. That is asked at once, and again only
// after some transaction on the server has ended, which takes no table to find out.
//
// A NOTIFY in the trigger would save the asking, but makes all transactions that
// send one commit in single file.
func (t *Table) Poll(ctx context.Context, pending func() (bool, error)) error {
	var seen string
	for pause := firstPoll; ; pause = min(pause+pause/4, lastPoll) {
		var now string
		if err := t.DB.QueryRow(ctx, "SELECT pg_current_snapshot()::text").Scan(&now); err != nil {
			return err
		}
		began := time.Now()
		if now != seen {
			if found, err := pending(); found || err != nil {
				return err
			}
			seen = now
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(pause, restFactor*time.Since(began))):
		}
	}
}
