package rollup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// Drift is how a rollup differs from a fresh GROUP BY of its target. Counts are of groups.
type Drift struct {
	Table     string `json:"table"`
	Groups    int64  `json:"groups"`
	Missing   int64  `json:"missing"`
	Extra     int64  `json:"extra"`
	Different int64  `json:"different"`
	// Unsound is set if the working state is wrong, or a table, a column or an index is gone.
	Unsound bool `json:"unsound"`
}

// Drifting reports whether there is anything to mend.
func (d Drift) Drifting() bool { return d.Missing+d.Extra+d.Different > 0 || d.Unsound }

// Drifting names the tables of those that are.
func Drifting(drifts []Drift) []string {
	tables := []string{}
	for _, d := range drifts {
		if d.Drifting() {
			tables = append(tables, d.Table)
		}
	}
	return tables
}

// Compare holds a rollup against the target, and needs no lock of the pipeline. It also returns what the user should be told.
func (k Keeper) Compare(ctx context.Context, r *Rollup) (d Drift, notes []string, err error) {
	d = Drift{Table: r.Table.String(), Unsound: true}
	if sound, err := k.hasLedgers(ctx, r); err != nil || !sound {
		return d, nil, err
	}
	// In the order in which an edit takes them, and from here on none can replace the plan.
	if err := pg.ExecAll(ctx, k.Tx, "LOCK TABLE ONLY "+k.Target.Name()+", "+r.own("groups")+" IN ACCESS SHARE MODE"); err != nil {
		return d, nil, err
	}
	kept, err := Load(ctx, k.Tx, k.Pipeline)
	if r = Find(kept, r.Table); err != nil || r == nil {
		return Drift{Table: d.Table}, nil, err
	}
	if setup, err := k.Setup(ctx, r, r); len(setup) > 0 || fault.IsPermanent(err) {
		return d, nil, nil
	} else if err != nil {
		return d, nil, err
	}
	leftOut, err := k.sifted(ctx, r, func(sift sieve) error {
		return k.Tx.QueryRow(ctx, r.comparison(r.facts(k.Target.Layout, sift(k.Target.ActiveRows()), 1))).
			Scan(&d.Groups, &d.Missing, &d.Extra, &d.Different, &d.Unsound)
	})
	if leftOut != "" {
		notes = append(notes, r.leftOut(leftOut))
	}
	if err == nil && r.Settings.Regions != nil && !k.hasCurrentRegions(ctx, r) {
		notes = append(notes, fmt.Sprintf("the rollup %s was compared by its regions as the last refresh found them, and they have changed since", r.Table))
	}
	return d, notes, err
}

// comparison is one statement, and so sees the target, the ledgers and the user's table at one moment.
func (r *Rollup) comparison(facts string) string {
	totals := r.groupsLedger().each("sum(%[2]s)::numeric AS %[1]s")
	for i, in := range r.Inputs {
		if in.Ranked {
			totals += fmt.Sprintf(", %[2]s(a%[1]d) AS %[2]s%[1]d, %[3]s(a%[1]d) AS %[3]s%[1]d", i, config.Min, config.Max)
		}
	}
	fresh := r.shown("SELECT key, "+totals+" FROM facts GROUP BY key", func(function string, input int) string { return fmt.Sprintf("s.%s%d", function, input) })

	var differs, unsound []string
	for i, c := range r.Columns()[len(r.Groups):] {
		cast := "" // of equal values that are spelt differently, either may be the maximum
		if i < len(r.Carried) {
			cast = "::text"
		} else if r.Geometry != nil && c.Name == r.Geometry.Name {
			cast = "::bytea"
		}
		differs = append(differs, fmt.Sprintf("o.c%[1]d%[2]s IS DISTINCT FROM n.c%[1]d%[2]s", len(r.Groups)+i, cast))
	}
	for _, l := range r.ledgers() {
		unsound = append(unsound, "EXISTS (SELECT FROM ("+l.net(true)+") net WHERE moves)")
	}
	return fmt.Sprintf(`WITH facts AS MATERIALIZED (%s), numbered AS (SELECT id, key FROM %s)
		SELECT count(n.there), count(*) FILTER (WHERE o.at IS NULL), count(*) FILTER (WHERE n.there IS NULL),
			count(*) FILTER (WHERE n.there AND o.at IS NOT NULL AND (%s)), %s
		FROM (%s) o FULL JOIN (%s) n ON o.key = n.key`,
		facts, r.own("groups"), strings.Join(differs, " OR "), strings.Join(unsound, " OR "), r.stored(), fresh)
}

// hasCurrentRegions reports whether the regions can be read, and are as their copy.
func (k Keeper) hasCurrentRegions(ctx context.Context, r *Rollup) (current bool) {
	err := k.attempt(ctx, func() error {
		s, err := k.findRegions(ctx, r.Settings.Regions)
		if err != nil {
			return err
		}
		return k.Tx.QueryRow(ctx, "SELECT NOT EXISTS ("+r.differing(s)+")").Scan(&current)
	})
	return err == nil && current
}

// Mend counts anew the rollups in some tables, as [Drifting] names them, and puts back what they lack. It adopts no edit.
func (k Keeper) Mend(ctx context.Context, tables []string) error {
	kept, err := Load(ctx, k.Tx, k.Pipeline)
	if err != nil {
		return err
	}
	t := &tending{Keeper: k, mending: true}
	for _, r := range kept {
		if slices.Contains(tables, r.Table.String()) {
			if err := t.tend(ctx, r.Settings, r); err != nil {
				return err
			}
		}
	}
	return t.finish(ctx)
}
