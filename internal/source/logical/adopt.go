package logical

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/source/spool"
	"github.com/georefresh/georefresh/internal/source/table"
)

// adopt spools the keys of the rows that new parts had before they were
// published. The position remembers them, so that it is done once.
func (c *Capture) adopt(ctx context.Context, s survey) error {
	fresh := s.unadopted()
	if len(fresh) == 0 {
		return nil
	}
	err := c.keysWithin(ctx, fresh, func(keys []string) error {
		_, err := c.update(ctx, func(w *spool.Writer, _ *position) error { return w.Append(ctx, keys, time.Now()) })
		return err
	})
	if err != nil {
		return err
	}
	_, err = c.update(ctx, func(_ *spool.Writer, at *position) error {
		at.Adopted = nil
		for _, part := range s.added {
			at.Adopted = append(at.Adopted, part.Stamp)
		}
		return nil
	})
	return err
}

func (s survey) unadopted() []table.Part {
	return slices.DeleteFunc(slices.Clone(s.added), func(part table.Part) bool { return slices.Contains(s.position.Adopted, part.Stamp) })
}

// keysWithin passes on the keys of all rows in some parts, a portion at a time.
func (c *Capture) keysWithin(ctx context.Context, parts []table.Part, each func([]string) error) error {
	if len(parts) == 0 {
		return nil
	}
	return c.Snapshot(ctx, func(tx pgx.Tx) error {
		var key string
		var keys []string
		for _, part := range parts {
			within, err := table.Within(ctx, tx, part.OID)
			if err != nil {
				return err
			}
			rows, _ := tx.Query(ctx, fmt.Sprintf("SELECT %s FROM %s t WHERE %s", c.Key().Text("t"), c.Name(), within))
			_, err = pgx.ForEachRow(rows, []any{&key}, func() error {
				if keys = append(keys, key); len(keys) < portionKeys {
					return nil
				}
				defer func() { keys = keys[:0] }()
				return each(keys)
			})
			if err != nil {
				return c.Explain(err)
			}
		}
		return each(keys)
	})
}
