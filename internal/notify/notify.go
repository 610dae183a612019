// Package notify tells Slack, PagerDuty and webhooks once when a pipeline fails, is
// held or drifts, and once when that is over.
//
// It reads those conditions from the state schema, and keeps there what each channel
// has been told. So it takes no part in a run, and any number of workers may be at it.
package notify

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/sqlc"
)

const (
	lookEvery = time.Second
	// leaseTerm outlasts a request, and is how long a worker that has died keeps a message waiting.
	leaseTerm = 2 * requestTimeout
	// keepFor is how long after its end a channel that is down, or no longer configured, may yet hear of an incident.
	keepFor = 7 * 24 * time.Hour
	// schemaVersion is the migration that made the table of notices.
	schemaVersion = 10
)

// Run sends notifications until ctx ends. file gives the configuration as it is now.
func Run(ctx context.Context, db *pgxpool.Pool, file func() *config.Config, log *slog.Logger) {
	n := &notifier{db: db, log: log}
	defer n.sending.Wait()
	for failing := false; ; {
		err := n.round(ctx, file().Notify)
		if err != nil && !failing && ctx.Err() == nil {
			log.Warn("notifications wait for the database", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-time.After(lookEvery):
		}
	}
}

type notifier struct {
	db  *pgxpool.Pool
	log *slog.Logger

	hasSchema bool
	sending   sync.WaitGroup
	busy      sync.Map // the names of the channels that are being told
}

// round notes what has changed, and starts to tell the channels. Each has a goroutine, so that none waits for another.
func (n *notifier) round(ctx context.Context, channels []config.Channel) error {
	if len(channels) == 0 {
		return nil
	}
	if !n.hasSchema {
		version, err := sqlc.Version(ctx, n.db)
		if n.hasSchema = version >= schemaVersion; !n.hasSchema {
			return err
		}
	}
	wanted := map[string]any{}
	for _, ch := range channels {
		wanted[ch.Name] = map[string][]string{"pipelines": ch.Pipelines, "events": ch.Events}
	}
	text, _ := json.Marshal(wanted) // plain data
	due, err := sqlc.New(n.db).NoteTroubles(ctx, text, keepFor)
	n.hasSchema = err == nil

	for _, ch := range channels {
		if !slices.Contains(due, ch.Name) {
			continue
		}
		if _, busy := n.busy.LoadOrStore(ch.Name, true); !busy {
			n.sending.Go(func() {
				defer n.busy.Delete(ch.Name)
				n.drain(ctx, ch)
			})
		}
	}
	return err
}

// drain tells a channel all that is due, up to the first failure.
func (n *notifier) drain(ctx context.Context, ch config.Channel) {
	for ctx.Err() == nil {
		if err := n.tellNext(ctx, ch); errors.Is(err, pgx.ErrNoRows) {
			return
		} else if err != nil {
			n.log.Warn("a notification is put off", "channel", ch.Name, "error", err)
			return
		}
	}
}

func (n *notifier) tellNext(ctx context.Context, ch config.Channel) error {
	// A worker that stops sees this message through, or else the next would send it again.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTerm)
	defer cancel()
	q := sqlc.New(n.db)
	notice, err := q.LeaseNotice(ctx, leaseTerm, ch.Name, ch.Pipelines)
	if err != nil {
		return err
	}
	e := eventOf(notice)
	if wait, err := post(ctx, ch.URL, kinds[ch.Type](ch, e), int(notice.Attempts)); err != nil {
		return errors.Join(err, q.PutOffNotice(ctx, wait, notice.Incident))
	}
	n.log.Info("notification sent", "channel", ch.Name, "pipeline", e.Pipeline, "event", e.Event, "condition", e.Condition)
	if notice.Told {
		return q.DeleteNotice(ctx, notice.Incident)
	}
	return q.MarkTold(ctx, notice.Incident)
}
