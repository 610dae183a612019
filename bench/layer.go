package main

import (
	"context"
	"fmt"
	"strings"
)

// layer is a source table, and the copies of it that the contenders keep.
//
// Its database has the tables source, changed and gone, of which the last two have the keys of the latest change.
type layer struct {
	db *database
	// columns are the source's, between id and geom.
	columns []string
	// invalid is an array, as text, of the keys whose shapes a contender may repair or leave out.
	invalid string
	// owner tidies up when the layer goes.
	owner *cleanups
	// replica is the subscriber's database, once there is one.
	replica *database
	// replicating is set while the subscriber is among the contenders.
	replicating bool

	// version counts the changes, and copied has the version that each contender's copy was last seen to have.
	version int
	copied  map[string]int
	// digests are the source's, by the rows that they cover.
	digests map[scope]string
	// checks is how much of a copy is checked after each run.
	checks scope
}

// scope is a condition on id.
type scope string

const (
	allRows     scope = "true"
	changedRows scope = "id IN (TABLE changed)"
)

// newLayer takes a database that has the table source.
func newLayer(ctx context.Context, db *database, owner *cleanups, columns ...string) (*layer, error) {
	l := &layer{db: db, columns: columns, invalid: "{}", owner: owner, version: 1, copied: map[string]int{}, digests: map[scope]string{}, checks: allRows}
	return l, db.exec(ctx,
		"CREATE EXTENSION pg_prewarm",
		"CREATE TABLE changed AS SELECT id FROM source LIMIT 0",
		"CREATE TABLE gone (LIKE changed)",
		"CREATE TABLE versions (version integer)",
		"CREATE PUBLICATION layer FOR TABLE source, versions",
		"VACUUM (ANALYZE) source, gone")
}

// change runs statements on the source, each in a transaction of its own. The table changed must have their keys.
func (l *layer) change(ctx context.Context, statements ...string) error {
	if l.replicating {
		// From here it has nothing to decode but the change.
		if err := l.openSlot(ctx); err != nil {
			return err
		}
	}
	l.outdate()
	return l.db.exec(ctx, append(statements,
		fmt.Sprintf("INSERT INTO versions VALUES (%d)", l.version),
		"VACUUM (ANALYZE) changed, gone",
		// The first to read a new row pays for its hint bits, and that should be no contender.
		"SELECT count(geom) FROM source WHERE "+string(changedRows))...)
}

// outdate notes that no copy has what the source has now.
func (l *layer) outdate() {
	l.version++
	clear(l.digests)
}

// check proves that a contender's table has the source's rows.
func (l *layer) check(ctx context.Context, name string, db *database, table string, within scope) (err error) {
	rows := fmt.Sprintf("SELECT id, %s, geometry_hash(ST_Multi(geom)) FROM %%s WHERE %s AND id <> ALL ('%s')", strings.Join(l.columns, ", "), within, l.invalid)
	if l.digests[within] == "" {
		if l.digests[within], err = l.db.digest(ctx, fmt.Sprintf(rows, "source")); err != nil {
			return err
		}
	}
	got, err := db.digest(ctx, fmt.Sprintf(rows, table))
	if err != nil {
		return err
	}
	if got != l.digests[within] {
		return fmt.Errorf("%s has %s, but the source has %s", table, got, l.digests[within])
	}
	l.copied[name] = l.version
	return nil
}

// warm reads a table and its indexes into the server's buffers, or a very large one into the system's cache.
func warm(ctx context.Context, db *database, table string) error {
	_, err := db.Exec(ctx, `
		SELECT pg_prewarm(relation, CASE WHEN pg_relation_size(relation) < pg_size_bytes(current_setting('shared_buffers')) / 2 THEN 'buffer' ELSE 'read' END)
		FROM (SELECT $1::regclass UNION ALL SELECT indexrelid FROM pg_index WHERE indrelid = $1::regclass) r (relation)`, table)
	return err
}
