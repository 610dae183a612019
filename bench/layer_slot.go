package main

import (
	"context"
	"errors"
	"time"
)

// A slot decodes the WAL of the whole server, and so of every other contender. Each change therefore gets
// a new one, which goes as soon as the subscriber has had its turn. It is named after the layer's database.

const ownSubscription = "FROM pg_subscription WHERE subdbid = (SELECT oid FROM pg_database WHERE datname = current_database())"

func (l *layer) openSlot(ctx context.Context) error {
	return l.db.exec(ctx, "SELECT pg_create_logical_replication_slot(current_database(), 'pgoutput')")
}

func (l *layer) dropSlot(ctx context.Context) error {
	const slot = " FROM pg_replication_slots WHERE slot_name = current_database()"
	err := until(ctx, "the slot is free", 10*time.Millisecond, func() (bool, error) {
		return value[bool](ctx, l.db, "SELECT count(active_pid) = 0"+slot)
	})
	if err != nil {
		return err
	}
	return l.db.exec(ctx, "SELECT pg_drop_replication_slot(slot_name)"+slot)
}

// suspend stops the subscriber once it is past its first copy.
func (l *layer) suspend(ctx context.Context) error {
	if err := l.awaitReplica(ctx, "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"); err != nil {
		return err
	}
	if err := l.replica.exec(ctx, "ALTER SUBSCRIPTION layer DISABLE"); err != nil {
		return err
	}
	return l.dropSlot(ctx)
}

func (l *layer) unsubscribe(ctx context.Context) error {
	subscribed, err := value[bool](ctx, l.replica, "SELECT count(*) > 0 "+ownSubscription)
	if err == nil && subscribed {
		err = l.replica.exec(ctx, "ALTER SUBSCRIPTION layer DISABLE", "ALTER SUBSCRIPTION layer SET (slot_name = NONE)", "DROP SUBSCRIPTION layer")
	}
	if err != nil {
		return err
	}
	return l.dropSlot(ctx)
}

// awaitReplica waits until a query on the subscriber is true. An error there disables the subscription.
func (l *layer) awaitReplica(ctx context.Context, query string) error {
	return until(ctx, query, pollEvery, func() (done bool, err error) {
		var enabled bool
		err = l.replica.QueryRow(ctx, "SELECT ("+query+"), subenabled "+ownSubscription).Scan(&done, &enabled)
		if err == nil && !done && !enabled {
			err = errors.New("the subscription has met an error")
		}
		return done, err
	})
}
