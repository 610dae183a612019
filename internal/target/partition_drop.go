package target

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// Outlived lists the partitions that target.partition.keep drops at a moment, the earliest first.
func (t *Table) Outlived(ctx context.Context, db pg.DB, moment time.Time) ([]Partition, error) {
	if t.Settings.Partition.Keep == 0 {
		return nil, nil
	}
	partitions, err := t.Partitions(ctx, db)
	keptFrom := t.KeptFrom(moment)
	return slices.DeleteFunc(partitions, func(p Partition) bool {
		return p.Default || p.To.After(keptFrom) || !p.Ours && !t.Settings.Partition.Adopt
	}), err
}

// Seize takes the lock that dropping a partition needs. Readers queue behind the wait for it, which is
// therefore short. It is also shorter than deadlock_timeout's default, so it is not they who would fail.
func (t *Table) Seize(ctx context.Context, tx pgx.Tx) error {
	return pg.ExecAll(ctx, tx, "SET LOCAL lock_timeout = '300ms'; LOCK TABLE ONLY "+t.Name()+" IN ACCESS EXCLUSIVE MODE")
}

// DropPartitions keeps readers waiting until tx ends.
func (t *Table) DropPartitions(ctx context.Context, tx pgx.Tx, partitions []Partition) error {
	if err := t.Seize(ctx, tx); err != nil {
		return err
	}
	for _, p := range partitions {
		// Detached first, since a foreign key to the table stops a plain drop, even where no row is referred to.
		if err := pg.ExecAll(ctx, tx, t.alter("DETACH PARTITION "+p.Table.SQL())+"; DROP TABLE "+p.Table.SQL()); err != nil {
			return fmt.Errorf("%s: %w", p.Table, fault.WithDetail(err))
		}
	}
	return nil
}

// Portion is the rows of some partitions. They are read through the table, whose rights the role has.
type Portion struct {
	table  *Table
	within string
}

// Portion returns the rows of some partitions, of which none is the default.
func (t *Table) Portion(partitions []Partition) Portion {
	column := "t." + pg.Name(t.Settings.TimeColumn)
	spans := make([]string, len(partitions))
	for i, p := range partitions {
		if spans[i] = column + " < " + literal(p.To); !p.From.IsZero() {
			spans[i] += " AND " + column + " >= " + literal(p.From)
		}
	}
	return Portion{t, "(" + strings.Join(spans, " OR ") + ")"}
}

// ActiveRows is [Table.ActiveRows] for the portion.
func (p Portion) ActiveRows() string { return p.table.ActiveRows() + " AND " + p.within }

// Keys is a query of all its rows' key values.
func (p Portion) Keys() string {
	return fmt.Sprintf("SELECT %s FROM %s t WHERE %s", p.table.Layout.Key.Text("t"), p.table.Name(), p.within)
}

// Shapes is a query of its active rows' shapes, once each, as the column geom in EWKB.
func (p Portion) Shapes() string {
	t := p.table
	return fmt.Sprintf("SELECT DISTINCT %[1]s::bytea AS geom FROM %[2]s t WHERE %[3]s AND %[4]s AND %[1]s IS NOT NULL", t.shape(), t.Name(), t.active(), p.within)
}

// Weight is a portion's part of the totals, and the size of its active shapes.
type Weight struct {
	Totals
	ShapeBytes int64
}

// Weigh reads the portion.
func (p Portion) Weigh(ctx context.Context, db pg.DB) (w Weight, err error) {
	err = db.QueryRow(ctx, fmt.Sprintf(`
		SELECT count(*) FILTER (WHERE active), count(*), georefresh.wrap(sum(georefresh.row_hash(vals, geom)) FILTER (WHERE active)),
			coalesce(sum(octet_length(geom)) FILTER (WHERE active), 0)
		FROM (SELECT %s FROM %s t WHERE %s) t`, p.table.row(), p.table.Name(), p.within),
	).Scan(&w.Active, &w.Stored, &w.Checksum, &w.ShapeBytes)
	return w, err
}
