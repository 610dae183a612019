package logical

import (
	"context"
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/fault"
)

// GiveWay implements [source.Yielder]. A table that has lost its replica identity
// since it was published can no longer be updated or deleted from. The publication
// is asked for its tables, since the source's name may be another's by now.
func (c *Capture) GiveWay(ctx context.Context, failure error) error {
	harmed, err := c.harmed(ctx)
	if err != nil {
		c.env.Log.Warn("could not see whether the publication makes writes fail", "publication", c.publication, "error", err)
	}
	if harmed == "" {
		return failure
	}
	stop := "ALTER PUBLICATION " + c.publication + " SET (publish = 'insert')"
	if _, err := c.DB.Exec(ctx, stop); fault.IsPermanent(err) {
		return fmt.Errorf("%w. The updates and deletes of %s are failing now, until it has a replica identity or the publication's owner runs %s",
			failure, harmed, stop)
	} else if err != nil {
		return err
	}
	return fmt.Errorf("%w. The updates and deletes of %s were failing, and are no longer published, so run `georefresh backfill %s` afterwards",
		failure, harmed, c.Pipeline.Name)
}

// harmed names a table whose writes the publication makes fail, if there is one.
func (c *Capture) harmed(ctx context.Context) (string, error) {
	if pub, err := c.inspectPublication(ctx, c.DB); err != nil || !pub.Sound {
		return "", err
	}
	server, err := c.inspectServer(ctx, c.DB)
	if err != nil {
		return "", err
	}
	published, err := c.under(ctx, c.DB, "SELECT prrelid FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE pubname = $1")
	at := slices.IndexFunc(published, func(m member) bool { return m.Entry != 0 && m.holdsRows() && c.refuseHarm(m, server) != nil })
	if at < 0 {
		return "", err
	}
	return published[at].Name, nil
}
