package backlog

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// slowKeys is the most keys in a batch of the slow path.
const slowKeys = 100

// fromQueue makes a change of keys that were put off. The slow ones go first,
// since one of them may be what stands in another's way.
func fromQueue(ctx context.Context, p *pipeline.Pipeline) (Next, error) {
	return takeQueued(ctx, p, sqlc.New(p.DB).QueuedKeys)
}

func takeQueued(ctx context.Context, p *pipeline.Pipeline, queued func(ctx context.Context, pipeline int32, slow bool, most int32) ([]string, error)) (Next, error) {
	slow := true
	keys, err := queued(ctx, p.State.ID, slow, int32(min(slowKeys, p.Config.Batch.Rows)))
	if err == nil && len(keys) == 0 {
		slow = false
		keys, err = queued(ctx, p.State.ID, slow, int32(p.Config.Batch.Rows))
	}
	if err != nil || len(keys) == 0 {
		return Next{CaughtUp: err == nil}, err
	}
	n, err := p.Source.Fit(ctx, keys, p.Config.Batch.Bytes)
	if err != nil {
		return Next{}, err
	}
	backlog, err := newBacklog(ctx, p, sqlc.KindQueue)
	if err != nil {
		return Next{}, err
	}

	next := Next{Keys: n}
	err = pg.Write(ctx, p.DB, func(tx pgx.Tx) (err error) {
		q := sqlc.New(tx)
		if backlog.ID, err = store(ctx, q, backlog); err != nil {
			return err
		}
		next.Change, err = q.AddChange(ctx, sqlc.AddChangeParams{BacklogID: backlog.ID, Keys: keys[:n], Size: int32(n), Slow: slow})
		return err
	})
	return next, err
}
