package rollback

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// sizeSQL is the size of the row that the version v has kept.
const sizeSQL = "coalesce(octet_length(v.old_vals::text), 0)::bigint + coalesce(octet_length(v.old_geom), 0)"

// cutWritten makes changes of the keys that were written after the aim, up to a batch.
// Of the spellings that a key has had, it takes that of the version to restore.
func (w *walk) cutWritten(ctx context.Context, through int64) error {
	return w.cut(ctx, false, fmt.Sprintf(`
		SELECT DISTINCT ON (%[1]s) v.key, v.batch, %[2]s AS size FROM georefresh.version v
		WHERE v.pipeline_id = $1 AND v.batch > $2 AND v.batch <= $3 ORDER BY %[1]s, v.batch`, w.Layout.Key.Typed("v.key"), sizeSQL), through)
}

// cutBlocked makes new changes of the keys that were blocked. In the last round, those that still are become dead letters.
func (w *walk) cutBlocked(ctx context.Context, last bool) error {
	err := w.cut(ctx, last, fmt.Sprintf(`
		SELECT k.key, v.batch, %s AS size FROM georefresh.change c, unnest(c.keys) k(key) LEFT JOIN %s v ON true
		WHERE c.backlog_id = $3`, sizeSQL, firstVersion), w.Backlog)
	if err != nil {
		return err
	}
	return w.q.DropBlocked(ctx, w.Backlog)
}

// cut stores the keys of a query as changes of one batch each. The latest writes are undone
// first, which is the order in which rows are least in each other's way.
func (w *walk) cut(ctx context.Context, last bool, query string, arg int64) error {
	_, err := w.tx.Exec(ctx, "DECLARE undone NO SCROLL CURSOR FOR SELECT key, coalesce(size, 0) FROM ("+query+") v ORDER BY batch DESC, "+
		w.Layout.Key.Typed("key"), w.PipelineID, w.Aim, arg)
	if err != nil {
		return err
	}
	type row struct {
		Key  string
		Size int64
	}
	limit := w.Config.UndoBatch()
	var rows []row
	for {
		more, err := pg.Structs[row](ctx, w.tx, fmt.Sprintf("FETCH %d FROM undone", limit.Rows-len(rows)), pgx.QueryExecModeDescribeExec)
		if err != nil {
			return err
		}
		if rows = append(rows, more...); len(rows) == 0 {
			return pg.ExecAll(ctx, w.tx, "CLOSE undone")
		}
		var keys []string
		for room := limit.Bytes; len(rows) > 0; rows = rows[1:] {
			if room -= config.Bytes(rows[0].Size); room < 0 && len(keys) > 0 {
				break
			}
			keys = append(keys, rows[0].Key)
		}
		if _, err := w.q.AddChange(ctx, sqlc.AddChangeParams{BacklogID: w.Backlog, Keys: keys, Size: int32(len(keys)), Slow: last}); err != nil {
			return err
		}
	}
}
