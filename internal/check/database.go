package check

import (
	"context"
	"net"
	"slices"
	"strconv"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// database is a database that answers, as the configured role finds it.
type database struct {
	*part
	pool *pgxpool.Pool
	role string

	superuser, mayCreate, mayUseTemporary, standby bool
	// postgis is the extension's schema, or "" if it is not installed.
	postgis                          string
	postgisAvailable, postgisVisible bool
}

// connect returns nil, with a finding, for a database that cannot be used.
func (c *checker) connect(ctx context.Context, pool *pgxpool.Pool, side Side) *database {
	settings := pool.Config().ConnConfig
	db := &database{pool: pool, part: &part{address: net.JoinHostPort(settings.Host, strconv.Itoa(int(settings.Port)))}}
	// Two URLs can name one database, so the server is asked who it is.
	err := pool.QueryRow(ctx, `
		SELECT extract(epoch FROM pg_postmaster_start_time()) || current_database(), current_database(), current_user,
			current_setting('is_superuser')::boolean, has_database_privilege(current_database(), 'CREATE'),
			has_database_privilege(current_database(), 'TEMPORARY'), pg_is_in_recovery(),
			coalesce((SELECT nspname FROM pg_extension e JOIN pg_namespace n ON n.oid = e.extnamespace WHERE extname = 'postgis'), ''),
			EXISTS (SELECT FROM pg_available_extensions WHERE name = 'postgis'), to_regtype('geometry') IS NOT NULL`,
	).Scan(&db.identity, &db.name, &db.role, &db.superuser, &db.mayCreate, &db.mayUseTemporary, &db.standby,
		&db.postgis, &db.postgisAvailable, &db.postgisVisible)
	switch {
	case fault.Code(err) == pgerrcode.InsufficientPrivilege:
		c.notef(Error, "the %s database refuses the role: %v; have a DBA run GRANT CONNECT ON DATABASE %s TO %s",
			side, err, pg.Name(settings.Database), pg.Name(settings.User))
		return nil
	case err != nil:
		c.report.Unreachable = true
		c.notef(Error, "the %s database cannot be reached: %v; start it, or correct its URL in the configuration", side, err)
		return nil
	case db.postgis != "" && !db.postgisVisible:
		c.notef(Error, "PostGIS is in the schema %s of the %s database, where the role %s does not look; "+
			"add that schema to the role's search_path, and grant it USAGE there", pg.Name(db.postgis), side, db.role)
		return nil
	}

	if at := slices.IndexFunc(c.report.parts, func(p *part) bool { return p.identity == db.identity }); at >= 0 {
		db.part = c.report.parts[at]
	} else {
		c.report.parts = append(c.report.parts, db.part)
	}
	if !slices.Contains(db.sides, side) {
		db.sides = append(db.sides, side)
	}
	return db
}

// grant has the script give the role some rights on an object, whose name is SQL.
func (db *database) grant(rights, object string) {
	db.run("GRANT " + rights + " ON " + object + " TO " + pg.Name(db.role))
}
