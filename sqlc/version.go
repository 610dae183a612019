package sqlc

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var embedded embed.FS

// Migrations has this release's migrations.
var Migrations, _ = fs.Sub(embedded, "migrations") // it fails only for an invalid name

// SchemaVersion is the number of the last migration.
var SchemaVersion = lastOf(Migrations)

func lastOf(migrations fs.FS) int64 {
	files, _ := fs.ReadDir(migrations, ".")
	version, err := goose.NumericComponent(files[len(files)-1].Name())
	if err != nil {
		panic(err)
	}
	return version
}

// TooNewError says that a later release has changed the state schema in a way that this one cannot work with.
// It is no permanent fault, since a worker of that release can take the step.
type TooNewError struct {
	// Version is the schema's, and Oldest is the lowest SchemaVersion that may use it.
	Version, Oldest int64
}

func (e *TooNewError) Error() string {
	return fmt.Sprintf("the state schema has version %d, which needs a georefresh that knows version %d or later, and this one knows %d; upgrade georefresh",
		e.Version, e.Oldest, SchemaVersion)
}

// Version returns the last migration that the database has had, or 0. It fails
// with a [*TooNewError] for a schema that this release must not use.
//
// Migrations only add, so a newer schema will do unless it says otherwise. A release that has
// to shut out older ones creates the function georefresh.oldest_version(), which returns the
// lowest SchemaVersion that may go on. Unlike a table, that needs no grant to those who read.
func Version(ctx context.Context, db DBTX) (version int64, err error) {
	var exists, restricted bool
	err = db.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = 'migration'),
			EXISTS (SELECT FROM pg_proc WHERE pronamespace = n.oid AND proname = 'oldest_version')
		FROM (SELECT) one LEFT JOIN pg_namespace n ON n.nspname = 'georefresh'`).Scan(&exists, &restricted)
	if err != nil || !exists {
		return 0, err
	}
	err = db.QueryRow(ctx, "SELECT coalesce(max(version_id), 0) FROM georefresh.migration").Scan(&version)
	if err != nil || version <= SchemaVersion || !restricted {
		return version, err
	}
	var oldest int64
	if err = db.QueryRow(ctx, "SELECT georefresh.oldest_version()").Scan(&oldest); err == nil && oldest > SchemaVersion {
		err = &TooNewError{Version: version, Oldest: oldest}
	}
	return version, err
}
