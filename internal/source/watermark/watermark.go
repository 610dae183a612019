// Package watermark captures a table's changes by a column that rises with
// each write: a timestamp or an integer. It needs only the right to read.
//
// Such values are not in commit order, so a cursor alone would skip the rows of
// a slow transaction. Each pass therefore starts again from a floor, below which
// no row can still appear, and leaves out the row versions that the last pass
// must have seen.
package watermark

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/spool"
	"github.com/georefresh/georefresh/internal/source/table"
)

// Capture is a [source.Capture].
type Capture struct {
	*table.Table
	state *pgxpool.Pool
	spool *spool.Spool
}

// New returns the capture of a table.
func New(env source.Env, t *table.Table) *Capture {
	return &Capture{Table: t, state: env.State, spool: spool.New(env, Footprint, t)}
}

// position is the checkpoint.
type position struct {
	State table.State `json:"state"`
	Floor floor       `json:"floor"`
	// Seen is a transaction ID. All rows that older transactions wrote above the floor have been read.
	Seen uint64 `json:"seen"`
	// Newest is the highest value met so far, while the server that started at Booted ran.
	Newest *int64 `json:"newest,omitempty"`
	Booted int64  `json:"booted"`
	// Digest stands in for Seen where the source is no table, and so has no transaction IDs.
	// It sums up the rows above the floor as they were before the last pass read them.
	Digest string `json:"digest,omitempty"`
	// Pass is the backlog under way, if any, and Spooled the rest of its keys. Workers that keep a
	// cursor under "pass" do not know these, nor we theirs; either then begins the pass again.
	Pass    *pass        `json:"listed,omitempty"`
	Spooled spool.Cursor `json:"spooled,omitzero"`
}

// pass is one reading of the rows above the floor, and of those that have no value.
type pass struct {
	// XMin is that of the snapshot at its start.
	XMin uint64 `json:"xmin"`
	// Floor and Digest take effect once the pass is through.
	Floor  floor  `json:"floor"`
	Digest string `json:"digest,omitempty"`
}

func decode(at source.Checkpoint) (p position, err error) {
	err = json.Unmarshal(at, &p)
	return p, err
}

// column is the watermark column. Its values are handled as integers, which for
// a timestamp are microseconds since 1970.
type column struct {
	pg.Column
	lookback time.Duration
}

const (
	timestampTZ = "timestamp with time zone"
	timestamp   = "timestamp without time zone"
)

func (c *Capture) column(ctx context.Context, db pg.DB, relation uint32) (column, error) {
	columns, err := c.columns(ctx, db, relation)
	if err != nil {
		return column{}, err
	}
	settings := c.Pipeline.Source
	found, ok := pg.Find(columns, settings.UpdatedAt)
	if !ok {
		return column{}, fault.Permanentf("correct source.updated_at", "the source table %s has no column %q", c.Layout.Source, settings.UpdatedAt)
	}
	w := column{Column: found}
	if !w.IsInteger() && w.Bare != timestampTZ && w.Bare != timestamp {
		return w, fault.Permanentf("name a timestamp or an increasing integer as source.updated_at",
			"the column %q of %s is %s", w.Name, c.Layout.Source, w.Type)
	}
	if settings.Lookback != nil {
		w.lookback = *settings.Lookback
	} else if !w.IsInteger() {
		w.lookback = time.Minute
	}
	return w, nil
}

func (w column) sql() string { return "t." + pg.Name(w.Name) }

// now is the SQL for the present time, as the column would hold it.
func (w column) now() string {
	if w.Bare == timestamp { // its default writes the server's local time
		return "(statement_timestamp() AT TIME ZONE (SELECT reset_val FROM pg_settings WHERE name = 'TimeZone'))"
	}
	return "statement_timestamp()"
}

// literal is the SQL for one of the column's values.
func (w column) literal(value int64) string {
	if w.IsInteger() {
		return strconv.FormatInt(value, 10)
	}
	return pg.Literal(time.UnixMicro(value).UTC().Format("2006-01-02 15:04:05.999999")) + "::" + w.Bare
}

