package logical

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// server is what the source's server says of itself.
type server struct {
	Version            int
	Standby            bool
	WALLevel           string
	Senders, FreeSlots int
}

// publishesGenerated reports whether a publication can have stored generated
// columns. Such a server also demands that it has those of the replica identity.
func (s server) publishesGenerated() bool { return s.Version >= 180000 }

// inspectServer refuses a server that cannot decode its log.
func (c *Capture) inspectServer(ctx context.Context, db pg.DB) (s server, err error) {
	err = db.QueryRow(ctx, `
		SELECT current_setting('server_version_num')::integer, pg_is_in_recovery(), current_setting('wal_level'),
			current_setting('max_wal_senders')::integer,
			current_setting('max_replication_slots')::integer - (SELECT count(*) FROM pg_replication_slots)`,
	).Scan(&s.Version, &s.Standby, &s.WALLevel, &s.Senders, &s.FreeSlots)
	if err != nil {
		return s, err
	}
	return s, s.refuse(c.Layout.Source)
}

func (s server) refuse(name config.Table) error {
	switch {
	case s.Version < 150000:
		return fault.Permanentf("upgrade it, or use `capture: trigger`", "the server of %s is older than PostgreSQL 15", name)
	case s.Standby:
		return fault.Permanentf("point source.database at the primary, or use `capture: watermark`",
			"the source of %s is a standby, and logical capture reads the primary's log", name)
	case s.WALLevel != "logical":
		return fault.Permanentf("set wal_level = logical and restart it (on RDS and Aurora set rds.logical_replication = 1, "+
			"and on Cloud SQL cloudsql.logical_decoding = on), or use `capture: trigger`", "the server of %s has wal_level = %s", name, s.WALLevel)
	case s.Senders == 0:
		return fault.Permanentf("raise it and restart the server, or use `capture: trigger`", "the server of %s has max_wal_senders = 0", name)
	}
	return nil
}

func (c *Capture) errNoFreeSlot() error {
	return fault.Permanentf("drop one that pg_replication_slots shows unused, or raise max_replication_slots and restart the server",
		"the server of %s has no free replication slot", c.Layout.Source)
}

// now returns a place in the log that is past every commit so far, and that a stream will reach.
//
// A stream gets only what is flushed. An asynchronous commit is not, and the flush
// may have stopped in the middle of a record, so an empty message pushes the rest out.
func (c *Capture) now(ctx context.Context) (lsn pglogrepl.LSN, err error) {
	var settled bool
	err = c.DB.QueryRow(ctx, "SELECT flushed::text, flushed >= pg_current_wal_insert_lsn() FROM pg_current_wal_flush_lsn() flushed").Scan(&lsn, &settled)
	if err != nil || settled {
		return lsn, err
	}
	err = pgx.BeginTxFunc(ctx, c.DB, pgx.TxOptions{BeginQuery: "BEGIN; SET LOCAL synchronous_commit = local"}, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, "SELECT pg_logical_emit_message(true, 'georefresh', '')::text").Scan(&lsn)
	})
	return lsn, err
}

// Risks implements [source.Capture].
func (c *Capture) Risks(ctx context.Context) ([]string, error) {
	relation, err := pg.Inspect(ctx, c.DB, c.Layout.Source)
	if err != nil || relation == nil {
		return nil, err
	}
	var kept, standbys string
	err = c.DB.QueryRow(ctx, "SELECT current_setting('max_slot_wal_keep_size'), current_setting('synchronous_standby_names')").Scan(&kept, &standbys)
	risks := c.Table.Risks(relation)
	if kept == "-1" {
		risks = append(risks, fmt.Sprintf("the server of %s keeps its log for a replication slot without limit, "+
			"so its disk fills up if the refreshes stop; set max_slot_wal_keep_size there", c.Layout.Source))
	}
	if strings.Contains(standbys, "*") {
		risks = append(risks, fmt.Sprintf("the server of %s has * in synchronous_standby_names, so it can take this capture "+
			"for a standby and make commits wait for it; list the standbys by name", c.Layout.Source))
	}
	return risks, err
}
