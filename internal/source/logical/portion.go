package logical

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
)

// These bound a worker's memory, however large a transaction is.
const (
	portionKeys  = 20_000
	portionBytes = 4 << 20
)

// portion is a stretch of the log.
type portion struct {
	// Of these, the first may have begun in an earlier portion and the last may go on.
	transactions []transaction
	keys, bytes  int
	reached      pglogrepl.LSN
	// gap is set where it had changes whose keys cannot be told.
	gap *source.GapError
}

// transaction is the keys that one has changed, or some of them.
type transaction struct {
	commit
	xid  uint32
	keys []key
	// continued is set where an earlier portion had keys of it, and ended where no later one has.
	continued, ended bool
	// spooled is set for one that the server sends again.
	spooled bool
}

// key has each column's value as its type prints it, and nil for NULL.
type key []*string

func (k key) equals(other key) bool {
	return slices.EqualFunc(k, other, func(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b })
}

func (p *portion) count(k key) {
	p.keys++
	for _, value := range k {
		if value != nil {
			p.bytes += len(*value)
		}
	}
}

func (p *portion) isFull() bool { return p.keys >= portionKeys || p.bytes >= portionBytes }

// spell returns the keys of all the portion's transactions, in order, as [pg.Key] has
// them. The server does it, since a type's cast to text is not always what it prints.
// Keys that no longer fit their types make a gap, and leave the portion without any.
func (c *Capture) spell(ctx context.Context, p *portion) (keys []string, err error) {
	if p.keys == 0 {
		return nil, nil
	}
	columns := make([]any, len(c.Key()))
	for i := range columns {
		values := make([]*string, 0, p.keys)
		for _, t := range p.transactions {
			for _, k := range t.keys {
				values = append(values, k[i])
			}
		}
		columns[i] = values
	}
	query := fmt.Sprintf("SELECT %s FROM (SELECT %s) t", c.Key().Text("t"), pg.List(c.Key(), func(i int, column pg.Column) string {
		return fmt.Sprintf("unnest($%d::text[])::%s AS %s", i+1, column.KeyType(), pg.Name(column.Name))
	}))
	err = pg.Read(ctx, c.DB, func(tx pgx.Tx) (err error) {
		keys, err = pg.Values[string](ctx, tx, query, columns...)
		return err
	})
	if fault.OfRow(err) {
		p.gap = &source.GapError{Routine: true, Cause: fmt.Sprintf("%s was written under a key that its type no longer allows", c.Layout.Source)}
		p.transactions, err = nil, nil
	}
	return keys, err
}
