package logical

import (
	"context"
	"fmt"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/spool"
)

// Remove drops the slot with that footprint, and its publication unless other slots read it.
func Remove(ctx context.Context, env source.Env, slot string) error {
	err := dropSlot(ctx, env.DB, slot)
	// A follower may take the slot again between the end of its stream and the drop.
	for try := 0; fault.Code(err) == pgerrcode.ObjectInUse && try < 20; try++ {
		err = dropSlot(ctx, env.DB, slot)
	}
	if err != nil {
		return fault.WithRemedy(fmt.Errorf("dropping the replication slot %s: %w", slot, err),
			fmt.Sprintf("have a DBA run SELECT pg_drop_replication_slot('%s')", slot))
	}

	publication := publicationOf(slot)
	drop := "DROP PUBLICATION IF EXISTS " + pg.Name(publication)
	err = pg.Write(ctx, env.DB, func(tx pgx.Tx) error {
		var unused bool // whoever has the lock is about to make a slot
		err := tx.QueryRow(ctx, "SELECT pg_try_advisory_xact_lock("+installLock(publication)+`) AND NOT EXISTS (
			SELECT FROM pg_replication_slots WHERE database = current_database() AND starts_with(slot_name, $1))`, publication+"_").Scan(&unused)
		if err != nil || !unused {
			return err
		}
		return pg.ExecAll(ctx, tx, pg.BriefLocks, drop)
	})
	if err != nil {
		return fault.WithRemedy(fmt.Errorf("dropping the publication %s: %w", publication, err), "have its owner run "+drop)
	}
	return spool.New(env, slot, nil).Remove(ctx)
}
