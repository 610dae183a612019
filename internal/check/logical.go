package check

import (
	"context"
	"strings"

	"github.com/jackc/pgerrcode"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source/logical"
)

// logicalCapture sees that the role can read the log, and that the table is published or the role can do that.
//
// The script makes no slot. One that nobody reads would keep the log until the first run.
func (c *pipelineChecker) logicalCapture(ctx context.Context, capture *logical.Capture) error {
	db, name := c.source, capture.Layout.Source
	needs, err := capture.Needs(ctx)
	if err != nil {
		return err
	}
	if err := c.replicationRight(ctx, capture); err != nil {
		return err
	}
	if needs.Slot && !c.settled { // otherwise verify has reported the broken capture
		c.notef(Change, "the next run makes a replication slot for %s, and waits for the server's open transactions to do so", name)
	}
	if len(needs.Publish) == 0 {
		return nil
	}

	db.run(needs.Publish...)
	creates := strings.HasPrefix(needs.Publish[len(needs.Publish)-1], "CREATE")
	if creates {
		db.run(capture.Grants(db.role)...)
	}
	t, err := db.table(ctx, name)
	switch {
	case err != nil || t == nil:
	case !t.Owner:
		c.lacksf("the role %s cannot publish %s, since it does not own the table and all its partitions", db.role, name)
	case creates && !db.mayCreate:
		c.lacksf("the role %s cannot publish %s, since it has no CREATE on the database %s", db.role, name, db.name)
	case !c.settled || !needs.Slot:
		c.add(Finding{Level: Change, Message: "the next run publishes " + name.String(), SQL: needs.Publish})
	}
	return err
}

// replicationRight tries a connection, since each managed server has its own way to grant that.
func (c *pipelineChecker) replicationRight(ctx context.Context, capture *logical.Capture) error {
	db := c.source
	if err := capture.ProbeReplication(ctx); fault.Code(err) != pgerrcode.InsufficientPrivilege {
		return err
	}
	var rds bool
	if err := db.pool.QueryRow(ctx, "SELECT to_regrole('rds_replication') IS NOT NULL").Scan(&rds); err != nil {
		return err
	}
	db.remark("This lets the role read every change on the server, to any table.")
	if rds {
		db.run("GRANT rds_replication TO " + pg.Name(db.role))
	} else {
		db.run("ALTER ROLE " + pg.Name(db.role) + " REPLICATION")
	}
	c.lacksf("the role %s lacks the right to REPLICATION, which logical capture needs", db.role)
	return nil
}
