package check

import (
	"context"
	"errors"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// home checks what every pipeline needs of the database that holds the targets and the state.
func (c *checker) home(ctx context.Context, db *database) error {
	if db.standby {
		c.notef(Error, "the target database is a standby, which cannot be written; point `database` at the primary")
	}
	c.postgis(db)
	if !db.mayUseTemporary {
		db.grant("TEMPORARY", "DATABASE "+pg.Name(db.name))
		c.lacksf("the role %s has no TEMPORARY on the database %s, and each batch passes through a temporary table", db.role, db.name)
	}
	return c.state(ctx, db)
}

func (c *checker) postgis(db *database) {
	const install = "CREATE EXTENSION IF NOT EXISTS postgis"
	switch {
	case db.postgis != "":
		return
	case !db.postgisAvailable:
		c.notef(Error, "the target database's server has no PostGIS; install its package there")
	case db.superuser:
		c.add(Finding{Level: Change, Message: "the first run installs PostGIS in the target database", SQL: []string{install}})
	default:
		c.lacksf("the target database has no PostGIS, and the role %s may not install it", db.role)
	}
	db.run(install)
}

func (c *checker) state(ctx context.Context, db *database) error {
	record, err := db.table(ctx, config.Table{Schema: stateSchema, Name: "migration"})
	if err != nil {
		return err
	}
	if record == nil {
		c.notef(Change, "the first run creates the state's tables in the schema %s", stateSchema)
		return c.needSchema(ctx, db, stateSchema, "the state")
	}

	if err := c.needUsage(ctx, db, stateSchema); err != nil {
		return err
	}
	closed, err := db.closedTables(ctx, false)
	if err != nil {
		return err
	}
	if len(closed) > 0 {
		db.grant(readWrite, strings.Join(closed, ", "))
		c.lacksf("the role %s may not read and write the state's tables in the schema %s", db.role, stateSchema)
	}
	version, err := sqlc.Version(ctx, db.pool)
	if _, tooNew := errors.AsType[*sqlc.TooNewError](err); tooNew {
		c.notef(Error, "%v", err)
		return nil
	} else if err == nil && version < sqlc.SchemaVersion {
		c.notef(Change, "the next run migrates the state from version %d to %d", version, sqlc.SchemaVersion)
	}
	return err
}

// stateUnusable reports whether the state's version keeps the pipelines from being checked.
func (c *checker) stateUnusable(ctx context.Context) bool {
	_, err := c.runtime.HasState(ctx)
	_, tooNew := errors.AsType[*sqlc.TooNewError](err)
	tooOld := errors.Is(err, pipeline.ErrOldSchema)
	if tooOld {
		c.notef(Warning, "the pipelines cannot be checked yet: %v", err)
	}
	return tooNew || tooOld
}
