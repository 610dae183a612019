package preview

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/backlog"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// expire counts the rows that have expired, but for those that a pending change would write first.
func (w *walk) expire(ctx context.Context) error {
	if !w.Target.Expiring() {
		return nil
	}
	var keys []string
	err := pg.Read(ctx, w.DB, func(tx pgx.Tx) (err error) {
		keys, err = pg.Values[string](ctx, tx, w.Target.ExpiredKeys("now()")+" LIMIT $1", maxKeys)
		return err
	})
	if err != nil {
		return err
	}
	reader := w.Source
	defer func() { w.Source = reader }()
	w.Source = noRows{reader}
	for some := range slices.Chunk(slices.DeleteFunc(keys, w.keys.written), w.Config.Batch.Rows) {
		if _, err := w.try(ctx, &sqlc.Backlog{Kind: sqlc.KindExpiry}, backlog.Change{Selected: source.Selection{Keys: some}}); err != nil {
			return err
		}
	}
	return nil
}

// noRows reads every key as a delete.
type noRows struct{ source.Reader }

func (noRows) Read(_ context.Context, s source.Selection, _ func(func() error) error, each func(source.Row) error) error {
	for _, key := range s.Keys {
		if err := each(source.Row{Key: key}); err != nil {
			return err
		}
	}
	return nil
}
