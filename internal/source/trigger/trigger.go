// Package trigger captures a table's changes in an audit table, which a row
// trigger fills with the keys that were written.
//
// The checkpoint is a snapshot of the source. The changes after it are the
// audit rows that it could not see, whatever order their transactions began or
// committed in. All pipelines that read a table by the same key share one
// trigger, and each keeps its place in a table of readers.
package trigger

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/table"
)

// Capture is a [source.Capture].
type Capture struct {
	*table.Table
	reader string // this pipeline, among those that share the audit table
	name   string // of the audit table and of its function
}

var awkward = regexp.MustCompile(`[^a-z0-9]+`)

// New returns the capture of a table for one reader.
func New(t *table.Table, reader string) *Capture {
	// The name follows from the configuration alone, so that a DBA can set the
	// capture up before the pipeline first runs.
	hint := awkward.ReplaceAllString(strings.ToLower(t.Layout.Source.Name), "_")
	sum := sha256.Sum256([]byte(t.Name() + t.Key().Columns("")))
	return &Capture{Table: t, reader: reader, name: fmt.Sprintf("audit_%.30s_%x", hint, sum[:4])}
}

func (c *Capture) audit() string   { return pg.Name("georefresh", c.name) }
func (c *Capture) readers() string { return pg.Name("georefresh", c.name+"_readers") }
func (c *Capture) trigger() string { return "georefresh_" + c.name }

// position is the checkpoint.
type position struct {
	State table.State `json:"state"`
	// Triggers changes whenever a part's trigger is dropped, disabled or enabled.
	Triggers map[uint32]string `json:"triggers"`
	// Done sees the transactions whose changes are all applied.
	Done string `json:"done"`
	// Tick is what the reader's counter in the source stood at when this was made.
	// A counter that is lower gives a restored source away.
	Tick int64 `json:"tick"`
	// Window is the backlog under way, if any.
	Window *window `json:"window,omitempty"`
}

// window is the transactions that Snapshot sees and Done does not. Their audit
// rows are applied up to the one at XID and Seq.
type window struct {
	Snapshot string `json:"snapshot"`
	XID      int64  `json:"xid"`
	Seq      int64  `json:"seq"`
}

// doneTick orders the Done snapshots of one reader.
func (p position) doneTick() int64 {
	if p.Window != nil {
		return p.Tick - 1
	}
	return p.Tick
}

func decode(at source.Checkpoint) (p position, err error) {
	err = json.Unmarshal(at, &p)
	return p, err
}

// Rereads implements [source.Capture].
func (c *Capture) Rereads() bool { return false }

// Risks implements [source.Capture].
func (c *Capture) Risks(ctx context.Context) ([]string, error) { return c.ChangeRisks(ctx) }

// Start implements [source.Capture].
func (c *Capture) Start(ctx context.Context) (source.Checkpoint, error) {
	// The reader is registered before its snapshot is taken, so that another
	// reader cannot prune what this one has yet to see.
	var p position
	_, err := c.DB.Exec(ctx, fmt.Sprintf(`
		INSERT INTO %s AS r (reader, pipeline, retention) VALUES ($1, $2, $3)
		ON CONFLICT (reader) DO UPDATE SET lapsed = false, released = excluded.released, tick = r.tick + 1, released_tick = r.tick + 1
		WHERE r.lapsed`, c.readers()), c.reader, c.Pipeline.Name, c.Pipeline.Retention)
	if err != nil {
		return nil, err
	}
	if p.State, err = c.State(ctx, c.DB); err != nil {
		return nil, err
	}
	if p.Triggers, err = c.triggers(ctx, c.DB, p.State); err != nil {
		return nil, err
	}
	if err := c.DB.QueryRow(ctx, "SELECT pg_current_snapshot()::text").Scan(&p.Done); err != nil {
		return nil, err
	}
	if p.Tick, err = c.tick(ctx); err != nil {
		return nil, err
	}
	return json.Marshal(p)
}

// tick raises the reader's counter, after each snapshot that goes into a checkpoint.
// Its commit also makes the snapshot's transaction IDs durable. Otherwise the
// source could hand them out again after a crash, to changes that would look done.
func (c *Capture) tick(ctx context.Context) (tick int64, err error) {
	err = pg.Write(ctx, c.DB, func(tx pgx.Tx) error {
		if err := pg.ExecAll(ctx, tx, "SET LOCAL synchronous_commit = on"); err != nil {
			return err
		}
		return tx.QueryRow(ctx, "UPDATE "+c.readers()+" SET tick = tick + 1 WHERE reader = $1 RETURNING tick", c.reader).Scan(&tick)
	})
	return tick, err
}
