package trigger

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/table"
)

// A page reads at most this many audit rows for each key that it may hold, so
// that a few keys written very often still make a bounded step.
const rowsPerKey = 20

// unseen is a query of the audit rows that the snapshot $1 could not see: those
// of the transactions that were open then, and of those that began later. Each
// half is a range of the index. It adds a condition and a tail to both.
func (c *Capture) unseen(condition, tail string) string {
	half := "(SELECT * FROM " + c.audit() + " WHERE %s AND " + condition + " " + tail + ")"
	return fmt.Sprintf(half, "xid = ANY (ARRAY(SELECT pg_snapshot_xip($1::text::pg_snapshot)))") +
		" UNION ALL " + fmt.Sprintf(half, "xid >= pg_snapshot_xmax($1::text::pg_snapshot)")
}

// Detect implements [source.Capture].
func (c *Capture) Detect(ctx context.Context, at source.Checkpoint, limit config.Batch) (source.Page, error) {
	p, err := decode(at)
	if err != nil {
		return source.Page{}, err
	}
	p, added, err := c.verify(ctx, p)
	if err != nil {
		return source.Page{}, err
	}
	if err := c.adopt(ctx, added); err != nil {
		return source.Page{}, err
	}

	opening := p.Window == nil
	page, err := c.nextPage(ctx, &p, limit)
	if err != nil || opening && len(page.Keys) == 0 && len(added) == 0 {
		return page, err
	}
	if opening {
		if p.Tick, err = c.tick(ctx); err != nil {
			return page, err
		}
	}
	if !page.More {
		p.Done, p.Window = p.Window.Snapshot, nil
	}
	page.Next, err = json.Marshal(p)
	return page, err
}

// nextPage reads a page of the window under way, or else of a new one.
func (c *Capture) nextPage(ctx context.Context, p *position, limit config.Batch) (page source.Page, err error) {
	err = c.Snapshot(ctx, func(tx pgx.Tx) (err error) {
		if p.Window == nil {
			p.Window = &window{}
			if err := tx.QueryRow(ctx, "SELECT pg_current_snapshot()::text").Scan(&p.Window.Snapshot); err != nil {
				return err
			}
		}
		page, err = c.page(ctx, tx, p, limit)
		return err
	})
	return page, err
}

// page reads the window's next distinct keys, and moves its cursor past them.
func (c *Capture) page(ctx context.Context, tx pgx.Tx, p *position, limit config.Batch) (page source.Page, err error) {
	type entry struct {
		XID, Seq int64
		Key      string
	}
	query := "SELECT a.xid::text::bigint, a.seq, a.key FROM (" + c.unseen(`
		(xid, seq) > ($3::bigint::text::xid8, $4) AND xid < pg_snapshot_xmax($2::text::pg_snapshot)
		AND xid NOT IN (SELECT pg_snapshot_xip($2::text::pg_snapshot))`, "ORDER BY xid, seq LIMIT $5") + ") a ORDER BY a.xid, a.seq LIMIT $5"

	seen := map[string]bool{}
	var before []window // the cursor before each key's first entry
	for round := 0; !page.More; round++ {
		entries, err := pg.Structs[entry](ctx, tx, query, p.Done, p.Window.Snapshot, p.Window.XID, p.Window.Seq, limit.Rows+1)
		if err != nil {
			return page, err
		}
		for _, e := range entries {
			if e.Key == "" {
				return page, &source.GapError{Routine: true, Cause: fmt.Sprintf("%s was written while a key column had another name", c.Layout.Source)}
			}
			if !seen[e.Key] {
				if page.More = len(page.Keys) == limit.Rows; page.More {
					break
				}
				seen[e.Key] = true
				page.Keys, before = append(page.Keys, e.Key), append(before, *p.Window)
			}
			p.Window.XID, p.Window.Seq = e.XID, e.Seq
		}
		if len(entries) <= limit.Rows {
			break
		}
		page.More = page.More || round+1 == rowsPerKey
	}

	n, err := c.FitIn(ctx, tx, page.Keys, limit.Bytes)
	if err == nil && n < len(page.Keys) {
		page.Keys, page.More, *p.Window = page.Keys[:n], true, before[n]
	}
	return page, err
}

// adopt audits the rows that new partitions may have had before they were
// attached. The reader's row remembers them, so that it is done once.
func (c *Capture) adopt(ctx context.Context, added []table.Part) error {
	if len(added) == 0 {
		return nil
	}
	return pg.Write(ctx, c.DB, func(tx pgx.Tx) error {
		var done, now []string
		if err := tx.QueryRow(ctx, "SELECT adopted FROM "+c.readers()+" WHERE reader = $1 FOR UPDATE", c.reader).Scan(&done); err != nil {
			return err
		}
		for _, part := range added {
			if now = append(now, part.Stamp); slices.Contains(done, part.Stamp) {
				continue
			}
			within, err := table.Within(ctx, tx, part.OID)
			if err != nil {
				return err
			}
			_, err = tx.Exec(ctx, fmt.Sprintf("INSERT INTO %s (key) SELECT %s FROM %s t WHERE %s", c.audit(), c.Key().Text("t"), c.Name(), within))
			if err != nil {
				return err
			}
		}
		_, err := tx.Exec(ctx, "UPDATE "+c.readers()+" SET adopted = $2 WHERE reader = $1", c.reader, now)
		return err
	})
}

// Lag implements [source.Capture].
func (c *Capture) Lag(ctx context.Context, at source.Checkpoint, limit int64) (lag source.Lag, err error) {
	pending, args, err := c.pending(at)
	if err != nil {
		return lag, err
	}
	err = c.DB.QueryRow(ctx, fmt.Sprintf(
		"SELECT count(*), coalesce(now() - min(written_at), '0') FROM (SELECT * FROM (%s) a LIMIT %d) a", pending, limit),
		args...).Scan(&lag.Changes, &lag.Age)
	return lag, err
}

// Vanishing implements [source.Capture].
func (c *Capture) Vanishing(ctx context.Context, at source.Checkpoint, each func([]string) error) error {
	pending, args, err := c.pending(at)
	if err != nil {
		return err
	}
	return c.Table.Vanishing(ctx, "SELECT DISTINCT key FROM ("+pending+") a WHERE key <> ''", args, each)
}

// pending is a query of all audit rows after the checkpoint.
func (c *Capture) pending(at source.Checkpoint) (query string, args []any, err error) {
	p, err := decode(at)
	if err != nil || p.Window == nil {
		return c.unseen("true", ""), []any{p.Done}, err
	}
	return c.unseen("((xid, seq) > ($3::bigint::text::xid8, $4) OR NOT pg_visible_in_snapshot(xid, $2::text::pg_snapshot))", ""),
		[]any{p.Done, p.Window.Snapshot, p.Window.XID, p.Window.Seq}, nil
}
