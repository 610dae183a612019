package target

import (
	"context"
	"fmt"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/period"
	"github.com/georefresh/georefresh/internal/pg"
)

// PartitionComment marks a partition that georefresh has made, and so may drop. A copy that takes its place needs it too.
const PartitionComment = "A partition that georefresh has made."

// Partition is one of the table's partitions.
type Partition struct {
	Table config.Table
	// Span is in the column's time. An open end is given as the year 1 or 9999. The default partition has none.
	period.Span
	// Bound is what ATTACH PARTITION takes, such as FOR VALUES FROM (...) TO (...).
	Bound   string
	Default bool
	// Plain is set unless it is partitioned itself, or foreign.
	Plain bool
	// Ours is set if georefresh has made it.
	Ours bool
	// Closed is set once the lateness horizon has passed its end. Updates, deletes and admitted rows may still reach it.
	Closed bool
}

// partitionsSQL takes no lock on any partition, since pg_get_expr is told of no relation.
const partitionsSQL = `
SELECT nspname, relname, greatest(coalesce(%s, '-infinity'), '0001-01-01Z'), least(coalesce(%s, 'infinity'), '9999-12-31Z'),
	bound, relkind = 'r', coalesce(comment = $2, false), clock_timestamp()
FROM (
	SELECT n.nspname, c.relname, c.relkind, pg_get_expr(c.relpartbound, 0) AS bound, (
		SELECT description FROM pg_description d WHERE (d.objoid, d.classoid, d.objsubid) = (c.oid, c.tableoid, 0)) AS comment
	FROM pg_inherits i JOIN pg_class c ON c.oid = i.inhrelid JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE i.inhparent = to_regclass($1) AND c.relispartition OFFSET 0) p
ORDER BY 3, 4`

// Partitions lists the partitions, the earliest first. There are none without target.partition. It reads only the catalog.
func (t *Table) Partitions(ctx context.Context, db pg.DB) ([]Partition, error) {
	if !t.Partitioned() {
		return nil, nil
	}
	end := func(word string) string {
		return t.instant(fmt.Sprintf("nullif(split_part(split_part(bound, '%s (''', 2), '''', 1), '')", word))
	}
	type row struct {
		Schema, Name string
		From, To     time.Time
		Bound        string
		Plain, Ours  bool
		Now          time.Time
	}
	rows, err := pg.Structs[row](ctx, db, fmt.Sprintf(partitionsSQL, end("FROM"), end("TO")), t.Name(), PartitionComment)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	horizon := t.Horizon(rows[0].Now)
	partitions := make([]Partition, len(rows))
	for i, r := range rows {
		p := Partition{Table: config.Table{Schema: r.Schema, Name: r.Name}, Bound: r.Bound, Default: r.Bound == "DEFAULT", Plain: r.Plain, Ours: r.Ours}
		if !p.Default {
			p.Span, p.Closed = period.Span{From: r.From.UTC(), To: r.To.UTC()}, !r.To.After(horizon)
		}
		partitions[i] = p
	}
	return partitions, nil
}

// Partitioned reports whether the pipeline keeps the table's partitions. It does not before a source's first row has shown its columns.
func (t *Table) Partitioned() bool { return t.Settings.Partitioned() && !t.Layout.Provisional }

// Steady is the statement to run first in a transaction that reads both the table and the state on one
// snapshot. A partition that is dropped or swapped after the snapshot would otherwise be missing from it.
func (t *Table) Steady() string { return "LOCK TABLE ONLY " + t.Name() + " IN ACCESS SHARE MODE" }

// CountPartitions goes by the catalog's rows, so the role needs no right on the table's schema.
func (t *Table) CountPartitions(ctx context.Context, db pg.DB) (count int64, err error) {
	err = db.QueryRow(ctx, `
		SELECT count(*) FROM pg_inherits i JOIN pg_class c ON c.oid = i.inhparent JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE n.nspname = $1 AND c.relname = $2`, t.Layout.Target.Schema, t.Layout.Target.Name).Scan(&count)
	return count, err
}
