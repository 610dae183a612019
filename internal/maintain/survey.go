package maintain

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/reindex"
	"github.com/georefresh/georefresh/internal/rewrite"
	"github.com/georefresh/georefresh/sqlc"
)

// need is a chore that has no place in the queue yet.
type need struct{ Kind, Object string }

// survey returns the needs, the cheapest kinds first. It reads only the catalog and its statistics.
func (r Run) survey(ctx context.Context) ([]need, error) {
	vacuums, err := pg.Structs[need](ctx, r.DB, vacuumsSQL, r.tables(), rewrite.Prefix)
	if err != nil {
		return nil, err
	}
	rewrites, err := r.rewrites(ctx)
	if err != nil {
		return nil, err
	}
	reindexes, err := r.reindexes(ctx)
	return slices.Concat(vacuums, rewrites, reindexes), err
}

// tables names the tables that the pipeline writes, as SQL. Some may not exist yet.
func (r Run) tables() []string {
	names := []string{r.Target.Name()}
	if history := r.Config.Target.History; history.Name != "" {
		names = append(names, history.SQL())
	}
	for _, rollup := range r.Config.Rollups {
		names = append(names, rollup.Table.SQL())
	}
	return names
}

// vacuumsSQL has lower thresholds than autovacuum's defaults, so that the work falls within
// the schedule. Autovacuum never analyses a partitioned table, which has no counters of its own.
const vacuumsSQL = `
	WITH RECURSIVE tree(oid) AS (
		SELECT to_regclass(name)::oid FROM unnest($1::text[]) name UNION SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid),
	tables AS (
		SELECT c.oid, c.relkind, c.reltuples, format('%I.%I', s.schemaname, s.relname) AS name, s.schemaname = 'georefresh' AS ours,
			s.last_analyze, s.last_autoanalyze,
			s.n_dead_tup > 1000 + 0.05 * c.reltuples OR s.n_ins_since_vacuum > 1000 + 0.1 * c.reltuples AS untidy,
			s.n_mod_since_analyze > 1000 + 0.05 * c.reltuples OR c.reltuples < 0 AND s.schemaname <> 'georefresh' AS unknown
		FROM pg_class c JOIN pg_stat_all_tables s ON s.relid = c.oid
		WHERE c.relkind IN ('r', 'p') AND (c.oid IN (TABLE tree)
			OR s.schemaname = 'georefresh' AND NOT starts_with(c.relname, $2)))
	SELECT CASE WHEN untidy THEN 'vacuum' ELSE 'analyze' END, name FROM tables t
	WHERE CASE WHEN relkind = 'r' THEN untidy OR unknown ELSE EXISTS (
		SELECT FROM pg_inherits JOIN tables part ON part.oid = inhrelid
		WHERE inhparent = t.oid AND (t.last_analyze IS NULL OR part.untidy OR part.unknown OR part.last_autoanalyze > t.last_analyze)) END
	ORDER BY relkind, ours, name`

// rewrites lists the closed partitions that are not sorted yet, the latest first, since maps ask for those most.
// One that is clustered on an index has the order that its owner wants.
func (r Run) rewrites(ctx context.Context) (needs []need, err error) {
	err = pg.Write(ctx, r.DB, func(tx pgx.Tx) error {
		partitions, err := r.Target.Partitions(ctx, tx)
		if err != nil {
			return err
		}
		var names []string
		var closed []bool
		for _, p := range slices.Backward(partitions) {
			names, closed = append(names, p.Table.SQL()), append(closed, p.Closed)
		}
		type table struct {
			OID  uint32
			Name string
			Due  bool
		}
		q := sqlc.New(tx)
		sorted, err := q.SortedPartitions(ctx, r.State.ID)
		if err != nil {
			return err
		}
		tables, err := pg.Structs[table](ctx, tx, `
			SELECT c.oid, format('%I.%I', s.nspname, c.relname), closed AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisclustered)
			FROM unnest($1::text[], $2::boolean[]) WITH ORDINALITY p(name, closed, n)
			JOIN pg_class c ON c.oid = to_regclass(name) JOIN pg_namespace s ON s.oid = c.relnamespace ORDER BY n`, names, closed)
		if err != nil {
			return err
		}
		existing := []uint32{}
		for _, t := range tables {
			if existing = append(existing, t.OID); t.Due && !slices.Contains(sorted, t.OID) {
				needs = append(needs, need{Rewrite, t.Name})
			}
		}
		return q.ForgetSorted(ctx, r.State.ID, existing)
	})
	return needs, err
}

func (r Run) reindexes(ctx context.Context) (needs []need, err error) {
	if r.Config.Reindex == config.ReindexNever {
		return nil, nil
	}
	indexes, err := reindex.Estimate(ctx, r.Pipeline)
	for _, index := range indexes {
		if index.Leftover || index.Bloated() {
			needs = append(needs, need{Reindex, index.Name})
		}
	}
	return needs, err
}
