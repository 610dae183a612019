package target

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/pg"
)

// Index is an index of the table, or of one of its partitions.
type Index struct {
	Name string // as SQL
	// File changes whenever the index is rebuilt.
	File  int64
	Bytes int64
	// Share is the part of the table's rows that it has entries for, by the last statistics.
	// Those include the running count of rows, or a partition that is filling would look bloated.
	Share float64
	// Spatial is set for a GiST index on one geometry, whose entries have a known size.
	Spatial bool
	// Leftover is set for the invalid copy that an interrupted rebuild leaves behind.
	Leftover bool
}

// Indexes lists the indexes that our role can rebuild concurrently, and the leftovers. It reads only the catalog.
func (t *Table) Indexes(ctx context.Context, db pg.DB) ([]Index, error) {
	return pg.Structs[Index](ctx, db, `
		WITH tables AS (
			SELECT c.*, size.rows / greatest(sum(size.rows) OVER (), 1) AS share, count(*) OVER () AS parts
			FROM pg_class c, LATERAL (SELECT greatest(c.reltuples, pg_stat_get_live_tuples(c.oid), 0) AS rows) size
			WHERE c.relkind = 'r' AND (c.oid = $1::regclass OR c.oid IN (SELECT relid FROM pg_partition_tree($1::regclass))))
		SELECT format('%I.%I', n.nspname, c.relname), c.relfilenode::bigint, coalesce(pg_relation_size(c.oid), 0),
			CASE WHEN t.parts = 1 THEN 1 ELSE t.share END::float8,
			i.indnatts = 1 AND i.indpred IS NULL AND o.opcname = 'gist_geometry_ops_2d',
			NOT i.indisvalid
		FROM tables t JOIN pg_index i ON i.indrelid = t.oid JOIN pg_class c ON c.oid = i.indexrelid
		JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_opclass o ON o.oid = i.indclass[0]
		WHERE pg_has_role(t.relowner, 'USAGE') AND NOT i.indisexclusion AND (i.indisvalid OR c.relname ~ '_cc(new|old)[0-9]*$')
		ORDER BY 6 DESC, 3`, t.Name())
}

// Rebuilder rebuilds a table's indexes while the table stays in use.
type Rebuilder struct {
	conn *pgxpool.Conn
}

// Rebuilder returns nil while another one is at work on the table. It keeps one of
// the pool's connections until Close.
//
// A concurrent rebuild waits for all older transactions. patience bounds each such wait.
//
// Behind a pooler, a session's lock and settings would miss the rebuild and stay with
// other clients. There the role's own timeouts hold, and two that start at once may both go ahead.
func (t *Table) Rebuilder(ctx context.Context, pool *pgxpool.Pool, patience time.Duration) (*Rebuilder, error) {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	r := &Rebuilder{conn: conn}
	alone, err := r.claim(ctx, t, patience)
	if err != nil || !alone {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Rebuilder) claim(ctx context.Context, t *Table, patience time.Duration) (alone bool, err error) {
	pooled, err := pg.Pooled(ctx, r.conn.Conn())
	if err != nil {
		return false, err
	}
	err = r.conn.QueryRow(ctx, `
		SELECT CASE WHEN $2 THEN true ELSE pg_try_advisory_lock(1735552874, $1::regclass::oid::integer) END
			AND NOT EXISTS (SELECT FROM pg_stat_progress_create_index WHERE relid = $1::regclass AND datname = current_database())`,
		t.Name(), pooled).Scan(&alone)
	if err != nil || !alone || pooled {
		return alone, err
	}
	return true, pg.ExecAll(ctx, r.conn, fmt.Sprintf("SET lock_timeout = %d; SET statement_timeout = 0", patience.Milliseconds()))
}

// Rebuild rebuilds an index, or drops it if it is a leftover.
func (r *Rebuilder) Rebuild(ctx context.Context, index Index) error {
	if index.Leftover {
		return pg.ExecAll(ctx, r.conn, "DROP INDEX CONCURRENTLY IF EXISTS "+index.Name)
	}
	return pg.ExecAll(ctx, r.conn, "REINDEX INDEX CONCURRENTLY "+index.Name)
}

// Close lets the next Rebuilder in.
func (r *Rebuilder) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	// The session ends only a moment after its connection.
	_, _ = r.conn.Exec(ctx, "SELECT pg_advisory_unlock_all()")
	_ = r.conn.Conn().Close(ctx) // its settings must not pass to another step
	r.conn.Release()
}
