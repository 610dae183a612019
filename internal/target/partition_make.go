package target

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/period"
	"github.com/georefresh/georefresh/internal/pg"
)

const (
	// madeAtOnce keeps each transaction that makes partitions short.
	madeAtOnce = 25
	// The periods that are no more than nearPeriods from the present may take a target past
	// [config.MaxPartitions], by up to reserve. So stray dates cannot crowd out the rows of today.
	nearPeriods = 100
	reserve     = 1000
)

// Missing returns the partitions that some times lack, which are in order: those to make, and those for which the target has no room.
//
// It returns nothing for a table with a default partition. That takes every row,
// and would be locked against readers, and scanned, for each partition that is added.
func (t *Table) Missing(ctx context.Context, db pg.DB, times []time.Time) (due, refused []period.Span, err error) {
	if len(times) == 0 {
		return nil, nil, nil
	}
	partitions, err := t.Partitions(ctx, db)
	if err != nil || slices.ContainsFunc(partitions, func(p Partition) bool { return p.Default }) {
		return nil, nil, err
	}
	missing := t.calendar().Missing(times, spansOf(partitions))
	room := config.MaxPartitions - len(partitions)
	if len(missing) <= max(room, 0) {
		return missing, nil, nil
	}

	now, reach := t.ColumnTime(time.Now()), nearPeriods*period.Shortest(t.Settings.Partition.Every)
	var far []period.Span
	for _, span := range missing {
		if span.To.After(now.Add(-reach)) && span.From.Before(now.Add(reach)) {
			due = append(due, span)
		} else {
			far = append(far, span)
		}
	}
	if len(due) > 0 && len(due) > room+reserve {
		return nil, nil, fault.Permanentf("set target.partition.keep, or drop some partitions",
			"the target %s has %d partitions and needs %d more, and may have %d", t.Layout.Target, len(partitions), len(due), config.MaxPartitions+reserve)
	}
	cut := len(far) - max(room-len(due), 0) // the latest get what room is left
	return append(due, far[cut:]...), far[:cut], nil
}

func spansOf(partitions []Partition) []period.Span {
	spans := make([]period.Span, len(partitions))
	for i, p := range partitions {
		spans[i] = p.Span
	}
	return spans
}

// MakePartitions gives each of some times, which are in order, a partition, as far as there is room. It makes none for the periods between them.
//
// Unlike CREATE TABLE ... PARTITION OF, attaching a table keeps neither readers nor writers waiting.
func (t *Table) MakePartitions(ctx context.Context, db *pgxpool.Pool, times []time.Time) error {
	for more := true; more; {
		err := pg.Write(ctx, db, func(tx pgx.Tx) error {
			// This is ATTACH's own lock. Taken first, it makes the ranges of a first load take turns.
			if err := pg.ExecAll(ctx, tx, "LOCK TABLE ONLY "+t.Name()+" IN SHARE UPDATE EXCLUSIVE MODE", pg.BriefLocks); err != nil {
				return err
			}
			missing, _, err := t.Missing(ctx, tx, times)
			more = len(missing) > madeAtOnce
			for _, span := range missing[:min(len(missing), madeAtOnce)] {
				if err := t.makePartition(ctx, tx, span); err != nil {
					return err
				}
			}
			return err
		})
		if err != nil {
			return fault.WithRemedy(fmt.Errorf("making a partition of %s: %w", t.Layout.Target, err),
				"make the role the table's owner, with CREATE on its schema, or have the owner make the partitions in time")
		}
	}
	return nil
}

// inheritedSQL gives what a partition must take from its table, and gets by neither LIKE nor ATTACH.
const inheritedSQL = `
SELECT coalesce((SELECT format(' TABLESPACE %I', spcname) FROM pg_tablespace WHERE oid = c.reltablespace), ''),
	array_remove(ARRAY[
		CASE WHEN c.relreplident IN ('f', 'i') THEN 'REPLICA IDENTITY FULL' END,
		CASE WHEN c.relrowsecurity THEN 'ENABLE ROW LEVEL SECURITY' END,
		format('OWNER TO %s', c.relowner::regrole)], NULL)
FROM pg_class c WHERE c.oid = $1::regclass`

func (t *Table) makePartition(ctx context.Context, tx pgx.Tx, span period.Span) error {
	name, err := t.freeName(ctx, tx, "_p"+t.calendar().Label(span.From))
	if err != nil {
		return err
	}
	var tablespace string
	var settings []string
	if err := tx.QueryRow(ctx, inheritedSQL, t.Name()).Scan(&tablespace, &settings); err != nil {
		return err
	}
	return pg.ExecAll(ctx, tx, strings.Join([]string{
		fmt.Sprintf("CREATE TABLE %s (LIKE %s INCLUDING DEFAULTS INCLUDING CONSTRAINTS INCLUDING GENERATED INCLUDING STORAGE INCLUDING COMPRESSION)%s",
			name, t.Name(), tablespace),
		"COMMENT ON TABLE " + name + " IS " + pg.Literal(PartitionComment),
		t.alter(fmt.Sprintf("ATTACH PARTITION %s FOR VALUES FROM (%s) TO (%s)", name, literal(span.From), literal(span.To))),
		"ALTER TABLE " + name + " " + strings.Join(settings, ", "),
	}, "; "))
}

// freeName returns the table's name with a suffix, as SQL. It is cut to fit, and numbered if it is taken.
func (t *Table) freeName(ctx context.Context, db pg.DB, suffix string) (string, error) {
	table := t.Layout.Target
	for n, end := 2, suffix; ; n, end = n+1, fmt.Sprintf("%s_%d", suffix, n) {
		start := strings.ToValidUTF8(table.Name[:min(len(table.Name), config.MaxName-len(end))], "")
		name := pg.Name(table.Schema, start+end)
		var free bool
		if err := db.QueryRow(ctx, "SELECT to_regclass($1) IS NULL AND to_regtype($1) IS NULL", name).Scan(&free); err != nil || free {
			return name, err
		}
	}
}
