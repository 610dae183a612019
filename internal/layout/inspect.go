package layout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// What a source may be besides a table. All but the last are values of pg_class.relkind.
const (
	View             = "v"
	MaterializedView = "m"
	ForeignTable     = "f"
	Query            = "q"
)

// KindNames has the kinds in words.
var KindNames = map[string]string{View: "view", MaterializedView: "materialized view", ForeignTable: "foreign table", Query: "query"}

// queryName stands for source.query in messages, and is its alias in source.where.
var queryName = config.Table{Name: "query"}

// InspectSource describes a table, a view or a query, and refuses what cannot be a source.
// Only a table's columns have numbers: the others are made anew with each definition.
func InspectSource(ctx context.Context, db *pgxpool.Pool, settings config.Source) (*pg.Relation, error) {
	if settings.Query != "" {
		return inspectQuery(ctx, db, settings)
	}
	table := settings.Table
	source, err := pg.Inspect(ctx, db, table)
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the source %s: %w", table, err)
	case source == nil:
		return nil, fault.Permanentf("correct source.table or source.database", "the source table %s does not exist", table)
	case source.IsTable():
		return source, nil
	case KindNames[source.Kind] == "":
		return nil, fault.Permanentf("correct source.table", "the source %s is neither a table nor a view", table)
	}
	for i := range source.Columns {
		source.Columns[i].Number = 0
	}
	return source, nil
}

func inspectQuery(ctx context.Context, db *pgxpool.Pool, settings config.Source) (*pg.Relation, error) {
	source := &pg.Relation{Table: queryName, Kind: Query}
	err := pg.Read(ctx, db, func(tx pgx.Tx) (err error) {
		source.Columns, err = pg.Describe(ctx, tx, "SELECT * FROM "+From(settings))
		return err
	})
	if err != nil {
		return nil, fault.WithRemedy(fmt.Errorf("reading the source query: %w", err), "see that source.query is one SELECT which the role can run")
	}
	for i, c := range source.Columns {
		if slices.ContainsFunc(source.Columns[:i], func(other pg.Column) bool { return other.Name == c.Name }) {
			return nil, fault.Permanentf("give one another name with AS", "the source query has two columns named %q", c.Name)
		}
	}
	return source, nil
}

// CheckCapture refuses a capture that cannot see the changes of such a source.
func CheckCapture(source *pg.Relation, settings config.Source) error {
	const blind = "use `capture: snapshot`, which compares all rows, or `capture: watermark` if a column rises with every change"
	what := fmt.Sprintf("the source %s is a %s", source.Table, KindNames[source.Kind])
	if source.Kind == Query {
		what = "the source is a query"
	}
	switch {
	case source.IsTable(), settings.Capture == config.CaptureSnapshot, settings.Capture == config.CaptureWatermark:
		return nil
	case source.Kind == MaterializedView, source.Kind == ForeignTable:
		return fault.Permanentf(blind, "%s, whose changes `capture: %s` cannot see", what, settings.Capture)
	case settings.Capture == config.CaptureLogical:
		return fault.Permanentf("use `capture: trigger` and list the tables under it in source.watch; or "+blind,
			"%s, whose changes `capture: logical` cannot see", what)
	case len(settings.Watch) == 0:
		return fault.Permanentf("list the tables under it in source.watch; or "+blind, "%s, and has no rows of its own for a trigger", what)
	}
	return nil
}

// From is the source in a FROM clause, under the name by which the configured SQL knows it.
func From(settings config.Source) string {
	if settings.Query != "" {
		return Subquery(settings.Query) + " " + queryName.SQL()
	}
	return settings.Table.SQL()
}

// Subquery fences a query from the configuration, which may end in a semicolon.
func Subquery(query string) string { return pg.Expression(strings.TrimRight(query, "; \t\r\n")) }
