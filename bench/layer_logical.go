package main

import (
	"context"
	"fmt"
	"time"
)

// logical is PostgreSQL's own logical replication, into another database of the same server.
const logical = "logical replication"

// pollEvery is how late a run of logical replication may be seen to have ended.
const pollEvery = 2 * time.Millisecond

// logical is timed from when its subscription is enabled until it has applied the latest change.
func (l *layer) logical() contender {
	return contender{
		name:    logical,
		prepare: func(ctx context.Context) error { return warm(ctx, l.replica, "source") },
		run: func(ctx context.Context) error {
			if err := l.replica.exec(ctx, "ALTER SUBSCRIPTION layer ENABLE"); err != nil {
				return err
			}
			return l.awaitReplica(ctx, fmt.Sprintf("SELECT EXISTS (SELECT FROM versions WHERE version = %d)", l.version))
		},
		check: l.checkReplica,
	}
}

// firstCopy is timed until the rows have committed, in a table that has its indexes as a dump of the schema leaves them.
func (t *trial) firstCopy(l *layer) contender {
	return contender{
		name: logical, slow: true,
		prepare: func(ctx context.Context) error {
			if err := t.emptyReplica(ctx, l, ""); err != nil {
				return err
			}
			return l.replica.exec(ctx, indexes("source"))
		},
		run: l.subscribe,
		check: func(ctx context.Context) error {
			err := l.checkReplica(ctx)
			// An index that has grown row by row is not like the other rivals'.
			delete(l.copied, logical)
			return err
		},
	}
}

// replicate gives the subscriber a copy like that of the other rivals.
func (t *trial) replicate(ctx context.Context, l *layer, storage string) error {
	if err := t.emptyReplica(ctx, l, storage); err != nil {
		return err
	}
	if err := l.subscribe(ctx); err != nil {
		return err
	}
	if err := l.suspend(ctx); err != nil {
		return err
	}
	return l.replica.exec(ctx, indexes("source"), "VACUUM (ANALYZE) source")
}

func (t *trial) emptyReplica(ctx context.Context, l *layer, storage string) (err error) {
	if l.replica == nil {
		if l.replica, err = t.createDatabase(ctx, l.db.name+"_replica", l.owner); err != nil {
			return err
		}
		l.owner.atEnd(l.unsubscribe)
	}
	columns, err := value[string](ctx, l.db, `
		SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
		FROM pg_attribute WHERE attrelid = 'source'::regclass AND attnum > 0`)
	if err != nil {
		return err
	}
	if err := l.unsubscribe(ctx); err != nil {
		return err
	}
	if err := l.openSlot(ctx); err != nil {
		return err
	}
	return l.replica.exec(ctx,
		"CREATE EXTENSION IF NOT EXISTS pg_prewarm",
		"DROP TABLE IF EXISTS source, versions",
		"CREATE TABLE source ("+columns+") "+storage,
		"CREATE TABLE versions (version integer)")
}

// subscribe returns once the first copy has committed. A subscription does not wait for the disk unless it is told to.
func (l *layer) subscribe(ctx context.Context) error {
	err := l.replica.exec(ctx, fmt.Sprintf(`CREATE SUBSCRIPTION layer CONNECTION '%s' PUBLICATION layer
		WITH (slot_name = '%s', create_slot = false, binary = true, synchronous_commit = on, disable_on_error = true)`, l.db.url, l.db.name))
	if err != nil {
		return err
	}
	return l.awaitReplica(ctx, "SELECT srsubstate IN ('f', 's', 'r') FROM pg_subscription_rel WHERE srrelid = 'source'::regclass")
}

func (l *layer) checkReplica(ctx context.Context) error {
	if err := l.suspend(ctx); err != nil {
		return err
	}
	return l.check(ctx, logical, l.replica, "source", allRows)
}
