package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// The rivals that are plain SQL. The first two have a table of their name.
const (
	floor    = "floor"
	textbook = "textbook"
	rebuild  = "rebuild"
)

// floor is the least that any refresh must do. It is told which keys have changed.
func (l *layer) floor() contender { return l.inPlace(floor, l.upsert(floor)) }

// textbook is the cycle that tutorials give.
func (l *layer) textbook() contender {
	c := l.inPlace(textbook, l.upsert(textbook),
		"REINDEX TABLE textbook",
		"SELECT count(*) FROM textbook WHERE NOT ST_IsValid(geom, 0)",
		"SELECT md5(string_agg(md5(t::text), '' ORDER BY id)) FROM textbook t")
	c.slow = true
	return c
}

// rebuild makes a new table. It checks no shape, and is spared the swap.
func (l *layer) rebuild() contender {
	return contender{
		name: rebuild, slow: true,
		run: func(ctx context.Context) error {
			return l.db.exec(ctx, "CREATE TABLE rebuilt AS TABLE source;"+indexes("rebuilt")+"; ANALYZE rebuilt")
		},
		check: func(ctx context.Context) error {
			if err := l.check(ctx, rebuild, l.db, "rebuilt", allRows); err != nil {
				return err
			}
			return l.db.exec(ctx, "DROP TABLE rebuilt")
		},
	}
}

func (l *layer) inPlace(table string, statements ...string) contender {
	return contender{
		name:    table,
		prepare: func(ctx context.Context) error { return warm(ctx, l.db, table) },
		run:     func(ctx context.Context) error { return l.db.exec(ctx, statements...) },
		check:   func(ctx context.Context) error { return l.check(ctx, table, l.db, table, l.checks) },
	}
}

func (l *layer) upsert(table string) string {
	return fmt.Sprintf(`
		WITH deleted AS (DELETE FROM %[1]s WHERE id = ANY (ARRAY(TABLE gone)))
		INSERT INTO %[1]s SELECT * FROM source WHERE %[2]s AND ST_IsValid(geom, 0)
		ON CONFLICT (id) DO UPDATE SET (%[3]s, geom) = (excluded.%[4]s, excluded.geom)`,
		table, changedRows, strings.Join(l.columns, ", "), strings.Join(l.columns, ", excluded."))
}

// indexes are those that georefresh gives a target.
func indexes(table string) string {
	return fmt.Sprintf("ALTER TABLE %[1]s ADD PRIMARY KEY (id); CREATE INDEX ON %[1]s USING gist (geom)", table)
}

// storage returns the WITH clause of our target, so that no rival has fuller pages to update.
func (l *layer) storage(ctx context.Context) (string, error) {
	return value[string](ctx, l.db, `SELECT coalesce((SELECT 'WITH (' || array_to_string(reloptions, ', ') || ')' FROM pg_class WHERE oid = to_regclass('live.layer')), '')`)
}

// copyFor readies the rivals of the next changes. Each gets a fresh copy of the source, unless its own is up to date.
func (t *trial) copyFor(ctx context.Context, l *layer, rivals ...string) error {
	l.replicating = slices.Contains(rivals, logical)
	storage, err := l.storage(ctx)
	if err != nil {
		return err
	}
	for _, name := range rivals {
		if l.copied[name] == l.version {
			continue
		}
		t.logf("  making the copy for %s in %s", name, l.db.name)
		if name == logical {
			err = t.replicate(ctx, l, storage)
		} else {
			err = l.db.exec(ctx, "DROP TABLE IF EXISTS "+name, "CREATE TABLE "+name+" "+storage+" AS TABLE source", indexes(name), "VACUUM (ANALYZE) "+name)
		}
		if err != nil {
			return err
		}
		l.copied[name] = l.version
	}
	return nil
}
