package rewrite

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
)

// partition is what the catalog says of the table that is rewritten.
type partition struct {
	Schema, Table string
	// Parent, Bounds, Constraint and Columns are SQL. Columns leaves out the generated ones.
	Parent, Bounds, Constraint, Columns string
	// Identity changes when it is truncated, when a column is altered or replaced, and when our trigger is touched.
	Identity string
	// Watched is set while our trigger fires for every write, and notes the key that the pipeline has now.
	Watched bool
}

func (p partition) name() string { return pg.Name(p.Schema, p.Table) }

// evictAutovacuum takes a lock that stops no reader or writer. Autovacuum only gives way to a wait of deadlock_timeout.
func (p partition) evictAutovacuum() string {
	return pg.BriefLocks + "; LOCK TABLE " + p.name() + " IN SHARE UPDATE EXCLUSIVE MODE"
}

func (j Job) inspect(ctx context.Context, db pg.DB) (p partition, err error) {
	err = db.QueryRow(ctx, `
		SELECT n.nspname, c.relname, i.inhparent::regclass::text, pg_get_expr(c.relpartbound, c.oid),
			coalesce(pg_get_partition_constraintdef(c.oid), 'true'), a.columns,
			concat_ws(' ', c.relfilenode, t.xmin, a.identity,
				ARRAY(SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = c.oid ORDER BY conname)),
			EXISTS (SELECT FROM pg_proc WHERE oid = t.tgfoid AND prosrc = $3 AND t.tgenabled = 'A')
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_inherits i ON i.inhrelid = c.oid
		LEFT JOIN pg_trigger t ON t.tgrelid = c.oid AND t.tgname = $2,
		LATERAL (
			SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FILTER (WHERE attgenerated = '') AS columns,
				array_agg((attnum, attname, atttypid, atttypmod, attcollation, attnotnull, attstorage, attcompression,
					pg_get_expr(adbin, adrelid)) ORDER BY attnum) AS identity
			FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
			WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) a
		WHERE c.oid = $1 AND c.relispartition`, j.Partition, j.names().trigger(), j.body(),
	).Scan(&p.Schema, &p.Table, &p.Parent, &p.Bounds, &p.Constraint, &p.Columns, &p.Identity, &p.Watched)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrGone
	}
	return p, err
}

// blueprint is how to build a copy of a partition.
type blueprint struct {
	partition
	// table comes before the rows, and indexes after them.
	table, indexes []string
}

func (b blueprint) stamp() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v", b)))
}

// numberedIndexes is a query of the valid indexes of the table $1, each with the name that its twin has on the copy $2.
const numberedIndexes = `
	SELECT i.*, c.relname, c.reloptions, c.reltablespace, $2::text || '_' || row_number() OVER (ORDER BY c.relname) AS twin
	FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid WHERE i.indrelid = $1 AND i.indisvalid`

// options is the SQL that turns an array of name=value into the text for SET (…), or NULL.
func options(array, prefix string) string {
	return fmt.Sprintf(`(SELECT string_agg(format('%s%%I = %%L', option_name, option_value), ', ') FROM pg_options_to_table(%s))`, prefix, array)
}

// columnOptions are those that a user can set. Some servers keep one of their own beside them, pg_attver, which belongs to that very column.
const columnOptions = `(SELECT array_agg(o) FROM unnest(attoptions) o WHERE starts_with(o, 'n_distinct'))`

// inTablespace is the SQL for the statement that puts the next table or index where the relation c is.
const inTablespace = `format('SET LOCAL default_tablespace = %L; ', coalesce((SELECT spcname FROM pg_tablespace WHERE oid = c.reltablespace), ''))`

func (j Job) blueprint(ctx context.Context, tx pgx.Tx) (b blueprint, err error) {
	// Reading the bounds locks the parent, which would keep every partition from being dropped until the copy is made.
	if tx, err = tx.Begin(ctx); err != nil {
		return b, err
	}
	defer tx.Rollback(ctx)
	if b.partition, err = j.inspect(ctx, tx); err != nil {
		return b, err
	}
	name := j.names().bare("_copy")
	b.table, err = pg.Values[string](ctx, tx, `
		SELECT `+inTablespace+` || format(
			'CREATE %s TABLE georefresh.%I (LIKE %s INCLUDING ALL EXCLUDING INDEXES EXCLUDING STATISTICS EXCLUDING IDENTITY EXCLUDING COMMENTS) USING %I %s',
			CASE c.relpersistence WHEN 'u' THEN 'UNLOGGED' END, $2::text, c.oid::regclass, am.amname,
			'WITH (' || nullif(concat_ws(', ', `+options("c.reloptions", "")+`, `+options("toast.reloptions", "toast.")+`), '') || ')')
		FROM pg_class c JOIN pg_am am ON am.oid = c.relam LEFT JOIN pg_class toast ON toast.oid = c.reltoastrelid WHERE c.oid = $1
		UNION ALL (
			SELECT format('ALTER TABLE georefresh.%I ALTER %I %s', $2::text, attname, action)
			FROM pg_attribute, unnest(ARRAY['SET STATISTICS ' || nullif(attstattarget, -1), 'SET (' || `+options(columnOptions, "")+` || ')']) action
			WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped AND action IS NOT NULL ORDER BY 1)`, j.Partition, name)
	if err != nil {
		return b, err
	}
	// An index's definition names the index and its table, so that start is cut off. A constraint's lacks the index's options.
	b.indexes, err = pg.Values[string](ctx, tx, `
		SELECT `+inTablespace+` || CASE WHEN k.oid IS NULL
			THEN format('%s %I ON georefresh.%I', verb, twin, $2::text) ||
				substr(pg_get_indexdef(indexrelid), 1 + length(format('%s %I ON %I.%I', verb, c.relname, $3::text, $4::text)))
			ELSE format('ALTER TABLE georefresh.%I ADD CONSTRAINT %I %s', $2::text, twin, pg_get_constraintdef(k.oid)) ||
				coalesce(format('; ALTER INDEX georefresh.%I SET (', twin) || `+options("c.reloptions", "")+` || ')', '') END
		FROM (`+numberedIndexes+`) c
		LEFT JOIN pg_constraint k ON k.conindid = indexrelid AND k.conrelid = indrelid AND k.contype IN ('p', 'u', 'x'),
		concat('CREATE ', CASE WHEN indisunique THEN 'UNIQUE ' END, 'INDEX') verb
		ORDER BY c.relname`, j.Partition, name, b.Schema, b.Table)
	return b, err
}
