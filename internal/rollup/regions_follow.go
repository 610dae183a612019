package rollup

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// The temporary tables of one move.
const (
	// movedRegions has the regions that differ from their copy, with no digest for one that is gone.
	movedRegions = "pg_temp.georefresh_moved_regions"
	movedPieces  = "pg_temp.georefresh_moved_pieces"
	movedArea    = "pg_temp.georefresh_moved_area"
	movedFacts   = "pg_temp.georefresh_moved_facts"
)

// mark returns a text that changes with any write to the regions. It reads no geometry, but only where each row is
// and who wrote it. It is "" where there is no telling that way: for a view, or a condition, which may ask other tables.
func (k Keeper) mark(ctx context.Context, r *Rollup, s *regionSource) (mark string, err error) {
	if !s.IsTable() || r.Settings.Regions.Where != "" {
		return "", nil
	}
	err = k.Tx.QueryRow(ctx, `SELECT md5(concat_ws(' ', $1::text, count(*), sum(hashtextextended(concat_ws(' ', tableoid, ctid, xmin), 0))))
		FROM `+s.Table.SQL(), s.rows).Scan(&mark)
	return mark, err
}

// follow brings the copy up to the regions. If the ledgers are filled, it moves the rows that now lie in another region.
func (k Keeper) follow(ctx context.Context, r *Rollup, s *regionSource, filled bool) error {
	mark, err := k.mark(ctx, r, s)
	if err != nil || mark != "" && mark == r.regionsMark {
		return err
	}
	var differs bool
	if err := k.Tx.QueryRow(ctx, "SELECT EXISTS ("+r.differing(s)+")").Scan(&differs); err != nil {
		return err
	}
	if differs {
		if err := k.move(ctx, r, s, filled); err != nil {
			return err
		}
	}
	// If the regions were written meanwhile, the copy may be of neither state.
	if after, err := k.mark(ctx, r, s); err != nil {
		return err
	} else if after != mark {
		mark = ""
	}
	if mark == r.regionsMark {
		return nil
	}
	return sqlc.New(k.Tx).SetRegionsMark(ctx, r.ID, mark)
}

// differing is a query of the regions that are not as their copy. Those that share a key are among them, and marked as twice.
func (r *Rollup) differing(s *regionSource) string {
	carried := numbered("c%d", len(r.Carried))
	digest := fmt.Sprintf("sha256(coalesce(geom::bytea, '') || textsend(ROW(%s)::text))", strings.Join(append(carried, "key"), ", "))
	return fmt.Sprintf(`SELECT %s FROM (SELECT *, %s AS digest, count(*) OVER (PARTITION BY key) > 1 AS twice FROM (%s) s) s
		FULL JOIN %s c ON c.key = s.key WHERE s.digest IS DISTINCT FROM c.digest OR s.twice`,
		strings.Join(append([]string{"coalesce(s.key, c.key) AS key, s.twice, s.digest, s.geom"}, numbered("s.c%d", len(r.Carried))...), ", "),
		digest, s.rows, r.own("regions"))
}

func (k Keeper) move(ctx context.Context, r *Rollup, s *regionSource, filled bool) error {
	if err := k.readMoved(ctx, r, s); err != nil {
		return err
	}
	replace := []string{
		fmt.Sprintf("DELETE FROM %s WHERE key IN (SELECT key FROM %s)", r.own("regions"), movedRegions),
		fmt.Sprintf("DELETE FROM %s WHERE key IN (SELECT key FROM %s WHERE reshaped)", r.own("pieces"), movedRegions),
		fmt.Sprintf("INSERT INTO %s SELECT %s FROM %s WHERE digest IS NOT NULL", r.own("regions"),
			strings.Join(append([]string{"key, digest, geom"}, numbered("c%d", len(r.Carried))...), ", "), movedRegions),
		fmt.Sprintf("INSERT INTO %s TABLE %s", r.own("pieces"), movedPieces),
		"ANALYZE " + r.own("regions") + ", " + r.own("pieces"),
	}
	var err error
	if filled {
		err = k.reassign(ctx, r, replace)
	} else {
		err = pg.ExecAll(ctx, k.Tx, replace...)
	}
	if err != nil {
		return err
	}
	return pg.ExecAll(ctx, k.Tx, "DROP TABLE "+movedRegions+", "+movedPieces)
}

