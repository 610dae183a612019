package table

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/jackc/pgerrcode"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
)

// Risks lists what makes reading a table by key slow or unsure.
func (t *Table) Risks(relation *pg.Relation) []string {
	if relation.IsUnique(t.Key().Names()) || !t.IsTable() && relation.Kind != layout.MaterializedView {
		return nil
	}
	risk := "rows that share a key become a dead letter"
	if !relation.IsIndexed("btree", t.Key()[0].Name) {
		risk = "every batch scans the table, and " + risk
	}
	return []string{fmt.Sprintf("%s has no unique index on its key, so %s; run CREATE UNIQUE INDEX ON %s (%s)",
		t.Layout.Source, risk, t.Layout.Source, pg.List(t.Key(), func(_ int, c pg.Column) string { return pg.Name(c.Name) }))}
}

// KeyRisks is Risks for any source.
func (t *Table) KeyRisks(ctx context.Context) (risks []string, err error) {
	if t.IsTable() || t.Layout.SourceKind == layout.MaterializedView {
		relation, err := pg.Inspect(ctx, t.DB, t.Layout.Source)
		if err != nil || relation == nil {
			return nil, err
		}
		return t.Risks(relation), nil
	}
	scanned, err := t.Scans(ctx, "SELECT t.* FROM unnest("+AnyValues+") k(key) "+t.joinEach(source.Filter{}))
	for _, name := range scanned {
		risks = append(risks, fmt.Sprintf("reading the source %s by key scans %s, in every batch; unless that table is small, "+
			"index the columns by which it is joined", t.Layout.Source, name))
	}
	return risks, err
}

var clock = regexp.MustCompile(`(?i)\b((now|(clock|statement|transaction)_timestamp)\s*\(\)|current_(date|timestamp|time)\b|localtime(stamp)?\b)`)

// ChangeRisks is KeyRisks for a capture that learns of writes. It adds the ways in which
// the source's rows can change with no write to the source itself or a watched table.
func (t *Table) ChangeRisks(ctx context.Context) ([]string, error) {
	risks, err := t.KeyRisks(ctx)
	if err != nil {
		return nil, err
	}
	ingredients, err := Ingredients(ctx, t.DB, t.settings())
	if fault.Code(err) == pgerrcode.InsufficientPrivilege { // that is reported where the rights are
		return risks, nil
	}
	sql := t.Pipeline.Source.Query + "\n" + t.Pipeline.Source.Where
	for _, i := range ingredients {
		watched := slices.ContainsFunc(t.Layout.Watched, func(w layout.Watched) bool { return w.Table == i.Table() })
		switch kind := layout.KindNames[i.Kind]; {
		case watched, i.Kind != layout.View && i.Table() == t.Layout.Source:
		case i.Kind == layout.View:
			sql += "\n" + i.SQL
		case kind != "":
			risks = append(risks, fmt.Sprintf("the source %s reads the %s %s, whose changes no trigger can see; "+
				"use `capture: snapshot`, or run `georefresh backfill %s` after each", t.Layout.Source, kind, i.Table(), t.Pipeline.Name))
		default:
			risks = append(risks, fmt.Sprintf("the source %s reads %s, which is not watched, so changes to it are missed; "+
				"add it to source.watch", t.Layout.Source, i.Table()))
		}
	}
	if call := clock.FindString(sql); call != "" {
		risks = append(risks, fmt.Sprintf("the source %s depends on %s, and a row that changes only as time passes is missed; "+
			"use `capture: snapshot`, or run `georefresh backfill %s` regularly", t.Layout.Source, call, t.Pipeline.Name))
	}
	return risks, err
}
