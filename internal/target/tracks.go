package target

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/shed"
)

// Tracks is a target seen as position reports. A track's value has the form of a key's.
type Tracks struct {
	*Table
	columns pg.Key
}

// Tracks refuses columns by which shedding could lose a feature's latest state. The target must have a time column.
func (t *Table) Tracks(names []string) (Tracks, error) {
	tracks := Tracks{Table: t}
	for _, name := range names {
		field, found := t.Layout.Field(name)
		switch {
		case !found:
			return tracks, fault.Permanentf("correct backpressure.track", "the pipeline writes no column %q to %s", name, t.Layout.Target)
		case name == t.Settings.TimeColumn, name == t.Layout.Geometry.Name, field.Bare == "json", field.Bare == "xml":
			return tracks, fault.Permanentf("name the columns that say whose report a row is", "backpressure.track cannot have the column %q", name)
		}
		tracks.columns = append(tracks.columns, field.Column)
	}
	if !slices.ContainsFunc(t.Layout.Key, func(c pg.Column) bool { return !slices.Contains(names, c.Name) }) {
		return tracks, fault.Permanentf("give each report a key of its own, such as the track and the time, or do without `mode: shed`",
			"%s has one row for each backpressure.track, so shedding would lose a feature's latest state", t.Layout.Target)
	}
	return tracks, nil
}

// Reports returns a query of the active rows of a stage that have a whole track and a time, and a key
// that the table lacks. It has their columns n and key, and track and at.
func (t Tracks) Reports(ctx context.Context, db pg.DB, staged string, stage int64) (string, error) {
	table, err := t.Narrow(ctx, db, "SELECT key FROM "+staged+" WHERE stage = $1", stage)
	if err != nil {
		return "", err
	}
	values := pg.List(t.columns, func(_ int, c pg.Column) string {
		return fmt.Sprintf("vals[%d]", slices.Index(t.Layout.FieldNames(), c.Name)+1)
	})
	// A time at the end of its type's range has no slot after it.
	return fmt.Sprintf(`
		SELECT s.n, s.key, s.track, s.at::timestamptz AS at FROM (
			SELECT n, key, ARRAY[%[1]s]::text AS track, %[2]s AS at FROM %[3]s
			WHERE stage = %[4]d AND kind = 'row' AND active AND num_nulls(%[1]s) = 0 OFFSET 0) s
		LEFT JOIN %[5]s t ON true
		WHERE t.found IS NULL AND s.at BETWEEN '0001-01-01' AND '9999-01-01'`,
		values, t.TimeIn("vals"), staged, stage, table.lookup("true AS found", "s.key")), nil
}

// Landed finds the latest active report in each slot. It takes a look-up for each, or without an index one scan.
func (t Tracks) Landed(ctx context.Context, tx pgx.Tx, every shed.Every, slots []shed.Slot) (shed.Landed, error) {
	landed := shed.Landed{}
	if len(slots) == 0 {
		return landed, nil
	}
	tracks, starts := make([]string, len(slots)), make([]time.Time, len(slots))
	for i, s := range slots {
		tracks[i], starts[i] = s.Track, time.UnixMicro(s.Start)
	}
	indexed, err := t.indexed(ctx, tx)
	if err != nil {
		return nil, err
	}
	at := "t." + pg.Name(t.Settings.TimeColumn)
	inSlot := fmt.Sprintf("%[1]s AND %[2]s >= s.start AND %[2]s < s.start + $3::interval AND %[3]s", t.columns.Compare("t", "=", "s.track"), at, t.active())
	// The planner is left no choice: a trail outgrows its statistics, and it would then scan the table for each slot.
	avoid, from := "enable_seqscan", fmt.Sprintf("LATERAL (SELECT %s FROM %s t WHERE %s ORDER BY 1 DESC LIMIT 1) t ON true", at, t.Name(), inSlot)
	if !indexed {
		avoid, from = "enable_nestloop", t.Name()+" t ON "+inSlot
	}
	if err := pg.ExecAll(ctx, tx, "SET LOCAL "+avoid+" = off"); err != nil {
		return nil, err
	}
	type row struct {
		Slot   int
		Latest time.Time
	}
	rows, err := pg.Structs[row](ctx, tx, fmt.Sprintf(`
		SELECT s.i - 1, max(%s)::timestamptz FROM unnest($1::text[], $2::timestamptz[]) WITH ORDINALITY s(track, start, i)
		JOIN %s GROUP BY s.i`, at, from), tracks, starts, time.Duration(every))
	if err != nil {
		return nil, fmt.Errorf("reading the target %s: %w", t.Layout.Target, err)
	}
	for _, r := range rows {
		landed[slots[r.Slot]] = r.Latest
	}
	return landed, pg.ExecAll(ctx, tx, "SET LOCAL "+avoid+" TO DEFAULT")
}

// indexed reports whether an index begins with the track and the time, or will once the table is made.
func (t Tracks) indexed(ctx context.Context, db pg.DB) (bool, error) {
	serves := func(columns []string) bool {
		n := len(t.columns)
		return len(columns) > n && columns[n] == t.Settings.TimeColumn &&
			!slices.ContainsFunc(t.columns, func(c pg.Column) bool { return !slices.Contains(columns[:n], c.Name) })
	}
	existing, err := pg.Inspect(ctx, db, t.Layout.Target)
	if err != nil || existing == nil {
		return serves(t.Layout.Key.Names()), err
	}
	return slices.ContainsFunc(existing.Indexes, func(i pg.Index) bool { return i.Method == "btree" && i.Where == "" && serves(i.Columns) }), nil
}

// Risks says what makes shedding slow.
func (t Tracks) Risks(ctx context.Context, db pg.DB) ([]string, error) {
	if indexed, err := t.indexed(ctx, db); err != nil || indexed {
		return nil, err
	}
	return []string{fmt.Sprintf("no index of %s begins with backpressure.track and the time, so each batch that sheds scans it; run CREATE INDEX ON %s (%s, %s)",
		t.Layout.Target, t.Name(), pg.List(t.columns, func(_ int, c pg.Column) string { return pg.Name(c.Name) }), pg.Name(t.Settings.TimeColumn))}, nil
}