// readMoved fills movedRegions and movedPieces, with valid polygons in the target's SRID.
func (k Keeper) readMoved(ctx context.Context, r *Rollup, s *regionSource) error {
	if err := pg.ExecAll(ctx, k.Tx, "CREATE TABLE "+movedRegions+" AS SELECT *, true AS reshaped FROM ("+r.differing(s)+") d"); err != nil {
		return err
	}
	var twice string
	if err := k.Tx.QueryRow(ctx, "SELECT key::text FROM "+movedRegions+" WHERE twice LIMIT 1").Scan(&twice); err == nil {
		return fault.Permanentf("name a unique column in regions.key, or a view that unites them", "several of its regions in %s have the key %q", s.Table, twice)
	} else if !errors.Is(err, pgx.ErrNoRows) {
		return err
	}
	return pg.ExecAll(ctx, k.Tx,
		fmt.Sprintf(`UPDATE %[1]s SET geom = (
			SELECT ST_Multi(ST_CollectionExtract(CASE WHEN ST_IsValid(g, 0) THEN g ELSE ST_MakeValid(g, 'method=structure') END, 3))
			FROM (SELECT ST_Transform(ST_SetSRID(ST_CurveToLine(ST_Force2D(geom)), coalesce(nullif(ST_SRID(geom), 0), %[2]d)), %[2]d) OFFSET 0) flat(g))`,
			movedRegions, r.TargetSRID),
		fmt.Sprintf("UPDATE %s m SET reshaped = false FROM %s c WHERE c.key = m.key AND c.geom::bytea = m.geom::bytea", movedRegions, r.own("regions")),
		"CREATE TABLE "+movedPieces+" AS "+cut(movedRegions+" WHERE reshaped"))
}

// reassign replaces the copy, and with it the facts of the rows near the pieces that go or come.
func (k Keeper) reassign(ctx context.Context, r *Rollup, replace []string) error {
	l := k.Target.Layout
	err := pg.ExecAll(ctx, k.Tx,
		fmt.Sprintf(`CREATE TABLE %s AS SELECT ST_Envelope(ST_Expand(geom, %s)) AS box FROM (
			SELECT geom FROM %s UNION ALL SELECT geom FROM %s WHERE key IN (SELECT key FROM %s WHERE reshaped)) pieces`,
			movedArea, slack, movedPieces, r.own("pieces"), movedRegions),
		"CREATE INDEX ON "+movedArea+" USING gist (box)", "ANALYZE "+movedArea)
	if err != nil {
		return err
	}
	near := fmt.Sprintf("SELECT DISTINCT ON (%s) t.* FROM (%s) t JOIN %s area ON t.%s::geometry && area.box",
		l.Key.Columns("t"), k.Target.ActiveRows(), movedArea, pg.Name(l.Geometry.Name))
	var changed posted
	_, err = k.sifted(ctx, r, func(sift sieve) (err error) {
		if err := pg.ExecAll(ctx, k.Tx, append([]string{"CREATE TABLE " + movedFacts + " AS " + r.facts(l, sift(near), -1)}, replace...)...); err != nil {
			return err
		}
		changed, err = k.post(ctx, r, "SELECT * FROM "+movedFacts+" UNION ALL "+r.facts(l, sift(near), 1), false)
		return err
	})
	if err != nil {
		return err
	}
	// A region's groups show its shape and its columns, even if their totals stay.
	own, err := pg.Values[string](ctx, k.Tx, fmt.Sprintf("SELECT s.key::text FROM %s m JOIN %s s ON (s.key).g0 = m.key", movedRegions, r.own("groups")))
	if err != nil {
		return err
	}
	changed.keys = append(changed.keys, own...)
	if err := k.show(ctx, r, changed, true); err != nil {
		return err
	}
	return pg.ExecAll(ctx, k.Tx, "DROP TABLE "+movedArea+", "+movedFacts)
}