// Start implements [source.Capture].
func (c *Capture) Start(ctx context.Context) (source.Checkpoint, error) {
	var p position
	if err := c.observe(ctx, &p); err != nil {
		return nil, err
	}
	// A table that was loaded in one statement has all its rows at the floor, and the
	// first refresh would look through them. With so short a lookback, it can be waited out.
	if sample, lookback := p.Pass.Floor.Sample, c.Pipeline.Source.Lookback; sample != nil && sample.Bound.Exclusive && lookback != nil && *lookback <= clockSlack {
		p.finish()
		if err := sleep(ctx, clockSlack); err != nil {
			return nil, err
		}
		if err := c.observe(ctx, &p); err != nil {
			return nil, err
		}
	}
	// Without a floor, each refresh would look through the whole table. Most
	// transactions are short, so it is worth a moment's wait to get one.
	first := p.Pass
	for deadline := time.Now().Add(2 * time.Second); len(first.Floor.Marks) > 0 && time.Now().Before(deadline); {
		if err := sleep(ctx, 50*time.Millisecond); err != nil {
			return nil, err
		}
		open, err := openTransactions(ctx, c.DB)
		if err != nil {
			return nil, err
		}
		first.Floor.settle(open)
	}
	if _, err := c.sumUp(ctx, &p); err != nil { // the floor may have risen
		return nil, err
	}
	p.finish() // the baseline stands in for this pass
	return json.Marshal(p)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// finish ends the pass.
func (p *position) finish() {
	p.Floor, p.Seen, p.Digest, p.Pass = p.Pass.Floor, p.Pass.XMin, p.Pass.Digest, nil
}

// Verify implements [source.Capture].
func (c *Capture) Verify(ctx context.Context, at source.Checkpoint) error {
	p, err := decode(at)
	if err != nil {
		return err
	}
	return c.Snapshot(ctx, func(tx pgx.Tx) error {
		_, err := c.verify(ctx, tx, &p)
		return err
	})
}

// verify brings p up to the table's present state.
func (c *Capture) verify(ctx context.Context, tx pgx.Tx, p *position) (column, error) {
	state, err := c.State(ctx, tx)
	if err != nil {
		return column{}, err
	}
	added, err := c.Since(p.State, state)
	if err != nil {
		return column{}, err
	}
	w, err := c.column(ctx, tx, state.Table)
	if err != nil {
		return w, err
	}
	if err := c.adopt(ctx, tx, *p, w, added); err != nil {
		return w, err
	}
	if state.NextXID-p.Seen > 1<<30 { // too far back to compare with a row's 32-bit xmin
		p.Seen = 0
	}
	p.State = state
	return w, nil
}

// adopt takes in partitions that may have had rows before they were attached.
func (c *Capture) adopt(ctx context.Context, tx pgx.Tx, p position, w column, added []table.Part) error {
	for _, part := range added {
		within, err := table.Within(ctx, tx, part.OID)
		if err != nil {
			return err
		}
		// A pass that is under way has listed none of its rows.
		skipped := "true"
		if p.Pass == nil {
			skipped = fmt.Sprintf("(%s AND %s) IS NOT TRUE", p.Floor.Bound.above(w), c.writtenSince(p.Seen))
		}
		var old bool
		if err := tx.QueryRow(ctx, fmt.Sprintf("SELECT EXISTS (SELECT FROM %s t WHERE %s AND %s)", c.Name(), within, skipped)).Scan(&old); err != nil {
			return err
		} else if old {
			return &source.GapError{Routine: true, Cause: fmt.Sprintf("the partition %s came with rows of its own", part.Name)}
		}
	}
	return nil
}

// Rereads implements [source.Capture].
func (c *Capture) Rereads() bool { return true }

// Setup implements [source.Capture]. There is nothing to set up, but the column is checked.
func (c *Capture) Setup(ctx context.Context) ([]string, error) {
	state, err := c.State(ctx, c.DB)
	if err == nil {
		_, err = c.column(ctx, c.DB, state.Table)
	}
	return nil, err
}

// Install implements [source.Capture].
func (c *Capture) Install(ctx context.Context) error {
	_, err := c.Setup(ctx)
	return err
}

// Grants implements [source.Capture].
func (c *Capture) Grants(string) []string { return nil }
