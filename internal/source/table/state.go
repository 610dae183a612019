package table

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
)

// State is what the catalog says of the table. A checkpoint keeps it, since
// some changes show nowhere else: TRUNCATE, a rewrite, a swapped column, a
// partition that comes or goes, and a restore.
type State struct {
	Database uint32 `json:"database"`
	Table    uint32 `json:"table"`
	NextXID  uint64 `json:"next_xid"`
	// Columns has each column's number, by name.
	Columns map[string]int16 `json:"columns"`
	// Parts has the tables that hold the rows, by OID: the table itself, or its partitions.
	Parts map[uint32]Part `json:"parts"`
	// Definition changes with the views and functions that the source is made of. It stands in for
	// Table, Columns and Parts where that is not a table. A table has one only with source.watch.
	Definition string `json:"definition,omitempty"`
}

// Part is a table that holds some of the source's rows.
type Part struct {
	OID  uint32 `json:"-"`
	Name string `json:"-"` // as SQL
	// Stamp changes when the part is truncated, rewritten or attached anew, and
	// for an unlogged one when its server restarts, which may have emptied it.
	Stamp string `json:"stamp"`
}

// State reads the table's state, and checks that its columns still fit the layout.
func (t *Table) State(ctx context.Context, db pg.DB) (State, error) {
	if !t.IsTable() {
		return t.derivedState(ctx, db)
	}
	s := State{Columns: map[string]int16{}, Parts: map[uint32]Part{}}
	err := db.QueryRow(ctx, `
		SELECT d.oid, c.oid, pg_snapshot_xmax(pg_current_snapshot())::text::bigint
		FROM pg_database d, pg_class c WHERE d.datname = current_database() AND c.oid = to_regclass($1)`,
		t.Name()).Scan(&s.Database, &s.Table, &s.NextXID)
	if errors.Is(err, pgx.ErrNoRows) {
		return s, fault.Permanentf("bring it back, or correct source.table", "the source table %s does not exist", t.Layout.Source)
	} else if err != nil {
		return s, err
	}
	columns, err := pg.Columns(ctx, db, s.Table)
	if err != nil {
		return s, err
	}
	if err := t.Layout.Drift(t.Pipeline.Name, &pg.Relation{OID: s.Table, Columns: columns}); err != nil {
		return s, err
	}
	for _, c := range columns {
		s.Columns[c.Name] = c.Number
	}
	if len(t.Pipeline.Source.Watch) > 0 {
		if s.Definition, err = t.definition(ctx); err != nil {
			return s, err
		}
	}

	type part struct {
		OID         uint32
		Name, Stamp string
		Foreign     bool
	}
	parts, err := pg.Structs[part](ctx, db, `
		WITH RECURSIVE tree(oid, attached) AS (
			SELECT $1::oid, ''
			UNION ALL
			SELECT i.inhrelid, attached || '.' || i.xmin::text FROM tree JOIN pg_inherits i ON i.inhparent = tree.oid)
		SELECT c.oid, format('%I.%I', n.nspname, c.relname), c.relfilenode || attached ||
			CASE c.relpersistence WHEN 'u' THEN '.' || extract(epoch FROM pg_postmaster_start_time()) ELSE '' END,
			c.relkind = 'f'
		FROM tree JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind <> 'p'`, s.Table)
	for _, p := range parts {
		if p.Foreign {
			return s, fault.Permanentf("detach it, or choose another source",
				"%s is a foreign table, so its changes cannot be captured", p.Name)
		}
		s.Parts[p.OID] = Part{OID: p.OID, Name: p.Name, Stamp: p.Stamp}
	}
	return s, err
}

// Since compares the table's state with an earlier one. It returns the parts
// that were added, or a [*source.GapError] if rows may have changed unseen.
func (t *Table) Since(earlier, now State) (added []Part, err error) {
	name := t.Layout.Source
	switch {
	case now.Database != earlier.Database || now.Table != earlier.Table:
		return nil, &source.GapError{Cause: fmt.Sprintf(
			"%s is not the table that was read before: it was recreated, or restored from a backup", name)}
	case now.NextXID < earlier.NextXID:
		return nil, t.Restored()
	case now.Definition != earlier.Definition:
		return nil, &source.GapError{Routine: true, Cause: fmt.Sprintf("the source %s, or something that it is made of, was defined anew", name)}
	}
	for column, number := range earlier.Columns {
		if current, there := now.Columns[column]; there && current != number {
			return nil, &source.GapError{Routine: true, Cause: fmt.Sprintf("the column %q of %s was replaced by another of that name", column, name)}
		}
	}
	for oid, part := range earlier.Parts {
		if current, there := now.Parts[oid]; !there {
			return nil, &source.GapError{Routine: true, Cause: fmt.Sprintf("a partition of %s was detached or dropped", name)}
		} else if current.Stamp != part.Stamp {
			return nil, &source.GapError{Routine: true, Cause: current.Name + " was truncated, rewritten or attached anew"}
		}
	}
	for oid, part := range now.Parts {
		if _, known := earlier.Parts[oid]; !known {
			added = append(added, part)
		}
	}
	return added, nil
}

// Within is the SQL for the rows t of the source that lie in one part. They are
// read through the parent, since the role may have no right on a partition; its
// bounds spare the planner the other ones.
func Within(ctx context.Context, db pg.DB, part uint32) (string, error) {
	var bounds string
	err := db.QueryRow(ctx, "SELECT coalesce(pg_get_partition_constraintdef($1), 'true')", part).Scan(&bounds)
	return fmt.Sprintf("t.tableoid = %d::oid AND %s", part, bounds), err
}

// Restored is the gap of a source that has gone back in time.
func (t *Table) Restored() *source.GapError {
	return &source.GapError{Cause: fmt.Sprintf(
		"the source of %s is older than the checkpoint: it was restored from a backup, or is a standby that lags", t.Layout.Source)}
}

// IsStandby reports whether the source is a read-only replica.
func (t *Table) IsStandby(ctx context.Context) (standby bool, err error) {
	err = t.DB.QueryRow(ctx, "SELECT pg_is_in_recovery()").Scan(&standby)
	return standby, err
}
