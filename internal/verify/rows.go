package verify

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/internal/transform"
	"github.com/georefresh/georefresh/sqlc"
)

// The kinds of staged row that have no hash.
const (
	kindDead = "dead"
	kindSlow = "slow"
)

// transformed calls fn once the selected rows are in [sqlc.TrialRows].
func (v *Verification) transformed(ctx context.Context, s source.Selection, slow bool, fn func(pgx.Tx) error) error {
	return premature(pg.Write(ctx, v.DB, func(tx pgx.Tx) error {
		if err := (transform.Job{Config: v.Config, Reader: v.Source, Target: v.Target, Selected: s, Slow: slow}).Try(ctx, tx); err != nil {
			return err
		}
		if err := v.leaveExpired(ctx, tx); err != nil {
			return err
		}
		if err := v.leaveOutLate(ctx, tx); err != nil {
			return err
		}
		if err := fn(tx); err != nil {
			return fmt.Errorf("reading the target %s: %w", v.Layout.Target, err)
		}
		return nil
	}))
}

// digestOfSource is [target.Table.Digest] for the transformed rows. It is complete unless some wait for the slow path.
func digestOfSource(ctx context.Context, tx pgx.Tx) (d target.Digest, complete bool, err error) {
	err = tx.QueryRow(ctx, `
		SELECT count(*) FILTER (WHERE kind = 'row' AND active),
			georefresh.wrap(sum(georefresh.row_hash(vals, geom)) FILTER (WHERE kind = 'row' AND active)),
			count(*) FILTER (WHERE kind = 'slow') = 0
		FROM `+sqlc.TrialRows).Scan(&d.Rows, &d.Sum, &complete)
	return d, complete, err
}

// twins is what the two sides have for a key.
type twins struct {
	Key, Kind string
	// Source and Target are the hashes of the active rows, or 0.
	Source, Target int64
	// Near is set where only the snapping can have made them differ.
	Near bool
}

func (t twins) differ() bool { return t.Kind != kindDead && t.Source != t.Target && !t.Near }

// twinsSQL allows for snapping: a shape was snapped to the neighbours that it had then, each time by up to $1.
const twinsSQL = `
SELECT s.key, s.kind,
	CASE WHEN s.kind = 'row' AND s.active THEN georefresh.row_hash(s.vals, s.geom) ELSE 0 END,
	CASE WHEN t.active THEN georefresh.row_hash(t.vals, t.geom) ELSE 0 END,
	CASE WHEN $1::float8 > 0 AND s.quality <> 'clean' AND s.active AND t.active AND s.vals = t.vals AND s.geom <> t.geom
			AND ST_SRID(s.geom::geometry) = ST_SRID(t.geom::geometry)
		THEN coalesce(ST_HausdorffDistance(s.geom::geometry, t.geom::geometry) <= 2 * $1::float8, false) ELSE false END
FROM %s s LEFT JOIN %s t ON true`

// twins holds each transformed row against the target's.
func (v *Verification) twins(ctx context.Context, tx pgx.Tx) ([]twins, error) {
	return pg.Structs[twins](ctx, tx, fmt.Sprintf(twinsSQL, sqlc.TrialRows, v.Target.Lookup("s.key")), v.Config.Transform.Snap)
}
