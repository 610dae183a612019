package logical

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/spool"
)

// Needs is what the source still lacks.
type Needs struct {
	// Publish has the statements that publish the table, which are its owner's to run.
	Publish []string
	// Slot is set where a slot must be made. Whoever may read one may make one, so that is left to the run.
	Slot bool
}

// Needs refuses a source that cannot be captured, and otherwise says what it lacks.
func (c *Capture) Needs(ctx context.Context) (needs Needs, err error) {
	f, err := c.inspect(ctx, c.DB)
	if err != nil {
		return needs, err
	}
	at, err := c.position(ctx)
	if err != nil {
		return needs, err
	}
	s, err := inspectSlot(ctx, c.DB, c.slot)
	if err != nil {
		return needs, err
	}
	if !s.Exists && f.server.FreeSlots <= 0 {
		return needs, c.errNoFreeSlot()
	}
	return Needs{Publish: c.publishing(f), Slot: c.broken(f.publication, s, at) != nil}, nil
}

// Setup implements [source.Capture].
func (c *Capture) Setup(ctx context.Context) ([]string, error) {
	needs, err := c.Needs(ctx)
	if needs.Slot {
		return append(needs.Publish, fmt.Sprintf("SELECT pg_create_logical_replication_slot('%s', 'pgoutput')", c.slot)), err
	}
	return needs.Publish, err
}

// Grants implements [source.Capture]. As its owner, the role can take the publication
// away again. It can add no table but its own, and does without where the DBA may not give it away.
func (c *Capture) Grants(role string) []string {
	return []string{"DO " + pg.Literal(fmt.Sprintf(
		"BEGIN ALTER PUBLICATION %s OWNER TO %s; EXCEPTION WHEN insufficient_privilege THEN NULL; END", c.publication, pg.Name(role)))}
}

// installLock is the key of an advisory lock, which those who set up a publication's slots hold.
func installLock(publication string) string {
	return fmt.Sprintf("1735552874, hashtext(%s)", pg.Literal(publication))
}

// Install implements [source.Capture]. If the pipeline was removed meanwhile, it
// takes away what it has made, since nobody would ever read or drop that slot.
func (c *Capture) Install(ctx context.Context) error {
	err := c.install(ctx)
	if fault.Code(err) != pgerrcode.ForeignKeyViolation { // of the spool's row, which has no pipeline
		return err
	}
	if err := Remove(ctx, c.env, c.slot); err != nil {
		return err
	}
	return fault.Permanentf("start a new run to set it up again", "the pipeline %s was removed while it was set up", c.Pipeline.Name)
}

func (c *Capture) install(ctx context.Context) error {
	if needs, err := c.Needs(ctx); err != nil || !needs.Slot && len(needs.Publish) == 0 {
		return err
	}
	done, err := c.awaitSideTurn(ctx)
	if err != nil {
		return err
	}
	defer done()
	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	if _, err := conn.Exec(ctx, "SELECT pg_advisory_lock("+installLock(c.publication)+")").ReadAll(); err != nil {
		return err
	}
	// A connection's end frees the lock only a moment later, and Remove would spare the publication meanwhile.
	defer func() { _, _ = conn.Exec(ctx, "SELECT pg_advisory_unlock_all()").ReadAll() }()
	// The publication comes first: a slot decodes each change with the catalog of its time.
	if err := c.publish(ctx); err != nil {
		return err
	}
	if needs, err := c.Needs(ctx); err != nil || !needs.Slot {
		return err
	}
	return c.makeSlot(ctx, conn)
}

// makeSlot notes the position last, so that a slot which a crash has left half set up is made again.
func (c *Capture) makeSlot(ctx context.Context, conn *pgconn.PgConn) error {
	pub, err := c.inspectPublication(ctx, c.DB)
	if err != nil {
		return err
	}
	if err := dropSlot(ctx, c.DB, c.slot); err != nil {
		return fmt.Errorf("dropping the old replication slot %s: %w", c.slot, err)
	}
	slow := time.AfterFunc(5*time.Second, func() {
		c.env.Log.Warn("making the replication slot waits for open transactions on the source's server; pg_stat_activity and pg_prepared_xacts list them", "slot", c.slot)
	})
	defer slow.Stop()
	made, err := pglogrepl.CreateReplicationSlot(ctx, conn, c.slot, "pgoutput", pglogrepl.CreateReplicationSlotOptions{SnapshotAction: "NOEXPORT_SNAPSHOT"})
	if fault.Code(err) == pgerrcode.ConfigurationLimitExceeded {
		return c.errNoFreeSlot()
	} else if err != nil {
		return fmt.Errorf("making the replication slot %s: %w", c.slot, err)
	}
	start, err := pglogrepl.ParseLSN(made.ConsistentPoint)
	if err != nil {
		return err
	}
	if err := c.outwaitWriters(ctx); err != nil {
		return err
	}
	_, err = c.update(ctx, func(w *spool.Writer, at *position) error {
		*at = position{LSN: start, Version: at.Version + 1, Publication: pub.Stamp}
		at.lose(&source.GapError{Routine: true, Cause: "its replication slot was made anew"})
		return w.DiscardParked(ctx, nil)
	})
	return err
}
